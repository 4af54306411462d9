// Keeps intermediate results out of memory, before the plain recipes look at the nests. A temporary array
// that is cheap to work out again is inlined. Neighbouring loops of equal bounds that share an array become
// one, unless that costs them their independence.
#pragma once

#include "recipes/loops.h"

namespace tw {

/// Leaves alone the nests that hold a statement which `is_scheduled`.
void fuse_nests(Scheduler& scheduler, const std::function<bool(const std::string&)>& is_scheduled);

/// Inlines the temporary arrays that belong to a loop, whatever their values cost.
void inline_local_arrays(Scheduler& scheduler, const Path& owner);

}  // namespace tw
