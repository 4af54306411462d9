// The least time in which a machine can do a kernel's work. What seems faster has not done it.
//
// The bound has to hold for every honest kernel, so it is generous: the measured peaks count half as much
// again, arrays may all sit in the caches, and tensor cores may be many times as fast as the other units.
#pragma once

#include "analysis/counts.h"
#include "measure/peaks.h"

namespace tw::tune {

/// How much better than measured the machine may be.
constexpr double kRooflineMargin = 1.5;

/// In seconds. A count that is only an estimate sets no bound.
double least_seconds(const Counts& counts, const Peaks& peaks, bool may_use_tensor_cores);

}  // namespace tw::tune
