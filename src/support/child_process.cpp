#include "support/child_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "support/error.h"
#include "support/process.h"

namespace tw {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToExit = 2s;

/// Unlike a pipe, a socket can be written with no risk of a SIGPIPE.
std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot start a process: {}", std::generic_category().message(errno));
  return ends;
}

int milliseconds_until(ChildProcess::Clock::time_point deadline) {
  if (deadline == ChildProcess::kNoDeadline) return -1;
  return static_cast<int>(std::max<int64_t>((deadline - ChildProcess::Clock::now()) / 1ms + 1, 0));
}

}  // namespace

pid_t spawn(std::vector<std::string> command, const Descriptor& input, const Descriptor& output,
            const Descriptor& errors) {
  ensure(!command.empty(), "a command names a program");
  const std::optional<std::filesystem::path> program = find_program(command.front());
  if (!program) fail("cannot run {}: there is no such program", command.front());
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.number(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, program->c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run {}: {}", command.front(), std::generic_category().message(error));
  return child;
}

int exit_status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

ChildProcess::ChildProcess(const std::vector<std::string>& command) : ChildProcess(command, socket_pair()) {}

ChildProcess::ChildProcess(const std::vector<std::string>& command, std::array<int, 2> ends)
    : channel_(ends[0]), errors_(::memfd_create("errors", MFD_CLOEXEC)) {
  const Descriptor theirs(ends[1]);
  child_ = spawn(command, theirs, theirs, errors_);
}

bool ChildProcess::exchange(std::string_view& input, std::string& output, Clock::time_point deadline) {
  if (Clock::now() >= deadline) return false;
  pollfd wanted{.fd = channel_.number(),
                .events = static_cast<short>(input.empty() ? POLLIN : POLLIN | POLLOUT)};
  const int ready = ::poll(&wanted, 1, milliseconds_until(deadline));
  if (ready <= 0) return ready < 0 && errno == EINTR;
  if (wanted.revents == POLLOUT) {
    const ssize_t sent = ::send(channel_.number(), input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) input.remove_prefix(sent);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) input = {};
    return true;
  }
  std::array<char, 1 << 16> chunk{};
  const ssize_t count = ::recv(channel_.number(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count > 0) output.append(chunk.data(), count);
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

int ChildProcess::finish() {
  if (status_) return *status_;
  ::shutdown(channel_.number(), SHUT_WR);
  const Clock::time_point deadline = Clock::now() + kTimeToExit;
  int status = 0;
  while (::waitpid(child_, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline) ::kill(child_, SIGKILL);
    std::this_thread::sleep_for(1ms);
  }
  return status_.emplace(exit_status_of(status));
}

std::string ChildProcess::errors() const {
  ::lseek(errors_.number(), 0, SEEK_SET);
  return errors_.read_to_end().value_or("");
}

}  // namespace tw
