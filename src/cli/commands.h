// The subcommands. main.cpp reads the command line into Options; each command returns the exit status.
#pragma once

#include <filesystem>

#include "cli/attention_file.h"
#include "cli/tuning_options.h"
#include "ir/program.h"
#include "session/number.h"
#include "support/error.h"

namespace tw::cli {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;  // a refusal, bad input or a wrong result
constexpr int kWrongUsage = 2;

class UsageError : public Error {
 public:
  using Error::Error;
};

struct Options {
  std::filesystem::path kernel;
  std::map<std::string, Number> numbers;
  std::map<std::string, std::filesystem::path> inputs;
  std::map<std::string, std::filesystem::path> outputs;
  std::vector<std::string> schedules;  // one, except for bench, and for tune if none is given
  std::optional<std::string> target;
  std::optional<std::string> runner;
  std::optional<Precision> precision;
  std::optional<int> threads;
  std::optional<int> rounds;
  std::filesystem::path input_file;
  std::optional<AttentionSizes> generated;
  std::optional<std::filesystem::path> output_file;
  bool is_checked = false;
  bool saves_f32 = false;
  bool shows_tree = false;
  bool shows_ir = false;
  bool json = false;
  TuneOptions tune;
  StepsOptions steps;
};

int run_command(const Options& options);
int plan_command(const Options& options);
int emit_command(const Options& options);
int bench_command(const Options& options);
int tune_command(const Options& options);
int worker_command(const Options& options);
int steps_command(const Options& options);
int prompts_command(const Options& options);
int attention_command(const Options& options);
int devices_command(const Options& options);

}  // namespace tw::cli
