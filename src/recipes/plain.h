// The recipe for everything else: share out the outermost independent loops, and on a CPU, vectorize where
// the accesses are dense.
#pragma once

#include "recipes/scheduler.h"

namespace tw {

/// Schedules the outermost nest around `statement`, and says what it did.
std::string schedule_plainly(Scheduler& scheduler, const std::string& statement);

}  // namespace tw
