// Runs a CPU's code through another command, Target::runner: an emulator, or ssh to a board.
//
// The kernel is linked into a static program that serves calls on its standard input and output, so the far
// side needs no compiler, no library and no file of ours. Commands differ in how they can be given a program:
//
//   qemu-riscv64, taskset, a wrapper    as a file here
//   ssh, adb shell                      as a line for the far side's shell, which reads the program from its
//   input docker exec -i                      as `sh -c` and the same line
//
// These are tried in turn until the program answers, and what worked is remembered.
#pragma once

#include <memory>

#include "support/child_process.h"
#include "targets/target.h"

namespace tw {

/// The target, to be run by `command`. Throws an Error if it is no CPU, or the command cannot be read.
Target with_runner(Target target, const std::string& command);

/// "qemu-riscv64 -cpu ...", whether or not that is installed.
std::string emulator_for(const CpuMachine& machine);
bool has_emulator_for(const CpuMachine& machine);

/// By the runner's name, or by what a program has found when it ran there.
bool is_emulated(const Target& target);
/// "emulated by `qemu-aarch64`" or "through `ssh board`".
std::string describe_runner(const Target& target);

/// A running program of runner_program.h, which has found its processor fit for the target.
class RunnerConnection {
 public:
  /// Throws an Error with what the runner said, if the program does not come to answer.
  RunnerConnection(const Target& target, const std::string& program);

  /// Both throw an Error that says why, if the far side has gone.
  void send(const void* data, size_t bytes);
  void receive(void* data, size_t bytes);

  [[nodiscard]] int cores() const { return cores_; }

 private:
  std::optional<std::string> start(const std::vector<std::string>& command, std::string_view upload);
  bool read_greeting(const std::string& greeting);
  [[noreturn]] void explain_loss();

  Target target_;
  std::unique_ptr<ChildProcess> child_;
  std::string received_;
  int cores_ = 0;
};

/// While one lives, each call that this thread makes through a runner is repeated and timed on the far side,
/// much as a GPU's calls are captured in a graph. No result comes back, and the arrays that are only read or
/// only written are not sent again.
struct RunnerBurst {
  explicit RunnerBurst(int64_t count);
  RunnerBurst(const RunnerBurst&) = delete;
  RunnerBurst& operator=(const RunnerBurst&) = delete;
  ~RunnerBurst();

  int64_t calls;
  /// Of all the repetitions. Nothing if no call went through a runner.
  std::optional<double> seconds;
};

}  // namespace tw
