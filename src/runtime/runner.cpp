#include "runtime/runner.h"

#include <wordexp.h>

#include <map>
#include <mutex>
#include <sstream>

#include "runtime/host.h"
#include "runtime/runner_program.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace tw {
namespace {

using Words = std::vector<std::string>;

/// How a runner is given the program.
enum class Delivery : uint8_t { File, ShellLine, ShellCommand };

struct Acquaintance {
  Delivery delivery = Delivery::File;
  bool is_emulator = false;
};

/// What this process has learnt of each runner that has answered.
class Acquaintances {
 public:
  std::optional<Acquaintance> find(const std::string& runner) {
    const std::lock_guard lock(mutex_);
    return known_.contains(runner) ? std::optional(known_.at(runner)) : std::nullopt;
  }
  void note(const std::string& runner, Acquaintance acquaintance) {
    const std::lock_guard lock(mutex_);
    known_[runner] = acquaintance;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Acquaintance> known_;
} acquaintances;

/// As a shell splits them, with its quotes, `~` and variables. Nothing is run.
Words words_of(const std::string& command) {
  static std::mutex mutex;  // wordexp is not thread-safe
  const std::lock_guard lock(mutex);
  wordexp_t split{};
  if (::wordexp(command.c_str(), &split, WRDE_NOCMD) != 0) {
    fail(
        "cannot read the runner `{}`: it is one command, with closed quotes and no pipe, redirection or "
        "substitution. Put anything more in a script",
        command);
  }
  Words words(split.we_wordv, split.we_wordv + split.we_wordc);
  ::wordfree(&split);
  if (words.empty()) fail("the runner is empty: give a command such as `ssh board` or `qemu-aarch64`");
  const size_t equals = words.front().find('=');
  if (equals != std::string::npos && is_identifier(words.front().substr(0, equals)))
    words.insert(words.begin(), "env");
  return words;
}

bool names_qemu(const std::string& word) {
  return std::filesystem::path(word).filename().string().starts_with("qemu-");
}

std::vector<Delivery> deliveries_to_try(const std::string& runner, const std::string& program) {
  if (const std::optional<Acquaintance> known = acquaintances.find(runner)) return {known->delivery};
  // A failed attempt would cost ssh a connection, and perhaps a password.
  if (std::filesystem::path(program).filename() == "ssh") return {Delivery::ShellLine};
  if (names_qemu(program)) return {Delivery::File};
  return {Delivery::File, Delivery::ShellLine, Delivery::ShellCommand};
}

/// Its first word stores the program and becomes the program's path, so the runner may end with a command
/// that takes one, as `ssh board taskset -c 0` does. Nothing more is sent until the program answers, so
/// `head` cannot read too far.
std::string shell_line(const std::string& name, size_t bytes) {
  return fmt::format(
      R"sh("$(umask 077; set -C; head -c {1} >{0} && chmod u+x {0} && echo {0})"; code=$?; rm -f {0}; )sh"
      R"sh([ $code != 126 ] || echo "The far side is $(uname -m)." >&2; exit $code)sh",
      fmt::format("\"${{TMPDIR:-/tmp}}/{}-{}\"", name, ::getpid()), bytes);
}

/// Someone at a terminal may have a password to type.
std::chrono::seconds time_to_answer() {
  return std::chrono::seconds(::isatty(STDIN_FILENO) != 0 ? 120 : 30);
}

/// Its end, indented under a message, without whatever is not text.
std::string excerpt(std::string text) {
  constexpr size_t kMostBytes = 600;
  text.erase(0, text.size() - std::min(text.size(), kMostBytes));
  std::erase_if(text, [](char letter) { return letter != '\n' && (letter < ' ' || letter > '~'); });
  std::istringstream lines(text);
  std::string quoted;
  for (std::string line; std::getline(lines, line);) quoted += line.empty() ? "" : "\n    " + line;
  return quoted;
}

}  // namespace

Target with_runner(Target target, const std::string& command) {
  if (target.backend != Backend::Cpu)
    fail("a runner runs a CPU's code, so it needs a target such as cpu:rvv or cpu:neon, not {}",
         to_string(target));
  words_of(command);
  target.cpu = parse_target(to_string(target)).cpu;  // this processor's caches say nothing of the other's
  target.runner = command;
  return target;
}

std::string emulator_for(const CpuMachine& machine) {
  const std::string program = "qemu-" + machine.architecture;
  if (machine.instruction_set != InstructionSet::Rvv) return program;
  return fmt::format("{} -cpu rv64,v=true,vlen={},vext_spec=v1.0", program, 8 * machine.vector_bytes);
}

bool has_emulator_for(const CpuMachine& machine) {
  // qemu has no AVX-512.
  return is_foreign(machine) && !contains(machine.features, "avx512f") &&
         find_program("qemu-" + machine.architecture);
}

bool is_emulated(const Target& target) {
  return !target.runner.empty() && (std::ranges::any_of(words_of(target.runner), names_qemu) ||
                                    acquaintances.find(target.runner).value_or(Acquaintance{}).is_emulator);
}

std::string describe_runner(const Target& target) {
  return fmt::format("{} `{}`", is_emulated(target) ? "emulated by" : "through", target.runner);
}

RunnerConnection::RunnerConnection(const Target& target, const std::string& program) : target_(target) {
  const Words runner = words_of(target.runner);
  const TemporaryDirectory directory;
  const std::filesystem::path file = directory.path() / "kernel";
  write_file(file, program);
  std::filesystem::permissions(file, std::filesystem::perms::owner_all);
  const std::string line = shell_line(directory.path().filename(), program.size());
  // In the order of Delivery.
  const std::array<std::pair<std::string_view, Words>, 3> offers{
      {{"a file", {file}}, {"a shell line", {line}}, {"`sh -c` and the line", {"sh", "-c", line}}}};

  std::string failures;
  for (const Delivery delivery : deliveries_to_try(target.runner, runner.front())) {
    const auto& [description, words] = offers.at(static_cast<size_t>(delivery));
    const std::string_view upload = delivery == Delivery::File ? std::string_view() : program;
    if (const std::optional<std::string> greeting = start(concat(runner, words), upload)) {
      acquaintances.note(target.runner, {delivery, read_greeting(*greeting)});
      return;
    }
    const int status = child_->finish();
    failures += fmt::format("\n  Given {}, it ended with status {}.{}", description, status,
                            excerpt(received_ + "\n" + child_->errors()));
  }
  const std::string_view hint = is_foreign(target.cpu) ? "" : " Another architecture needs its --target.";
  fail("the runner `{}` did not start the program for {}.{}{}", target.runner, to_string(target), hint,
       failures);
}

/// Gives the rest of the program's first line, or nothing if the runner ends first. Banners are skipped.
std::optional<std::string> RunnerConnection::start(const Words& command, std::string_view upload) {
  constexpr size_t kBytesKept = 4096;
  child_ = std::make_unique<ChildProcess>(command);
  received_.clear();
  const auto deadline = ChildProcess::Clock::now() + time_to_answer();
  while (child_->exchange(upload, received_, deadline)) {
    const size_t at = received_.find(kRunnerGreeting);
    const size_t end = received_.find('\n', at);
    if (end != std::string::npos) {
      std::string greeting = received_.substr(0, end).substr(at + kRunnerGreeting.size());
      received_.erase(0, end + 1);
      return greeting;
    }
    if (at == std::string::npos)
      received_.erase(0, received_.size() - std::min(received_.size(), kBytesKept));
  }
  if (ChildProcess::Clock::now() < deadline) return std::nullopt;
  child_->finish();
  fail(
      "the runner `{}` gave no answer in {} s. It has to pass on its input and output at once and unchanged, "
      "so with no terminal between.{}",
      target_.runner, time_to_answer().count(), excerpt(child_->errors()));
}

/// Whether the far side is an emulator.
bool RunnerConnection::read_greeting(const std::string& greeting) {
  if (greeting.ends_with('\r'))
    fail("the runner `{}` puts a terminal between us and the program, which would change the data",
         target_.runner);
  int vector_bytes = 0;
  bool is_emulator = false;
  std::istringstream(greeting) >> cores_ >> vector_bytes >> is_emulator;
  if (target_.cpu.instruction_set != InstructionSet::Rvv || vector_bytes >= target_.cpu.vector_bytes)
    return is_emulator;
  const std::string hint = is_emulator ? fmt::format(", or --runner '{}'", emulator_for(target_.cpu)) : "";
  if (vector_bytes == 0) {
    fail(
        "cannot run {} through `{}`: the processor there has no RISC-V Vector 1.0. Use --target "
        "cpu:riscv64{}",
        to_string(target_), target_.runner, hint);
  }
  fail("cannot run {} through `{}`: the vectors there have {} bits, not {}. Use --target cpu:rvv{}",
       to_string(target_), target_.runner, 8 * vector_bytes, 8 * target_.cpu.vector_bytes, hint);
}

void RunnerConnection::send(const void* data, size_t bytes) {
  std::string_view rest(static_cast<const char*>(data), bytes);
  while (!rest.empty()) {
    if (!child_->exchange(rest, received_)) explain_loss();
  }
}

void RunnerConnection::receive(void* data, size_t bytes) {
  std::string_view nothing;
  for (size_t done = 0; done < bytes;) {
    if (received_.empty() && !child_->exchange(nothing, received_)) explain_loss();
    const size_t count = received_.copy(static_cast<char*>(data) + done, bytes - done);
    received_.erase(0, count);
    done += count;
  }
}

void RunnerConnection::explain_loss() {
  const int status = child_->finish();
  if (status == kRunnerFault) {
    fail(
        "the kernel touched memory outside its arrays, as it does when a subscript that comes from data is "
        "out of "
        "range. `--checked` names the element");
  }
  if (status == kRunnerBadInstruction) {
    fail("cannot run {} through `{}`: the processor there lacks one of its instructions", to_string(target_),
         target_.runner);
  }
  fail("the runner `{}` hung up before the call was done, with status {}.{}", target_.runner, status,
       excerpt(child_->errors()));
}

}  // namespace tw
