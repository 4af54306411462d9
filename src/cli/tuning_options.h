// The options of `tune` and `steps`.
#pragma once

#include "cli/flags.h"
#include "tune/model_options.h"
#include "tune/strategy.h"

namespace tw::cli {

struct TuneOptions {
  double budget = 60;  // seconds
  std::optional<std::filesystem::path> study;
  tune::Strategy strategy = tune::Strategy::Search;
  tune::ModelOptions model;  // if the strategy needs one
  std::optional<int64_t> start_variant;
  std::optional<int> most_trials;
  std::optional<double> trial_limit;
  std::optional<double> memory_limit;
  std::optional<int> jobs;
  uint64_t seed = 0;
  bool forgets = false;
};

struct StepsOptions {
  std::optional<std::string> at;
  bool shows_refused = false;
};

void add_tune_options(Command& command, TuneOptions& options);
/// After parsing. Throws a UsageError if the strategy and the model do not go together.
void settle_strategy(const Command& command, TuneOptions& options);

}  // namespace tw::cli
