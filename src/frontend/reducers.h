// Two rewrites that let steps see a reduction for what it is. Neither changes a result.
#pragma once

#include "frontend/locals.h"

namespace tw::frontend {

/// Lets a reduction that is a whole right side write its target directly, where that is safe by the rules of
/// ir/program.h: `c_sum = sum(k, ...)` and `c[i,j] = c_sum` become `c[i,j] = sum(k, ...)`.
void write_reductions_directly(const Kernel& kernel, std::vector<Task>& tasks, Homes& homes);

/// Turns `x[s] = x[s] + e` into the update `x[s] += e`, and likewise with `-`, `*`, `maximum` and `minimum`.
void recognise_update(Statement& statement);

}  // namespace tw::frontend
