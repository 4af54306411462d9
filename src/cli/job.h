// What the commands that take a kernel have in common.
#pragma once

#include "cli/commands.h"
#include "measure/stopwatch.h"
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
  bool is_tuned = false;
  std::string text;                                 // of the kernel
  std::map<std::string, Type> types;                // that the data gave to arguments
  std::map<std::string, ScheduleChoice> schedules;  // each read once, since it may be a pipe
};

/// What --target, --threads and --runner ask for.
Target target_of(const Options& options);

/// Throws a UsageError if the command's output would replace this file, which `what` describes.
void refuse_to_overwrite(const Options& options, const std::filesystem::path& file, std::string_view what);

/// Reads the kernel and the --in files, whose types go to the untyped inputs, and prints any warnings.
Job load_job(const Options& options);

/// For `plan` and `emit`: fixes the sizes that -D gives, and no others.
void fix_given_sizes(Job& job);

/// For `bench` and `tune`. A float's value does not change the amount of work, as an integer's may.
void make_up_float_scalars(Job& job);

/// Applies the one schedule of `options`, and notes the precision that it uses. Says so if it is a tuning
/// winner.
Variant schedule_job(Job& job, const Options& options);

/// "matmul (l=8, m=8, n=8) on cpu:avx2, 2 threads, precision f32".
std::string describe(const Job& job);
/// The same for one that has run, with its runner if it has one.
std::string describe_run(const Job& job);

/// Three digits and an SI prefix: "1.23 ms", "456 GFLOP/s".
std::string with_unit(double value, std::string_view unit);
std::string describe_time(const Timing& timing);
/// With `mark` before each line.
std::string as_comment(const std::string& text, std::string_view mark = "#");

void print(std::string_view text);
void warn(std::string_view message);
void print_error(std::string_view message);

}  // namespace tw::cli
