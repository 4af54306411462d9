// Masks: conditions under which a value is the identity of the reduction that takes it.
//
//   (x if j <= i else -inf)/2 + (0 if seen[j] else -inf)      is x/2 where j <= i and seen[j], else -inf
#pragma once

#include "ir/expr.h"

namespace tw {

struct Masked {
  std::vector<Expr> conditions;  // in an order in which they can be tested
  Expr value;                    // where they all hold
};

bool is_minus_infinity(const Expr& value);

/// Where a condition fails, `score` is -inf, or NaN.
Masked without_infinities(const Expr& score);

/// Where a condition fails, one of the factors of `term` is 0.
Masked without_zeros(const Expr& term);

/// The same condition in the terms that the solver and loop bounds understand: `and` and `or` over Index
/// inequalities, as far as that goes. Sums of i32 or i64 data and indices are taken not to overflow.
///
///   abs(i - j) < w     is   i < j + w and j < i + w
///   i32(j) < n[b]      is   j < index(n[b])
Expr as_inequalities(const Expr& condition);

}  // namespace tw
