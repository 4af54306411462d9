// A rewrite that lets steps see a reduction for what it is. It changes no result.
#pragma once

#include "frontend/locals.h"

namespace tw::frontend {

/// Lets a reduction that is a whole right side write its target directly, where that is safe by the rules of
/// ir/program.h: `c_sum = sum(k, ...)` and `c[i,j] = c_sum` become `c[i,j] = sum(k, ...)`.
void write_reductions_directly(const Kernel& kernel, std::vector<Task>& tasks, Homes& homes);

}  // namespace tw::frontend
