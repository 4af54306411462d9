#include "queues/bench/passes.h"

#include <bit>
#include <cmath>

#include "tune/messages.h"

namespace tw::queues::bench {
namespace {

constexpr double kLongestWarmUp = 0.04;
constexpr double kLongestTrace = 0.1;
/// Longer than the turn of a kernel's loop, and far shorter than a switch of processes.
constexpr double kShortestCell = 3e-6;

/// The time for every client to be served once, if none overlap.
double round_seconds(const Load& load) {
  double seconds = 0;
  for (const Workload& workload : load.workloads) seconds += workload.kernel_seconds;
  return seconds;
}

Pass pass_of(const Load& load, double seconds, int least_rounds) {
  Pass pass{.start = tune::now() + std::min(kLongestWarmUp, load.seconds / 2),
            .seconds = std::max(seconds, least_rounds * round_seconds(load))};
  for (const Workload& workload : load.workloads) pass.work.push_back(workload.work);
  return pass;
}

/// Gives the seconds of a cell, or 0 if there is no clock.
double ask_for_beats(Pass& pass, const DeviceClock& clock) {
  pass.beats.emplace();
  if (!clock.runs()) return 0;
  const double wanted = std::max(kShortestCell, pass.seconds / (kBeatCells - 4));
  const auto ticks = std::bit_ceil(static_cast<uint64_t>(std::ceil(wanted * clock.ticks_per_second())));
  pass.beats = {clock.ticks_at(pass.start) - static_cast<int64_t>(ticks), std::countr_zero(ticks)};
  return static_cast<double>(ticks) / clock.ticks_per_second();
}

/// Ends where the first client's record of requests does, so that no lane seems idle after it.
std::vector<ClientTimeline> timeline_of(const std::vector<ClientResult>& results, const Pass& pass,
                                        double cell_seconds) {
  double end = pass.seconds;
  for (const ClientResult& result : results) {
    if (!result.first_requests.empty())
      end = std::min(end, result.first_requests.back().answered - pass.start);
  }
  const auto add = [&](std::vector<Span>& spans, double from, double to) {
    if (from < end) spans.push_back({std::max(from, 0.0), std::min(to, end)});
  };
  // Cell 1 starts with the pass, and a run starts halfway through its first cell.
  const auto time_of = [&](int64_t cell) { return (static_cast<double>(cell) - 0.5) * cell_seconds; };
  std::vector<ClientTimeline> timeline;
  for (const ClientResult& result : results) {
    ClientTimeline& lane = timeline.emplace_back();
    for (const Request& request : result.first_requests)
      add(lane.requests, request.sent - pass.start, request.answered - pass.start);
    for (const Run& run : result.runs) add(lane.execution, time_of(run.begin), time_of(run.end));
  }
  return timeline;
}

}  // namespace

double DeviceClock::ticks_per_second() const {
  return static_cast<double>(last_.ticks - first_.ticks) / (last_.host_time - first_.host_time);
}

int64_t DeviceClock::ticks_at(double host_time) const {
  return last_.ticks + std::llround((host_time - last_.host_time) * ticks_per_second());
}

void time_pass(Crew& crew, const Load& load, Measurement& measurement) {
  std::vector<double> rates;
  std::vector<std::vector<double>> latencies;
  for (ClientResult& result : crew.run(pass_of(load, load.seconds, 4))) {
    rates.push_back(result.requests_per_second);
    latencies.push_back(std::move(result.latencies));
  }
  measurement.service = service_of(rates, latencies);
  measurement.client_units = crew.device().client_units;
}

void trace_pass(Crew& crew, const Load& load, DeviceClock& clock, Measurement& measurement) {
  clock.update(crew);
  Pass pass;
  double cell_seconds = 0;
  std::vector<ClientResult> results;
  // A busy host may hold a client up until the pass is over.
  const auto came_late = [](const ClientResult& result) { return result.first_requests.empty(); };
  for (int tries = 0; tries == 0 || (tries < 3 && std::ranges::any_of(results, came_late)); ++tries) {
    pass = pass_of(load, std::min(kLongestTrace, load.seconds), 2);
    cell_seconds = ask_for_beats(pass, clock);
    results = crew.run(pass);
  }
  std::vector<std::vector<Run>> runs;
  for (const ClientResult& result : results) {
    measurement.beating_requests_per_second += result.requests_per_second;
    runs.push_back(result.runs);
  }
  measurement.timeline = timeline_of(results, pass, cell_seconds);
  if (clock.runs())
    measurement.overlap =
        overlap_of(runs, load.process_of, {1, 1 + std::llround(pass.seconds / cell_seconds)}, cell_seconds);
}

}  // namespace tw::queues::bench
