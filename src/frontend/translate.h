// Instructions to tasks. Every conversion becomes explicit, and each reduction is lifted into a task of its
// own:
//
//   y[i] = sum(k, a[i,k]) if i < m else 0        y_sum = sum(k, a[i,k])   where i < m
//                                                y[i] = y_sum if i < m else 0
#pragma once

#include "frontend/order.h"
#include "frontend/tasks.h"

namespace tw::frontend {

/// Each task comes after those that it depends on. `names` gives names to the lifted reductions.
std::vector<Task> translate(const Kernel& kernel, const Order& order, Spaces& spaces, NameSupply& names);

}  // namespace tw::frontend
