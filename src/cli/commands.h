// The subcommands. main.cpp reads the command line into Options; each command returns the exit status.
#pragma once

#include <filesystem>

#include "cli/attention_file.h"
#include "cli/flags.h"
#include "cli/tuning_options.h"
#include "ir/program.h"
#include "session/number.h"

namespace tw::cli {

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
  std::optional<std::filesystem::path> header_file;
  std::optional<std::string> function_name;
  bool is_checked = false;
  bool profiles = false;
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
int stats_command(const Options& options);
int bench_command(const Options& options);
int tune_command(const Options& options);
int worker_command(const Options& options);
int steps_command(const Options& options);
int prompts_command(const Options& options);
int attention_command(const Options& options);
int devices_command(const Options& options);

/// These have options of their own, and declare them.
void add_profiled_command(Command& program);  // hidden: it is what Nsight Compute starts
void add_ui_command(Command& program);
void add_queues_bench_commands(Command& queues);    // and `simulate`
void add_queues_inspect_commands(Command& queues);  // and `plan`

}  // namespace tw::cli
