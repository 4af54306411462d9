// One run of the tuner, as the page starts, watches and stops it. Its trials reach the page through the
// study.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "tune/tuner.h"

namespace tw::server {

struct TuningState {
  struct Point {
    double at = 0;  // seconds into the run
    store::Id variant = 0;
    double seconds = 0;

    bool operator==(const Point&) const = default;
  };

  store::Id start = 0;
  double budget = 0;
  tune::Strategy strategy = tune::Strategy::Search;
  std::string model, endpoint;

  std::string stage = "starting";  // or "searching", "finals"; in the end "finished", "stopped" or "failed"
  double seconds = 0;
  int trials = 0;
  int model_calls = 0;
  std::vector<Point> points;
  std::optional<store::Id> best;
  double speedup = 1;
  std::vector<std::string> messages;

  bool operator==(const TuningState&) const = default;
};

/// One thread runs it, and any may watch or stop it.
class Tuning {
 public:
  /// Throws an Error if the model's options are unsound. The request starts from a variant.
  explicit Tuning(tune::TuneRequest request);

  /// A failure goes into the state.
  void run(store::Study& study, const std::function<bool()>& is_closing);
  void stop() { is_stopped_ = true; }
  [[nodiscard]] bool is_over() const { return is_over_; }
  [[nodiscard]] TuningState state() const;

 private:
  void note_progress(const tune::Progress& progress, store::Study& study);
  void note_report(const tune::Report& report);

  const tune::TuneRequest request_;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> is_over_ = false;
  store::Id last_trial_ = 0;
  store::Id run_ = 0;
  std::set<store::Id> tried_;
  mutable std::mutex mutex_;
  TuningState state_;
};

}  // namespace tw::server
