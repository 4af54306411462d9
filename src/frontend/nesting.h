// Puts tasks in order, and decides which of them share a loop.
//
// Tasks whose loops start with the same inames share those loops. An iname becomes several loops in a row
// only where a task needs something finished: a reduction over it, a statement outside it that in turn waits
// for the loop, or an element of a temporary that a later iteration writes.
//
//   <> top[i] = max(j, x[i,j])                for i
//   y[i,j] = x[i,j] - top[i]                    for j: top[i] = max(j, x[i,j])
//                                               for j: y[i,j] = x[i,j] - top[i]
#pragma once

#include "frontend/tasks.h"

namespace tw::frontend {

/// The tasks in the order of the tree, each with its `loop_ids`.
std::vector<Task> arrange_in_loops(const Kernel& kernel, std::vector<Task> tasks);

}  // namespace tw::frontend
