// What the commands that take a kernel have in common.
#pragma once

#include "cli/commands.h"
#include "session/call.h"
#include "session/variant.h"

namespace tw::cli {

/// A kernel with the arguments that the command line gives it.
struct Job {
  Program program;  // unscheduled
  Target target;
  std::map<std::string, HostArray> arrays;
  Call call;                        // views `arrays`
  bool has_rounded_inputs = false;  // from f32 files, to a declared 16-bit type
  Precision precision_used = Precision::Default;
};

/// Reads the kernel and the --in files, whose types go to the untyped inputs, and prints any warnings.
Job load_job(const Options& options);

/// For `plan` and `emit`: fixes the sizes that -D gives, and no others.
void fix_given_sizes(Job& job);

/// Applies the one schedule of `options`, and notes the precision that it uses.
Variant schedule_job(Job& job, const Options& options);

/// "matmul (l=8, m=8, n=8) on cpu:avx2, 2 threads, precision f32".
std::string describe(const Job& job);

void print(std::string_view text);
void warn(std::string_view message);
void print_error(std::string_view message);

}  // namespace tw::cli
