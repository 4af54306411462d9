// From the measurements to a cause and a remedy. A cause is named only on its evidence, and a remedy only if
// it was measured to help.
#pragma once

#include "queues/bench/bench.h"

namespace tw::queues::bench {

enum class Cause : uint8_t {
  None,              // the clients scale
  Capacity,          // the device has no more to give, however they are arranged
  TimeSlicing,       // processes take turns on the whole device
  Oversubscription,  // AMD: more queues or processes than it holds at once
  SharedRings,       // streams of one process wait for one another
  Host,              // the device waits for the host
  Unexplained
};

/// "none", "capacity", "time_slicing", "oversubscription", "shared_rings", "host" or "unexplained".
std::string_view name_of(Cause cause);

struct Diagnosis {
  Cause cause = Cause::Unexplained;
  std::string explanation;
  /// The measurement that did best with as many clients, if it is clearly better than the focus.
  const Measurement* best = nullptr;
  std::string remedy;
};

/// Of the focus. Nothing if that is one client, or could not be measured. It points into `scaling`.
std::optional<Diagnosis> diagnose(const Scaling& scaling, const BenchReport& report);

struct Protection {
  const Measurement* best = nullptr;
  std::string remedy;
};

/// What gave the small client the lowest p99 beside the large one. It points into `report`.
std::optional<Protection> best_protection(const BenchReport& report);

}  // namespace tw::queues::bench
