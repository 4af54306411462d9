// A value of data as what it multiplies and what it divides by.
//
//   -a[i]*(b[k] / sqrt(n))*2      has the factors -1, a[i], b[k] and 2, and the divisor sqrt(n)
#pragma once

#include "ir/expr.h"

namespace tw {

struct Fraction {
  Type type = Type::F32;
  std::vector<Expr> factors;
  std::vector<Expr> divisors;

  [[nodiscard]] bool empty() const { return factors.empty() && divisors.empty(); }
  /// The factors from left to right, then one division for each divisor. 1 if it is empty.
  [[nodiscard]] Expr expr() const;
  /// Removes the factors and divisors that are `wanted`, and gives them.
  Fraction take(const std::function<bool(const Expr&)>& wanted);
};

Fraction fraction_of(const Expr& value);

/// The value of a float expression of literals alone, worked out in f64.
std::optional<double> constant_value(const Expr& value);

/// Whether a float is above 0, or else NaN, wherever the `facts` about indices hold. 1/sqrt(n) is, for any n.
bool is_positive(const Expr& value, const std::vector<Expr>& facts);

}  // namespace tw
