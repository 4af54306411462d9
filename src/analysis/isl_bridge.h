// Every call to isl. Sets go in and out as constraint matrices, never as text: its parser is slow.
// Each function throws an Error if isl passes its work limit.
#pragma once

#include "analysis/linear_system.h"

namespace tw {

/// A solution, if there is one. Unknowns that the system does not mention are 0.
std::optional<Point> sample_with_isl(const LinearSystem& system, size_t unknown_count);

}  // namespace tw
