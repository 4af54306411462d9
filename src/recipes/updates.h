// A sum may be spelled as an update, `c[i,j] += a[i,k]*b[k,j]`, or as a loop around an accumulator. Recipes
// work on reductions, so these become reductions first.
#pragma once

#include "recipes/scheduler.h"

namespace tw {

void collect_updates(Scheduler& scheduler);

}  // namespace tw
