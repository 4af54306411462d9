// Guards become loop bounds.
//
//   for i1 in 0..24                          for i1 in 0..min(24, (m - 144*i0 + 5) // 6)
//     for i2 in 0..6 @unroll         to        for i2 in 0..6 @unroll
//       S where 144*i0 + 6*i1 + i2 < m           S where 144*i0 + 6*i1 + i2 < m
//
// A loop skips the iterations in which a guard that all its statements have cannot hold. A guard that names
// no inner loop is then gone. Loops that are unrolled whole, vectorized or bound keep their constant length.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

/// Clips the loops that are `allowed`, given the loops around them.
void clip(Program& program, const std::function<bool(const Loop&, const Nest&)>& allowed);

/// Narrows the loop to where `slack` >= 0. False, with no change, if that is no bound on its variable.
bool narrow(Loop& loop, const LinearForm& slack, const Ranges& ranges);

/// The most that a condition's slack can be over `inner`. Empty if it is no affine inequality.
std::optional<LinearForm> best_slack(const Expr& condition, const Nest& inner);

}  // namespace tw::lowering
