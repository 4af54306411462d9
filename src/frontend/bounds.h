// Proves that affine subscripts are in bounds, for all sizes that meet the assumptions, or gives an iteration
// in which one is not. Subscripts and lengths that rest on data or on products of variables are not checked.
#pragma once

#include "frontend/shapes.h"

namespace tw::frontend {

/// False if the proof needs conditions on sizes that `spaces` had dropped. It keeps them from now on, so the
/// tasks have to be made again.
bool prove_in_bounds(const Kernel& kernel, const std::vector<Task>& tasks, const Shapes& shapes,
                     Spaces& spaces);

}  // namespace tw::frontend
