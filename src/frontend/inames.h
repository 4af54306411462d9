// Which loops each instruction is in, and how they nest.
//
// An instruction is in the loops that it lists or mentions, and in those that their domains nest inside. One
// that lists none also joins the loops in which a variable that it reads is rewritten at every iteration:
//
//   <> t = x[i]
//   y = 2*t          is in the loop i, too
//
// `for` blocks are outermost, as written. Then a loop goes outside one that holds only some of its
// statements, so that they can all share it. The order of the domains settles the rest.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

/// Fills each instruction's `loops` and `bounds`, and each domain's `outer_inames`.
void infer_inames(Kernel& kernel);

/// `inames` in the given order, except that each comes after those that its domain nests inside.
std::vector<std::string> with_outer_inames_first(const Kernel& kernel,
                                                 const std::vector<std::string>& inames);

}  // namespace tw::frontend
