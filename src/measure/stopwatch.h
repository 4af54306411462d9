// Times rivals fairly. They take turns, in an order that reverses each round, so that drift hits all alike.
//
// On a CPU a sample is a burst of back-to-back calls. Before it, every other thread must have gone to sleep,
// since the idle workers of OpenBLAS and OpenMP spin for a while and would steal a rival's cores. Then some
// untimed calls wake the rival's own workers and fill the caches.
//
// On a GPU a sample is one replay, between two events, of a graph that holds a millisecond or more of calls.
// It is queued behind an untimed replay, which hides the launch. A rest follows, to stay off the power limit.
#pragma once

#include <optional>

#include "runtime/gpu.h"

namespace tw {

/// Makes one call; on a GPU, enqueues it in the stopwatch's stream.
using Work = std::function<void()>;

/// The value below which this share of `values` lies, interpolated.
double quantile(std::vector<double> values, double share);

struct Timing {
  std::vector<double> samples;  // seconds a call, one for each round
  int64_t calls_per_sample = 0;

  [[nodiscard]] double median() const { return quantile(samples, 0.5); }
  /// Half the interquartile range, as a share of the median.
  [[nodiscard]] double spread() const;
};

/// How many times faster `ours` is than `theirs`: the median over the rounds.
double speed_ratio(const Timing& ours, const Timing& theirs);

class Stopwatch {
 public:
  explicit Stopwatch(bool is_on_gpu);

  [[nodiscard]] StreamHandle stream() const { return stream_ ? stream_->handle() : nullptr; }

  /// One call, to its end. Whatever is set up on first use must be done by this before any timing.
  void run(const Work& work) const;
  /// One call, made as the timed ones are.
  void run_as_timed(const Work& work) const;

  /// Without `rounds`, takes from 5 to 21, by how long they last. `before_sample` is not timed.
  std::vector<Timing> compare(const std::vector<Work>& rivals, std::optional<int> rounds = std::nullopt,
                              const std::function<void()>& before_sample = {});

  /// Whether some thread would not go to sleep between samples.
  [[nodiscard]] bool was_disturbed() const { return was_disturbed_; }

 private:
  /// Takes a sample: seconds a call.
  using Sampler = std::function<double()>;

  Sampler cpu_sampler(const Work& work, Timing& timing);
  Sampler gpu_sampler(const Work& work, Timing& timing) const;
  void wait_for_other_threads();

  std::optional<Stream> stream_;
  bool was_disturbed_ = false;
};

}  // namespace tw
