// The flags that the commands which take a kernel share.
#pragma once

#include "cli/commands.h"

namespace tw::cli {

/// -D.
void add_numbers_flag(Command& command, Options& options);
/// --in.
void add_inputs_flag(Command& command, Options& options, const std::string& help);
/// --out.
void add_outputs_flag(Command& command, Options& options);
/// --schedule, --precision, --target and --threads.
void add_build_flags(Command& command, Options& options);
/// --runner.
void add_runner_flag(Command& command, Options& options);
void add_json_flag(Command& command, Options& options);

/// Checks all that can be checked without opening a file, and makes `auto` the schedule if none is given.
void settle_kernel_flags(Options& options, bool takes_several_schedules = false);

}  // namespace tw::cli
