// Which loops inside a row a group of threads should share: one in each long pass over it, and the one along
// which memory is dense if there is a choice.
#pragma once

#include "recipes/loops.h"

namespace tw {

struct RowLoops {
  std::vector<Path> loops;
  int strided = 0;     // accesses that neighbouring threads would not make side by side
  int64_t length = 0;  // of the longest
  /// Whether a loop around one of them does more than number its iterations.
  bool is_nested = false;
};

/// Nothing if one of the `passes` is long and has no such loop, so that all threads but one would idle.
std::optional<RowLoops> find_row_loops(const Scheduler& scheduler, const std::vector<Path>& passes);

/// Makes one loop of a short one and those directly around it, inside a row at `depth`, where that is legal.
void lengthen_row_loops(Scheduler& scheduler, const RowLoops& found, size_t depth);

}  // namespace tw
