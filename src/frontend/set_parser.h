// Domains, assumptions and shapes, which are written in isl's notation:
//
//   [n] -> {[i,j]: 0 <= i,j < n and (i + 2j) mod 3 = 0 and exists a: i = 4a}
//
// They have no types or reductions, so they go straight to Index expressions. `exists` is projected away.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

/// Refuses what is not affine or is a union.
Domain parse_domain(Tokens& tokens);

/// Any condition on sizes.
Formulas parse_assumption(Tokens& tokens);

/// A list of lengths in square brackets.
Formulas parse_shape(Tokens& tokens);

/// `row_major`, `column_major`, `order[2,0,1]` or `strides[1,lda]`.
bool sees_layout(const Tokens& tokens);
WrittenLayout parse_layout(Tokens& tokens);

}  // namespace tw::frontend
