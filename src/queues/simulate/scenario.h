// A seeded discrete-event model of clients that share one GPU: `tilewright queues simulate`.
//
// A request spends some time on the host, and then joins its stream's ring, which runs one kernel at a time.
// That kernel executes while its queue is resident (residency.h) and no rebuild of the runlist pauses it.
// Kernels that together want more than the whole device all slow down alike.
//
// Caches, memory bandwidth and the host's cores are left out, so sharing never costs more than the turns,
// switches and rebuilds that are modelled.
#pragma once

#include <cstdint>

#include "queues/gpus.h"
#include "queues/service.h"

namespace tw::queues::simulate {

/// What one client does alone.
struct Workload {
  double kernel_seconds = 0.5e-3;
  double host_seconds = 20e-6;
  double device_share = 1.0 / 32;
};

/// In seconds. No vendor publishes them: constants.cpp says where each comes from.
struct Constants {
  double time_slice = 2e-3;
  double idle_switch = 100e-6;
  double preempting_switch = 100e-6;
  double quantum = 10e-3;
  double remap = 100e-6;
  double rebuild = 1e-3;
};

/// All that a policy can change.
struct Rules {
  enum class Residency : uint8_t {
    Runlist,     // firmware walks one list of all queues, busy or idle
    OnDemand,    // firmware loads the queues that have work
    TimeSlices,  // one process at a time
    Unlimited
  };
  /// Who is paused when a process creates or destroys a queue.
  enum class Pause : uint8_t { Everybody, ThatProcess, Nobody };

  Residency residency = Residency::Runlist;
  Pause pause = Pause::Everybody;
  /// The caller does not wait for a rebuild, and changes that come during one are merged into the next.
  bool is_asynchronous = false;

  bool operator==(const Rules&) const = default;
};

struct Scenario {
  GpuModel gpu;
  Layout layout;
  Workload workload;
  int ring_limit = kDefaultMaxHwQueues;  // GPU_MAX_HW_QUEUES
  int idle_streams = 0;         // of each process: its libraries have used them, and they keep their queues
  double queue_changes = 0;     // that each process makes in a second, at random times
  bool is_in_lockstep = false;  // no client goes on until all are answered, as ranks at a barrier
  Constants constants;
  double seconds = 1;
  uint64_t seed = 1;

  /// That one process's clients use. On NVIDIA, streams with one kernel each in flight do not wait for one
  /// another even if they share a connection.
  [[nodiscard]] int rings() const {
    return gpu.vendor == Vendor::Amd ? pooled_queues({.streams = layout.streams}, ring_limit)
                                     : layout.streams;
  }
  /// Of one process on AMD: all that take a slot.
  [[nodiscard]] int queues() const {
    return compute_queues({.streams = layout.streams + idle_streams}, ring_limit);
  }
};

struct Outcome {
  Service service;
  double busy = 0;             // the share of the time in which some kernel executes
  double clients_at_once = 0;  // during that time
};

/// Long enough for many turns and requests.
double usual_seconds(const Scenario& scenario);
/// About how many steps `run` takes, each a few nanoseconds.
double effort_of(const Scenario& scenario);

Outcome run(const Scenario& scenario, const Rules& rules);

}  // namespace tw::queues::simulate
