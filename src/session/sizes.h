// Solves a kernel's sizes from the shapes of the arrays at hand.
#pragma once

#include "session/call.h"

namespace tw {

/// Adds to `given` the sizes that the arrays' shapes settle, and checks that all are known, that every array
/// has the shape that they imply, and that the assumptions hold. The arrays have the right ranks.
SizeValues solve_sizes(const Signature& signature, const std::map<std::string, ArrayView>& arrays,
                       SizeValues given);

Shape shape_at(const std::vector<Expr>& formulas, const SizeValues& sizes);

/// "[n + 2, m]".
std::string describe_shape(const std::vector<Expr>& formulas);

}  // namespace tw
