// The options of `tune` and `steps`.
#pragma once

#include "tune/model_options.h"
#include "tune/strategy.h"

namespace CLI {
class App;
}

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

/// Parsing then throws a UsageError for those that do not go together.
void add_tune_options(CLI::App& command, TuneOptions& options);

}  // namespace tw::cli
