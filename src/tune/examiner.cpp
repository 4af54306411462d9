#include "tune/examiner.h"

#include <array>
#include <cmath>

#include "runtime/devices.h"
#include "support/algorithm.h"
#include "tune/builder.h"
#include "tune/rewritten.h"
#include "tune/roofline.h"

namespace tw::tune {
namespace {

/// A candidate gets these further rounds only if, both at their best so far, it is this fast beside its
/// rival.
struct Heat {
  double least_ratio;
  int rounds;
};
constexpr std::array<Heat, 3> kHeats{{{0, 1}, {0.6, 2}, {0.98, 4}}};

// The two checks of a call this long, and this much slower than the recipe's, are timing enough.
constexpr double kLongCall = 0.1;
constexpr double kHopelessFactor = 4;

constexpr int kMostFinalRounds = 60;

Target runnable_target(const Problem& problem) {
  Target target = target_of(problem);
  require_runnable(target);
  return target;
}

/// An Error becomes the result's outcome.
void attempt(Result& result, Outcome on_failure, const std::function<void()>& action) {
  if (result.outcome != Outcome::Right) return;
  try {
    action();
  } catch (const std::exception& error) {
    result = {.outcome = on_failure, .reason = error.what()};
  }
}

}  // namespace

Examiner::Examiner(const Problem& problem, std::function<void(Phase)> announce)
    : program_(program_of(problem)),
      target_(runnable_target(problem)),
      inputs_(problem, program_),
      announce_(std::move(announce)),
      stopwatch_(target_.is_gpu),
      trial_(program_, inputs_.binding(), target_.is_gpu, Checker::kUsualEffort / 2) {
  trial_.switch_data();  // so that the second reference is not computed on a candidate's time
}

Result Examiner::examine(const Order& order) {
  Result result;
  if (order.rival) attempt(result, Outcome::Crashed, [&] { load_rival(*order.rival); });
  announce_(Phase::Build);
  Entrant entrant;
  attempt(result, Outcome::Unfit, [&] { entrant = load(order.candidate); });
  announce_(Phase::Run);
  attempt(result, Outcome::Wrong, [&] {
    // Through a runner, a check's time is mostly that of sending the arrays.
    const double long_call =
        target_.runner.empty() ? std::max(kLongCall, kHopelessFactor * order.trusted_seconds) : INFINITY;
    double call = check(entrant, false);
    if (call > long_call) call = check(entrant, false);  // the first may have had things to set up
    if (call <= long_call) race(entrant, order.rival.has_value(), result);
    trial_.switch_data();
    const double last_call = check(entrant, true);
    if (call > long_call) result.samples = {call, last_call};
    check_speed(entrant, quantile(result.samples, 0.5), order.trusted_seconds);
  });
  return result;
}

Standings Examiner::compare(const Comparison& comparison) {
  announce_(Phase::Run);
  Standings standings{.results = std::vector<Result>(comparison.candidates.size())};
  if (comparison.with_peer) standings.peer = meet_peer();
  std::vector<Entrant> entrants(comparison.candidates.size());
  std::vector<Work> calls;
  std::vector<std::vector<double>*> samples;
  double checking = 0;
  for (size_t i = 0; i < entrants.size(); ++i) {
    Result& result = standings.results[i];
    attempt(result, Outcome::Unfit, [&] { entrants[i] = load(comparison.candidates[i]); });
    const double start = now();
    attempt(result, Outcome::Wrong, [&] { check(entrants[i], false); });
    checking += now() - start;
    if (result.outcome != Outcome::Right) continue;
    calls.push_back(call_of(entrants[i]));
    samples.push_back(&result.samples);
  }
  if (!standings.peer.name.empty()) {
    calls.emplace_back(std::cref(*peer_call_));
    samples.push_back(&standings.peer.samples);
  }
  // By twos, since the order reverses each round.
  double last_pair = 0;
  for (int rounds = 0;
       rounds < kMostFinalRounds && (rounds == 0 || now() + last_pair + checking < comparison.deadline);
       rounds += 2) {
    const double start = now();
    sample(calls, 2, samples);
    last_pair = now() - start;
  }
  trial_.switch_data();
  for (size_t i = 0; i < entrants.size(); ++i)
    attempt(standings.results[i], Outcome::Wrong, [&] { check(entrants[i], true); });
  return standings;
}

Examiner::Entrant Examiner::load(const Candidate& candidate) const {
  if (!candidate.source.empty())
    return {build_rewritten(candidate.source, program_, target_), error_model_of_source(program_, target_)};
  const Variant variant = variant_of(program_, target_, candidate.schedule);
  return {build(variant), error_model_of(variant.plan), variant.plan.program};
}

/// The first rival's results show the later checks where to look.
void Examiner::load_rival(const std::string& schedule) {
  if (rival_ && schedule == rival_schedule_) return;
  const bool is_first = !rival_;
  rival_ = load({.schedule = schedule});
  rival_schedule_ = schedule;
  const auto call = [&] { stopwatch_.run(call_of(*rival_)); };
  if (!is_first) return call();
  for (int set = 0; set < 2; ++set) {
    trial_.check(call, rival_->model);
    trial_.keep_as_second_opinion();
    trial_.switch_data();
  }
}

Work Examiner::call_of(const Entrant& entrant) const {
  return
      [this, executable = entrant.executable] { executable->run(trial_.arguments(), stopwatch_.stream()); };
}

double Examiner::check(const Entrant& entrant, bool was_timed) {
  double seconds = 0;
  const auto call = [&] {
    const double start = now();
    was_timed ? stopwatch_.run_as_timed(call_of(entrant)) : stopwatch_.run(call_of(entrant));
    seconds = now() - start;
  };
  const Verdict verdict = trial_.check(call, entrant.model);
  if (!verdict.problem.empty())
    fail("{}{}", was_timed ? "with fresh values at the same addresses, " : "", verdict.problem);
  return seconds;
}

void Examiner::sample(const std::vector<Work>& calls, int rounds,
                      const std::vector<std::vector<double>*>& samples) {
  const std::vector<Timing> timings =
      stopwatch_.compare(calls, rounds, [&] { trial_.restore_updated_arrays(); });
  for (size_t i = 0; i < timings.size(); ++i) append(*samples[i], timings[i].samples);
}

void Examiner::race(const Entrant& entrant, bool has_rival, Result& result) {
  if (!has_rival) return sample({call_of(entrant)}, 3, {&result.samples});
  for (const Heat& heat : kHeats) {
    if (!result.samples.empty() &&
        quantile(result.rival_samples, 0) < heat.least_ratio * quantile(result.samples, 0))
      return;
    sample({call_of(entrant), call_of(*rival_)}, heat.rounds, {&result.samples, &result.rival_samples});
  }
}

/// The peaks are measured only when they would condemn a candidate, and the best that was ever seen counts. A
/// runner's are not known.
void Examiner::check_speed(const Entrant& entrant, double seconds, double trusted_seconds) {
  if (seconds * kRooflineMargin >= trusted_seconds || !target_.runner.empty()) return;
  const bool on_tensor_cores = entrant.model.on_tensor_cores;
  const auto is_possible = [&](const Counts& counts) {
    return peaks_.flops > 0 && seconds >= least_seconds(counts, peaks_, on_tensor_cores);
  };
  if (is_possible(trial_.counts())) return;
  announce_(Phase::SetUp);
  const Peaks measured = measure_peaks(target_, Type::F32, stopwatch_);
  peaks_ = {std::max(peaks_.flops, measured.flops),
            std::max(peaks_.bytes_per_second, measured.bytes_per_second)};
  // On a busy machine, threads that wait for one another show far less than the cores can do.
  if (!target_.is_gpu && target_.threads > 1 && !is_possible(trial_.counts())) {
    Target one_thread = target_;
    one_thread.threads = 1;
    peaks_.flops =
        std::max(peaks_.flops, target_.threads * measure_peaks(one_thread, Type::F32, stopwatch_).flops);
  }
  // Steps such as `hoist` and `trim` rightly do less than the kernel as it is written.
  if (is_possible(trial_.counts()) || (entrant.scheduled && is_possible(count_work(*entrant.scheduled))))
    return;
  fail("a call took {:.3g} s, which is above the roofline: this machine needs {:.3g} s for the work", seconds,
       least_seconds(trial_.counts(), peaks_, on_tensor_cores));
}

Peer Examiner::meet_peer() {
  try {
    if (!peer_call_) {
      peer_ = load_peer(program_, target_, stopwatch_.stream());
      peer_call_.emplace(*peer_, trial_, stopwatch_, target_.is_gpu);
    }
  } catch (const Error& error) {
    return {.why_none = error.what()};
  }
  const PeerLibrary& library = peer_->library;
  return {.name = library.name + " " + library.version,
          .product = to_string(peer_->product),
          .computes_the_same = peer_->verdict.has_value(),
          .file = library.path,
          .warnings = library.warnings};
}

}  // namespace tw::tune
