// Where a reduction's initial value goes.
#pragma once

#include "ir/tree.h"

namespace tw {

/// The position of the outermost reduced loop of a reduction.
size_t reduction_depth(const Site& site);

/// What holds where a statement's conditions are evaluated. A reduction's are even if it has no terms, so the
/// bounds of its reduced loops are left out.
std::vector<Expr> bounds_of_cells(const Site& site);

/// The nest that sets a reduction's cells to the identity: its loops from the outermost reduced one inward,
/// without the reduced ones, around an assignment.
Node initialiser_of(const Site& site);

}  // namespace tw
