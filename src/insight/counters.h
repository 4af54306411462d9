// The figures of a profile, as formulas over Nsight Compute's metrics.
#pragma once

#include "insight/profile.h"
#include "insight/statistics.h"

namespace tw::insight {

std::vector<std::string> metrics_needed();

/// Leaves out those whose metrics are missing, and ratios of things that never happened.
std::vector<Counter> counters_of(const std::map<std::string, double>& metrics,
                                 const KernelStatistics& predicted);

}  // namespace tw::insight
