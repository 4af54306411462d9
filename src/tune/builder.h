// The first half of a trial, which needs no quiet machine: plan, prove, lower, prune and compile. The code is
// left in the cache, where the examiner finds it.
#pragma once

#include "tune/messages.h"

namespace tw::tune {

/// Throws an Error if a step is refused, or changes how the kernel is called.
Variant variant_of(const Program& program, const Target& target, const std::string& schedule);

/// The outcome is Right if the candidate is worth running. `program` is unscheduled, with fixed sizes.
Result prepare(const Program& program, const Target& target, const Order& order);

}  // namespace tw::tune
