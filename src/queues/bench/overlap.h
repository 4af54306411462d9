// What the clients' heartbeats say of how they shared the device.
#pragma once

#include "queues/bench/heartbeat.h"

namespace tw::queues::bench {

struct Overlap {
  double busy = 0;  // the share of the time in which some client executed
  /// Means over that time. 1 is taking turns, and the number of clients or processes is full overlap.
  double clients_at_once = 0;
  double processes_at_once = 0;
  /// Where processes take turns, the medians of a turn and of the pause before another's, in seconds.
  std::optional<double> turn;
  std::optional<double> handover;

  /// Where kernels of several processes hardly ever ran together.
  [[nodiscard]] bool takes_turns() const { return turn.has_value(); }
};

/// `runs` has each client's, and `process_of` its process, in ascending order. Looks at the cells of
/// `window`. Nothing if no client left a beat there.
std::optional<Overlap> overlap_of(const std::vector<std::vector<Run>>& runs,
                                  const std::vector<int>& process_of, const Run& window, double cell_seconds);

}  // namespace tw::queues::bench
