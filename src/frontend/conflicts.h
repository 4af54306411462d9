// Two checks that the loop tree has the one meaning that the text has.
#pragma once

#include "frontend/order.h"
#include "frontend/tasks.h"

namespace tw::frontend {

/// Refuses two statements that may touch one element, one of them writing it, if neither depends on the
/// other.
void refuse_unordered_conflicts(const Kernel& kernel, const Order& order, const std::vector<Task>& tasks);

/// Statements that share an iname take turns, iteration by iteration. Where arranged tasks have ended up in
/// different loops of one iname, this proves that no access can tell, or refuses the kernel.
void refuse_unsafe_splits(const Kernel& kernel, const std::vector<Task>& tasks);

}  // namespace tw::frontend
