// Infers the shapes that are not declared.
//
// An axis's length is one more than its largest subscript over all accesses, conditions ignored, and has to
// be one formula for all sizes. A 1-D argument with a subscript that is not affine gets a new size as its
// length.
#pragma once

#include "frontend/tasks.h"

namespace tw::frontend {

struct Shapes {
  std::map<std::string, std::vector<Expr>> of_array;  // for every array argument and declared temporary
  std::vector<std::string> new_sizes;
  std::map<std::string, std::vector<Expr>>
      assumptions;  // by array: its new size is enough for its affine subscripts
};

Shapes infer_shapes(const Kernel& kernel, const std::vector<Task>& tasks, const Spaces& spaces,
                    NameSupply& names);

}  // namespace tw::frontend
