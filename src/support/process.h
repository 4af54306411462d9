// Child processes. No shell is involved, so an argument is only ever text.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tw {

struct ProcessResult {
  int status = 0;      // the exit status, or 128 plus the signal that ended it
  std::string output;  // standard output and standard error, as they came
};

/// Runs `command[0]`, looked up in PATH, with empty input, and waits. Throws an Error if it cannot start.
ProcessResult run_process(const std::vector<std::string>& command);

/// The executable file that `run_process` would start for `name`.
std::optional<std::filesystem::path> find_program(const std::string& name);

}  // namespace tw
