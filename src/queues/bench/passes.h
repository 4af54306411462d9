// Runs a crew, and turns what its clients saw into a Measurement.
#pragma once

#include "queues/bench/bench.h"
#include "queues/bench/crew.h"

namespace tw::queues::bench {

/// Relates the device's clock to the host's. Its rate is measured, and gets better as time passes.
class DeviceClock {
 public:
  explicit DeviceClock(Crew& crew) : first_(crew.read_clock()), last_(first_) {}

  void update(Crew& crew) { last_ = crew.read_clock(); }
  /// Whether it has moved since the start. Some devices have no clock that a kernel can read.
  [[nodiscard]] bool runs() const { return last_.ticks > first_.ticks; }
  [[nodiscard]] double ticks_per_second() const;
  [[nodiscard]] int64_t ticks_at(double host_time) const;

 private:
  ClockReading first_;
  ClockReading last_;
};

/// What each client of a crew runs.
struct Load {
  std::vector<Workload> workloads;
  std::vector<int> process_of;
  double seconds = 0;  // of the plain pass; it is longer if the requests are
};

/// Sets the service.
void time_pass(Crew& crew, const Load& load, Measurement& measurement);
/// Sets the overlap and the timeline.
void trace_pass(Crew& crew, const Load& load, DeviceClock& clock, Measurement& measurement);

}  // namespace tw::queues::bench
