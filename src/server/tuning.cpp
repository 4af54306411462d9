#include "server/tuning.h"

#include <cmath>

#include "tune/chat.h"

namespace tw::server {

Tuning::Tuning(tune::TuneRequest request)
    : request_(std::move(request)),
      state_{.start = std::get<store::Id>(request_.start),
             .budget = request_.budget,
             .strategy = request_.strategy} {
  if (!request_.model) return;
  check_model_options(*request_.model);
  state_.model = request_.model->name;
  state_.endpoint = request_.model->endpoint;
}

TuningState Tuning::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Tuning::run(store::Study& study, const std::function<bool()>& is_closing) {
  try {
    tune::TuneRequest request = request_;
    // Each strategy knows best where to begin with an untouched kernel.
    if (std::get<store::Id>(request.start) == store::Study::kRoot) request.start = std::monostate();
    const std::vector<store::Run> earlier = study.runs();
    run_ = earlier.empty() ? 1 : earlier.back().id + 1;
    const tune::Report report =
        tune::tune(request, study,
                   {.on_progress = [&](const tune::Progress& progress) { note_progress(progress, study); },
                    .wants_stop = [&] { return is_stopped_ || is_closing(); }});
    note_progress(report.progress, study);
    note_report(report);
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    state_.stage = "failed";
    state_.messages = {error.what()};
    is_over_ = true;
  }
}

void Tuning::note_progress(const tune::Progress& progress, store::Study& study) {
  constexpr std::array kStages{"starting", "searching", "finals"};
  const std::vector<store::Trial> trials = study.trials(last_trial_);
  const std::lock_guard lock(mutex_);
  for (const store::Trial& trial : trials) {
    last_trial_ = trial.id;
    if (trial.run != run_ || trial.is_final) continue;
    tried_.insert(trial.variant);
    // A leader is timed a second time, and as in the tree the last trial counts.
    std::erase_if(state_.points,
                  [&](const TuningState::Point& point) { return point.variant == trial.variant; });
    if (trial.outcome == store::Outcome::Right && !trial.samples.empty())
      state_.points.push_back({progress.seconds, trial.variant, quantile(trial.samples, 0.5)});
  }
  state_.stage = kStages.at(static_cast<size_t>(progress.stage));
  // Each change has the page redraw, on the processor that is being timed.
  state_.seconds = std::ceil(progress.seconds);
  state_.trials = static_cast<int>(tried_.size());
  state_.model_calls = progress.model_calls;
  state_.best = progress.best;
  state_.speedup = progress.speedup;
}

void Tuning::note_report(const tune::Report& report) {
  const std::lock_guard lock(mutex_);
  state_.stage = report.was_stopped ? "stopped" : "finished";
  state_.messages = report.warnings;
  if (report.podium && !report.was_stopped) {
    state_.best = report.podium->winner.variant.id;
    state_.speedup = report.podium->winner.speedup;
  }
  is_over_ = true;
}

}  // namespace tw::server
