// The tuner: measures the recipe, tries what a proposer suggests until the budget is nearly spent, and holds
// the finals. docs/tuning.md describes it.
//
//   store::Study study(default_study_file(problem), kernel_record(problem));
//   Report report = tune({.problem = problem, .budget = 60, .lab = {.program = path}}, study);
//
// It blocks, and runs no generated code in this process. To watch it or stop it, run it in a thread with a
// Study object of its own; each trial is in the file before the Watcher hears of it.
#pragma once

#include "tune/finals.h"
#include "tune/model_options.h"
#include "tune/ranks.h"
#include "tune/strategy.h"

namespace tw::tune {

struct TuneRequest {
  Problem problem;
  double budget = 60;  // seconds, for everything
  LabOptions lab;
  Strategy strategy = Strategy::Search;
  std::optional<ModelOptions> model;
  /// A variant of the study, or a schedule. By default Search starts from the recipe, and the others, as in
  /// the paper, from the kernel as it is written.
  std::variant<std::monostate, Id, ScheduleChoice> start;
  std::optional<int> most_trials;
  std::optional<double> trial_limit;  // seconds; the default follows from the recipe's trial
  uint64_t seed = 0;
  bool remembers = true;  // the winner, for `auto`
  Ranks* ranks = nullptr;
};

struct Progress {
  enum class Stage : uint8_t { Starting, Searching, Finals };

  Stage stage = Stage::Starting;
  double seconds = 0;
  std::map<Outcome, int> outcomes;  // of this run's proposals
  int model_calls = 0;
  /// The fastest that the proposer has, and what it seems to gain over the recipe before the finals.
  std::optional<Id> best;
  double best_seconds = 0;
  double speedup = 1;

  [[nodiscard]] int trials() const;
};

/// Both are called in the tuner's thread, several times a second.
struct Watcher {
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  std::function<bool()> wants_stop = [] { return false; };
};

struct Report {
  Progress progress;
  bool was_stopped = false;
  /// Missing if it was stopped before the recipe was measured.
  std::optional<Podium> podium;
  std::string device;
  std::string proposer;
  int earlier_trials = 0;  // variants that the study had tried in this setting already
  std::map<int64_t, int> trials_by_rank;
  std::optional<std::filesystem::path> remembered;
  std::vector<std::string> warnings;
};

/// Throws an Error if the recipe itself cannot be run or is wrong, or if the request cannot be met.
Report tune(const TuneRequest& request, store::Study& study, const Watcher& watcher = {});

}  // namespace tw::tune
