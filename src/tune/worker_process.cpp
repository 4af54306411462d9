#include "tune/worker_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>
#include <utility>

#include "support/algorithm.h"
#include "tune/model_options.h"

namespace tw::tune {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestSetUp = 600;
constexpr double kWeighingInterval = 0.1;

/// Ours, without the keys to a model's server, and with a directory that is cleared even if the worker is
/// killed.
std::vector<std::string> environment_for(const fs::path& scratch) {
  std::vector<std::string> entries{"TMPDIR=" + scratch.string()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    if (name != "TMPDIR" && !contains(kKeyVariables, name)) entries.emplace_back(*entry);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(std::vector<std::string> command, std::vector<std::string> variables, const Descriptor& socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.number(), Channel::kWorkerDescriptor);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  // What our own parent left open, such as a launcher's sockets, would be a way out of confinement.
  posix_spawn_file_actions_addclosefrom_np(&actions, Channel::kWorkerDescriptor + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot start the worker {}: {}", command.front(), std::strerror(error));
  return child;
}

/// Of a process and its descendants. A limit on address space would not do: CUDA reserves terabytes of it.
double resident_bytes(pid_t process) {
  const fs::path directory = fs::path("/proc") / std::to_string(process);
  double pages = 0;
  std::ifstream(directory / "statm") >> pages >> pages;
  double bytes = pages * static_cast<double>(::sysconf(_SC_PAGESIZE));
  std::ifstream children(directory / "task" / std::to_string(process) / "children");
  for (pid_t child = 0; children >> child;) bytes += resident_bytes(child);
  return bytes;
}

}  // namespace

WorkerProcess::WorkerProcess(const WorkerCommand& command, const Greeting& greeting, double memory_limit)
    : memory_limit_(memory_limit) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot start a worker: {}", std::strerror(errno));
  channel_.emplace(ends[0]);
  process_ = spawn(command(scratch_.path()), environment_for(scratch_.path()), Descriptor(ends[1]));
  channel_->send(greeting);
}

WorkerProcess::~WorkerProcess() {
  if (is_alive()) end();
}

void WorkerProcess::ask(const Message& question, double build_limit, double run_limit) {
  clocks_ = {{Phase::SetUp, {kLongestSetUp}}, {Phase::Build, {build_limit}}, {Phase::Run, {run_limit}}};
  phase_ = Phase::SetUp;
  counted_until_ = now();
  channel_->send(question);
}

std::optional<Message> WorkerProcess::answer() {
  count_time();
  while (std::optional<Message> message = channel_->receive()) {
    if (const auto* failure = std::get_if<Failure>(&*message)) throw Error(failure->reason);
    const auto* phase = std::get_if<Phase>(&*message);
    if (phase == nullptr) return message;
    phase_ = *phase;
  }
  if (channel_->is_broken()) return explain_death();
  if (const Clock& clock = clocks_[phase_]; clock.spent > clock.limit)
    return end_with(Outcome::TimedOut, fmt::format("it did not finish in {:.1f} s", clock.limit));
  if (counted_until_ < next_weighing_) return std::nullopt;
  next_weighing_ = counted_until_ + kWeighingInterval;
  if (resident_bytes(process_) <= memory_limit_) return std::nullopt;
  return end_with(Outcome::OutOfMemory,
                  fmt::format("it took more than {} of memory", describe_bytes(memory_limit_)));
}

void WorkerProcess::set_paused(bool is_paused) {
  if (is_paused == is_paused_ || !is_alive()) return;
  count_time();
  is_paused_ = is_paused;
  ::kill(-process_, is_paused ? SIGSTOP : SIGCONT);
}

void WorkerProcess::count_time() {
  const double since = std::exchange(counted_until_, now());
  if (!is_paused_) clocks_[phase_].spent += counted_until_ - since;
}

int WorkerProcess::end() {
  ::kill(-process_, SIGKILL);
  int status = 0;
  while (::waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  process_ = 0;
  return status;
}

Result WorkerProcess::end_with(Outcome outcome, const std::string& reason) {
  if (is_alive()) end();
  return {.outcome = outcome, .reason = (phase_ == Phase::Build ? "in the compiler, " : "") + reason};
}

Result WorkerProcess::explain_death() {
  constexpr int kSignalled = 128;  // how a sandbox passes on the signal that ended its child
  // A dying process closes its socket just before it can be waited for.
  siginfo_t death{};
  for (int tries = 0; tries < 100 && death.si_pid == 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    ::waitid(P_PID, process_, &death, WEXITED | WNOHANG | WNOWAIT);
  }
  const int status = end();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - kSignalled;
  return end_with(Outcome::Crashed,
                  signal > 0 ? fmt::format("the worker died: {}", ::strsignal(signal))
                             : fmt::format("the worker ended with status {}", WEXITSTATUS(status)));
}

}  // namespace tw::tune
