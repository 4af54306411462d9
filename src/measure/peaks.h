// The machine's ceilings, measured in a fraction of a second by small modules that go through our own
// printers and runtime.
#pragma once

#include "measure/stopwatch.h"

namespace tw {

struct Peaks {
  /// Of independent chains of multiply-adds on every thread. Matrix units are not used.
  double flops = 0;
  /// Read plus written, of a copy that is too large for the caches.
  double bytes_per_second = 0;
};

/// `type` is f32 or f64.
Peaks measure_peaks(const Target& target, Type type, Stopwatch& stopwatch);

}  // namespace tw
