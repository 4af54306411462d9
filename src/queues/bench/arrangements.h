// The ways of sharing a device that the benchmark tries.
#pragma once

#include "queues/bench/messages.h"
#include "queues/gpus.h"
#include "queues/service.h"

namespace tw::queues::bench {

enum class Variation : uint8_t {
  Plain,
  Priority,    // the first client's is high, and the others' low
  Partitions,  // each client has a part of the device
  Setting      // the workers have one more variable in their environment
};

/// "plain", "priority", "partitions" or "setting".
std::string_view name_of(Variation variation);

struct Arrangement {
  Layout layout;
  Variation variation = Variation::Plain;
  std::string variable;  // of a Setting
  int value = 0;

  bool operator==(const Arrangement&) const = default;
};

/// "4 processes", "4 streams, partitions", "2 processes x 8 streams, GPU_MAX_HW_QUEUES=8".
std::string to_string(const Arrangement& arrangement);

/// The device, as far as it decides what is worth trying and what a result means.
struct Machine {
  Target target;
  std::string device;
  int host_cores = 1;
  std::optional<GpuModel> gpu;  // if it is run through CUDA or HIP
  /// How many rings a process's streams share, and the variable that says so. 0 if there is no such limit.
  int rings = 0;
  std::string rings_variable;
  std::optional<bool> has_mps;
};

/// Opens no context on the device, since that would be one more process on it.
Machine machine_of(const Target& target);

/// The compute queues of all processes on an AMD GPU.
int queues_of(const Arrangement& arrangement, const Machine& machine);
/// Why the driver would find an AMD GPU's runlist oversubscribed; empty for any other device.
std::vector<Reason> oversubscription_of(const Arrangement& arrangement, const Machine& machine);

struct Sweep {
  std::vector<Layout> layouts;
  /// The one to explain. Every remedy that is tried has as many clients.
  Layout focus;
  bool tries_priorities = true;
  bool tries_partitions = true;
};

/// Every pairing of the counts, with the largest as the focus. With no counts: 1, 2, 4 and 8 of each, up to 8
/// clients, and 4 processes as the focus.
Sweep sweep_of(const std::vector<int>& processes, const std::vector<int>& streams);

/// One client alone comes first, then the layouts, then the remedies for the focus.
std::vector<Arrangement> scaling_arrangements(const Sweep& sweep, const Machine& machine);
/// For two clients, of which the first is small and the second large. None if the sweep has no variations.
std::vector<Arrangement> neighbour_arrangements(const Sweep& sweep);

/// Of each client. As `neighbours`, the first gets a small partition and the second the rest.
std::vector<Placement> placements_of(const Arrangement& arrangement, const Machine& machine, bool neighbours);

}  // namespace tw::queues::bench
