// Measures how clients share a real device: `tilewright queues bench`.
//
// Each arrangement gets fresh worker processes, since on AMD a queue takes its slot even after its stream has
// gone. It is run twice. The first pass, of the plain kernel, gives rates and latencies. The second is short,
// and its kernel has a heartbeat, which gives the overlap and the timeline.
#pragma once

#include "queues/bench/arrangements.h"
#include "queues/bench/overlap.h"

namespace tw::queues::bench {

struct BenchRequest {
  Target target;
  std::vector<std::string> worker_command;
  Sweep sweep;
  /// Those to sweep. The first also plays the small client beside a large one.
  std::vector<KernelKind> kernels{KernelKind::Small, KernelKind::Large};
  std::optional<UsersKernel> users_kernel;
  double small_seconds = 0.5e-3;
  double large_seconds = 5e-3;
  double pass_seconds = 0.4;
  /// Told of each arrangement before it is tried.
  std::function<void(size_t done, size_t all, const Arrangement&)> on_progress;
};

/// In seconds from the start of the pass with the heartbeat.
struct Span {
  double begin = 0;
  double end = 0;
};

struct ClientTimeline {
  std::vector<Span> requests;   // as the host saw them
  std::vector<Span> execution;  // as the heartbeat shows it
};

struct Measurement {
  Arrangement arrangement;
  /// Why there are no figures.
  std::optional<Failure> failure;
  Service service;
  std::vector<int> client_units;
  std::optional<Overlap> overlap;
  /// Beside the plain rate, this shows what the heartbeat costs.
  double beating_requests_per_second = 0;
  std::vector<ClientTimeline> timeline;
};

/// One kernel in every arrangement.
struct Scaling {
  std::string name;  // "small", "large" or that of the user's kernel
  Workload workload;
  /// The first is of one client alone, and has not failed.
  std::vector<Measurement> measurements;

  [[nodiscard]] const Service& alone() const { return measurements.front().service; }
  /// The rate as a multiple of one client's.
  [[nodiscard]] double scaling_of(const Measurement& measurement) const;
  /// What a request takes beyond its kernel.
  [[nodiscard]] double host_seconds() const;
};

/// How an NVIDIA GPU passes from one context to another, as one process with two contexts sees it.
struct ContextSwitching {
  double time_slice = 0;
  double idle_switch = 0;        // when the context has no more work
  double preempting_switch = 0;  // when it is stopped with the device full
};

struct BenchReport {
  Machine machine;
  Layout focus;
  std::vector<Scaling> scalings;
  std::optional<ContextSwitching> switching;
  /// The first kernel's client, and then a large one.
  std::vector<Measurement> neighbours;
  std::vector<std::string> warnings;
};

/// Throws an Error if one client alone cannot run. Any other arrangement that fails is reported so.
BenchReport run_bench(const BenchRequest& request);

}  // namespace tw::queues::bench
