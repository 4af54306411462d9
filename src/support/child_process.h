// A child process to converse with, by its standard input and output.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.h"

namespace tw {

/// Starts `command[0]`, looked up in PATH, with these descriptors. Throws an Error if it cannot.
pid_t spawn(std::vector<std::string> command, const Descriptor& input, const Descriptor& output,
            const Descriptor& errors);

/// Of what waitpid gives: the exit status, or 128 plus the signal that ended the process.
int exit_status_of(int wait_status);

class ChildProcess {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNoDeadline = Clock::time_point::max();

  explicit ChildProcess(const std::vector<std::string>& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { finish(); }

  /// Waits until the child has taken some of `input`, which then loses that part, or has added to `output`.
  /// False if the deadline passes first, or its output has ended. Input that it no longer reads is dropped.
  bool exchange(std::string_view& input, std::string& output, Clock::time_point deadline = kNoDeadline);

  /// Ends the child's input, and a little later the child, if that was not enough. Gives its exit status.
  int finish();
  /// What it has written to its standard error.
  [[nodiscard]] std::string errors() const;

 private:
  ChildProcess(const std::vector<std::string>& command, std::array<int, 2> ends);

  Descriptor channel_;
  Descriptor errors_;
  pid_t child_ = 0;
  std::optional<int> status_;
};

}  // namespace tw
