#include "server/timekeeper.h"

#include "server/errand.h"
#include "server/study_tree.h"

namespace tw::server {
namespace {

using store::Outcome;

constexpr double kTurnSeconds = 0.05;
// Only compiling runs side by side, so more would just delay the focus.
constexpr int64_t kMostInHand = 4;
// How long the focus waits for a trial that is under way. Ending that costs a new worker and a new reference.
constexpr double kGraceSeconds = 0.5;
constexpr double kAskedForLimit = 300;
constexpr double kBuildLimit = 120;
// It is about a second's work, but gives way to everything else.
constexpr double kSimulationLimit = 120;
constexpr double kPeerSeconds = 0.3;
// The first yardstick is measured while a browser starts, so later spells of trials check it.
constexpr double kYardstickLife = 30;
// Idle workers hold the arrays, and on a GPU a context.
constexpr double kIdleWorkerLife = 120;

}  // namespace

Timekeeper::Timekeeper(TimingPlan plan)
    : plan_(std::move(plan)),
      study_(plan_.study),
      yardstick_(read_yardstick(study_, plan_.setting)),
      thread_([this] { work(); }) {}

std::string Timekeeper::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

void Timekeeper::set_trouble(std::string trouble) {
  const std::lock_guard lock(mutex_);
  trouble_ = std::move(trouble);
}

std::future<void> Timekeeper::run_alone(std::function<void(store::Study&)> task) {
  const std::lock_guard lock(mutex_);
  if (is_closing_) fail("the workbench is closing");
  return tasks_.emplace_back(std::move(task)).get_future();
}

std::optional<Timekeeper::Task> Timekeeper::take_task() {
  const std::lock_guard lock(mutex_);
  if (tasks_.empty()) return std::nullopt;
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

bool Timekeeper::is_wanted_elsewhere() const {
  const std::lock_guard lock(mutex_);
  return is_closing_ || !tasks_.empty();
}

void Timekeeper::close() {
  is_closing_ = true;
  std::call_once(joined_, [&] { thread_.join(); });
}

void Timekeeper::work() {
  while (!is_closing_) {
    try {
      take_turn();
    } catch (const std::exception& error) {
      set_trouble(error.what());
      lab_.reset();
      queue_.clear();
    }
  }
  lab_.reset();
  const std::lock_guard lock(mutex_);
  tasks_.clear();
}

void Timekeeper::take_turn() {
  if (std::optional<Task> task = take_task()) {
    lab_.reset();
    queue_.give_back();
    return (*task)(study_);
  }
  if (!queue_.has_any_in_hand()) {
    if (lab_) lab_->cancel_all();  // the queue may have been emptied
    held_up_since_.reset();
    const bool renews = renews_.exchange(false);
    if (renews) yardstick_.peer_seconds = 0;
    const bool is_stale =
        last_trial_time_ > yardstick_time_ + kYardstickLife && queue_.state().waiting.empty();
    if (renews || is_stale || !has_tried_peaks_) return measure_peaks_and_work();
    if (!queue_.is_focus_waiting() && has_new_record()) return measure_peaks_and_work();
    if (is_peer_due_ && !queue_.is_focus_waiting()) return measure_peer();
  }
  plan_.is_simulated ? simulate_one() : time_some();
  if (queue_.has_any_in_hand() || !queue_.state().waiting.empty()) return;
  if (tune::now() > last_trial_time_ + kIdleWorkerLife) lab_.reset();
  std::this_thread::sleep_for(std::chrono::duration<double>(kTurnSeconds));
}

tune::Lab& Timekeeper::lab() {
  return lab_ ? *lab_ : lab_.emplace(plan_.problem, tune::LabOptions{.program = plan_.program});
}

/// What beats the roofline may have found the machine less busy than the peaks did. The tuner's trials count
/// too.
bool Timekeeper::has_new_record() {
  bool is_new = false;
  for (const store::Trial& trial : study_.trials(last_trial_)) {
    last_trial_ = trial.id;
    if (trial.setting != plan_.setting || trial.outcome != Outcome::Right || trial.samples.empty()) continue;
    const double seconds = quantile(trial.samples, 0.5);
    if (seconds >= yardstick_.roofline_seconds || (record_ && seconds >= record_->seconds)) continue;
    store::Variant variant = study_.variant(trial.variant);
    if (why_no_schedule(variant) || uses_tensor_cores(variant)) continue;
    record_ = {std::move(variant.schedule), seconds};
    is_new = true;
  }
  return is_new;
}

/// Trials go on without them if this fails, and will say what is wrong if it is their trouble too.
void Timekeeper::measure_peaks_and_work() {
  yardstick_time_ = tune::now();
  is_peer_due_ = !plan_.is_simulated;
  try {
    const Record record = record_.value_or(Record{});
    const Errand errand{Errand::Kind::Yardstick, plan_.problem, record.schedule, yardstick_.figures(),
                        record.seconds};
    const std::optional<std::string> answer =
        run_errand(plan_.program, errand, kBuildLimit, [&] { return is_closing(); });
    if (!answer) return;
    const std::string peer = yardstick_.peer;
    yardstick_ = Yardstick::from(parse_figures(*answer));
    yardstick_.peer = peer;
    write_yardstick(study_, plan_.setting, yardstick_);
  } catch (const Error& error) {
    set_trouble(fmt::format("the machine's peaks could not be measured: {}", error.what()));
  }
  has_tried_peaks_ = true;
}

/// The peer's best time counts, so that a busy moment does not flatter every variant.
void Timekeeper::measure_peer() {
  const auto gives_up = [&] { return is_wanted_elsewhere(); };
  is_peer_due_ = false;
  std::optional<tune::Standings> standings;
  // The first time loads the library and sets the worker up, which leaves no time for rounds.
  for (const double seconds : {0.0, kPeerSeconds}) {
    standings =
        lab().compare({.deadline = tune::now() + seconds, .with_peer = true}, kAskedForLimit, gives_up);
    is_peer_due_ = !standings && gives_up();
    if (!standings) return;
    if (!standings->peer.name.empty()) continue;
    yardstick_.why_no_peer = standings->peer.why_none;
    return write_yardstick(study_, plan_.setting, yardstick_);
  }
  const tune::Peer& peer = standings->peer;
  const double seconds = quantile(peer.samples, 0.5);
  const std::string name = peer.name + (peer.computes_the_same ? "" : " (the product alone)");
  if (yardstick_.peer_seconds > 0 && yardstick_.peer_seconds <= seconds && yardstick_.peer == name) return;
  yardstick_.peer = name;
  yardstick_.peer_seconds = seconds;
  write_yardstick(study_, plan_.setting, yardstick_);
}

std::optional<std::pair<TrialQueue::Ticket, std::string>> Timekeeper::take_schedule(size_t most_in_hand) {
  while (const std::optional<TrialQueue::Ticket> ticket = queue_.take(most_in_hand)) {
    store::Variant variant = study_.variant(ticket->variant);
    if (!variant.is_deleted && !why_no_schedule(variant))
      return std::pair(*ticket, std::move(variant.schedule));
    queue_.finish(ticket->variant);
  }
  return std::nullopt;
}

double Timekeeper::limit_for(const TrialQueue::Ticket& ticket) const {
  return ticket.was_asked_for ? std::max(kAskedForLimit, plan_.trial_limit) : plan_.trial_limit;
}

void Timekeeper::time_some() {
  // What waits for the queue to drain gets its turn between two batches.
  const bool lets_drain = queue_.has_any_in_hand() && (is_peer_due_ || renews_ || held_up_since_);
  const int64_t room = lets_drain ? 0 : std::min(lab_ ? lab_->capacity() : 1, kMostInHand);
  while (const auto next = take_schedule(static_cast<size_t>(room))) {
    const auto& [ticket, schedule] = *next;
    lab().submit({.ticket = ticket.variant,
                  .candidate = {.schedule = schedule},
                  .build_limit = kBuildLimit,
                  .run_limit = limit_for(ticket)});
  }
  if (!queue_.has_any_in_hand()) return;
  for (tune::Result& result : lab().advance(kTurnSeconds)) record(std::move(result));

  if (queue_.is_focus_held_up() && !held_up_since_) {
    held_up_since_ = tune::now();
    lab().cancel_builds();
  }
  if (held_up_since_ && tune::now() > *held_up_since_ + kGraceSeconds) lab().cancel_all();
  if (lab().orders_in_hand() == 0) queue_.give_back();
}

void Timekeeper::simulate_one() {
  const auto next = take_schedule(1);
  if (!next) return;
  const auto& [ticket, schedule] = *next;
  const double start = tune::now();
  const auto gives_up = [&] {
    return is_wanted_elsewhere() || !queue_.has_any_in_hand() ||
           (queue_.is_focus_held_up() && tune::now() > start + kGraceSeconds);
  };
  tune::Result result{.ticket = ticket.variant};
  try {
    const std::optional<std::string> answer =
        run_errand(plan_.program, {Errand::Kind::Simulation, plan_.problem, schedule},
                   std::max(limit_for(ticket), kSimulationLimit), gives_up);
    if (!answer) return queue_.give_back();
    const size_t end = answer->find('\n');
    result.outcome = store::outcome_named(answer->substr(0, end));
    result.reason = answer->substr(end + 1);
  } catch (const ErrandFailed& failure) {
    result.outcome = failure.outcome;
    result.reason = failure.what();
  }
  record(std::move(result));
}

void Timekeeper::record(tune::Result result) {
  if (result.outcome == Outcome::TimedOut)
    result.reason += fmt::format(". Measuring it again allows {} s", limit_for({.was_asked_for = true}));
  study_.transaction([&] {
    study_.add(store::Trial{.variant = result.ticket,
                            .setting = plan_.setting,
                            .outcome = result.outcome,
                            .reason = result.reason,
                            .code = result.code,
                            .samples = result.samples});
    study_.set_statistics(result.ticket, plan_.setting, result.statistics);
  });
  queue_.finish(result.ticket);
  last_trial_time_ = tune::now();
  set_trouble("");
}

}  // namespace tw::server
