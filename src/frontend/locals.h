// Makes each temporary a local of the innermost loop in which none of its values crosses iterations. That
// frees the loop to run in parallel, and the temporary from the axes that only told its iterations apart:
//
//   for i                                   for i
//     for j: p[i,j] = exp(x[i,j])             local p[m]
//     y[i] = sum(j, p[i,j])                   for j: p[j] = exp(x[i,j])
//                                             y[i] = sum(j, p[j])
//
// A read allows this if no earlier iteration writes its element, or if its own iteration has surely done so.
#pragma once

#include "frontend/tasks.h"

namespace tw::frontend {

struct Home {
  size_t depth = 0;  // the number of loops around the temporary; with none, it lives for the whole call
  size_t loop_id = 0;
  std::vector<bool> drops_axis;
};
using Homes = std::map<std::string, Home>;

/// For every temporary of the arranged tasks, those of lifted reductions included.
Homes find_homes(const Kernel& kernel, const std::vector<Task>& tasks);

/// The subscripts, or the lengths, of the axes that remain.
std::vector<Expr> remaining_axes(const std::vector<Expr>& all, const Home& home);

}  // namespace tw::frontend
