#include "measure/stopwatch.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/runner.h"

namespace tw {
namespace {

// In seconds.
constexpr double kCpuWarmUp = 0.010;
constexpr double kCpuSample = 0.020;
constexpr double kGpuSample = 0.0012;
constexpr double kLongCall = 0.1;  // beside which a cold start does not matter
constexpr double kTimeForEachRival = 1.0;
constexpr double kLongestSpin = 1.0;

// With the untimed replay, the GPU then works two fifths of the time, at which an H100 keeps its clock.
constexpr double kRestPerSample = 3;

constexpr int kFewestRounds = 5;
constexpr int kMostRounds = 21;
constexpr int64_t kMostCallsInGraph = 2000;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void rest(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void repeat(const Work& work, int64_t calls) {
  for (int64_t call = 0; call < calls; ++call) work();
}

double time_on_host(const Work& work, int64_t calls) {
  RunnerBurst burst(calls);
  const double start = now();
  work();
  if (!burst.seconds) repeat(work, calls - 1);
  return burst.seconds.value_or(now() - start) / static_cast<double>(calls);
}

/// Runs for at least `seconds`, and returns the seconds a call of the last and longest burst.
double warm_up(const Work& work, double seconds) {
  const double end = now() + seconds;
  for (int64_t calls = 1;; calls *= 2) {
    const double each = time_on_host(work, calls);
    if (now() >= end) return each;
  }
}

int64_t calls_to_fill(double seconds, double each) {
  return std::llround(std::ceil(seconds / std::max(each, 1e-9)));
}

double time_replay(const Graph& graph, StreamHandle stream, bool warms_up) {
  Event start;
  Event end;
  if (warms_up) graph.launch(stream);
  start.record(stream);
  graph.launch(stream);
  end.record(stream);
  return end.seconds_since(start);
}

bool is_another_thread_running() {
  std::error_code error;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error)) {
    if (task.path().filename() == std::to_string(gettid())) continue;
    std::string status;  // "id (name) state ..."
    std::getline(std::ifstream(task.path() / "stat"), status);
    const size_t name_end = status.rfind(')');
    if (name_end != std::string::npos && status.substr(name_end).starts_with(") R")) return true;
  }
  return false;
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  return std::lerp(values.at(std::lround(std::floor(position))), values.at(std::lround(std::ceil(position))),
                   position - std::floor(position));
}

double Timing::spread() const {
  return (quantile(samples, 0.75) - quantile(samples, 0.25)) / 2 / median();
}

double speed_ratio(const Timing& ours, const Timing& theirs) {
  std::vector<double> ratios(ours.samples.size());
  std::ranges::transform(theirs.samples, ours.samples, ratios.begin(), std::divides());
  return quantile(ratios, 0.5);
}

Stopwatch::Stopwatch(bool is_on_gpu) {
  if (is_on_gpu) stream_.emplace();
}

void Stopwatch::run(const Work& work) const {
  work();
  if (stream_) synchronize(stream());
}

void Stopwatch::run_as_timed(const Work& work) const {
  if (!stream_) return work();
  const Graph graph(stream(), work);
  graph.launch(stream());
  synchronize(stream());
}

std::vector<Timing> Stopwatch::compare(const std::vector<Work>& rivals, std::optional<int> rounds,
                                       const std::function<void()>& before_sample) {
  std::vector<Timing> timings(rivals.size());
  std::vector<Sampler> samplers;
  for (size_t i = 0; i < rivals.size(); ++i) {
    if (before_sample) before_sample();
    samplers.push_back(stream_ ? gpu_sampler(rivals[i], timings[i]) : cpu_sampler(rivals[i], timings[i]));
  }
  const double end = now() + kTimeForEachRival * static_cast<double>(rivals.size());
  const auto wants = [&](int round) {
    return rounds ? round < *rounds : round < kFewestRounds || (round < kMostRounds && now() < end);
  };
  for (int round = 0; wants(round); ++round) {
    for (size_t turn = 0; turn < rivals.size(); ++turn) {
      const size_t i = round % 2 == 0 ? turn : rivals.size() - 1 - turn;
      if (before_sample) before_sample();
      timings[i].samples.push_back(samplers[i]());
    }
  }
  return timings;
}

Stopwatch::Sampler Stopwatch::cpu_sampler(const Work& work, Timing& timing) {
  return [this, &work, &timing, each = 0.0]() mutable {
    wait_for_other_threads();
    if (each < kLongCall) each = warm_up(work, kCpuWarmUp);
    // The estimate is renewed each time, so that one disturbed call cannot shorten all the bursts.
    timing.calls_per_sample = calls_to_fill(kCpuSample, each);
    return each = time_on_host(work, timing.calls_per_sample);
  };
}

Stopwatch::Sampler Stopwatch::gpu_sampler(const Work& work, Timing& timing) const {
  std::shared_ptr<Graph> graph;
  int64_t calls = 1;
  double seconds = 0;
  while (true) {
    graph = std::make_shared<Graph>(stream(), [&] { repeat(work, calls); });
    seconds = time_replay(*graph, stream(), true);
    if (seconds >= kGpuSample || calls == kMostCallsInGraph) break;
    calls =
        std::min(kMostCallsInGraph, calls_to_fill(1.2 * kGpuSample, seconds / static_cast<double>(calls)));
  }
  timing.calls_per_sample = calls;
  return [graph, calls, seconds, handle = stream()] {
    const double sample = time_replay(*graph, handle, seconds < kLongCall);
    rest(std::min(kRestPerSample * sample, kLongCall));
    return sample / static_cast<double>(calls);
  };
}

void Stopwatch::wait_for_other_threads() {
  const double end = now() + kLongestSpin;
  while (!was_disturbed_ && is_another_thread_running()) {
    was_disturbed_ = now() > end;
    rest(0.0005);
  }
}

}  // namespace tw
