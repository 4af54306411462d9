// Deals the copies that fill a ring out over the unrolled work of an iteration.
//
//   if more: for r @unroll: copy r            for k @unroll:
//   for k @unroll: work k              to       for r @unroll: if r == k: copy r, or zeros unless more
//                                               work k
//
// A burst of copies fills the queue that reads of shared memory also go through, and the arithmetic starves
// behind it. Zeros stand in for the branch, which would cut the work into pieces that are scheduled one by
// one.
#pragma once

#include "ir/module.h"

namespace tw::lowering {

/// Moves `fills` into `body`. False, with no change, unless they are unrolled nests of plain copies and the
/// body has a long unrolled loop. `facts` hold around it, and new names avoid `taken`.
bool interleave(const Block& fills, Block& body, const std::vector<Expr>& facts,
                const std::set<std::string>& taken);

}  // namespace tw::lowering
