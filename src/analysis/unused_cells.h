// Whether anything depends on the cells at the end of a tile.
//
//   x[i1,j1] = ..;  p[i1,j1] = exp(x[i1,j1]);  y[i,j] = p[i1,j1] where i < n
//
// Here the rows with n <= i are unused.
//
// The cells are followed from tile to tile, until a guard keeps a statement from reading them or a mask
// overwrites them.
#pragma once

#include "ir/tree.h"

namespace tw {

/// Whether the statement may write anything where the inequality `guard` fails, and no result would change.
bool is_unused_unless(const Program& program, const Site& writer, const Expr& guard);

}  // namespace tw
