// The normal form of Index arithmetic, and a small simplifier built on it.
//
// An Index expression is a sum of constant multiples of atoms. An atom is whatever is not linear: a
// variable, a product, a division, a minimum, a load. Equal sums get equal trees, so `==` compares them:
//
//   4*(i0 + 1) + i1 - 4        becomes   4*i0 + i1
//   (4*i0 + i1) // 4           becomes   i0           if 0 <= i1 < 4
//   4*i0 + i1 < 64             becomes   true         if also 0 <= i0 < 16
//
// Arithmetic of other types is left as written, since rearranging it would change results.
#pragma once

#include <limits>

#include "ir/expr.h"

namespace tw {

struct LinearForm {
  std::map<Expr, int64_t> terms;  // atom to coefficient, never 0
  int64_t offset = 0;

  [[nodiscard]] int64_t coefficient(const std::string& variable) const;
  /// Whether `variable` hides inside an atom, where `coefficient` does not see it.
  [[nodiscard]] bool hides(const std::string& variable) const;
  [[nodiscard]] Expr expr() const;
  void add(const LinearForm& other, int64_t scale = 1);
};

LinearForm linear_form(const Expr& index);

/// Both ends are included.
struct Interval {
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();
  int64_t low = -kUnbounded;
  int64_t high = kUnbounded;
};

/// What is known of variables. The keys are Var nodes, and the numbers of threads, warps and blocks.
using Ranges = std::map<Expr, Interval>;

Interval interval_of(const Expr& index, const Ranges& ranges);

/// An Index comparison comes out with positive coefficients on each side.
Expr simplify(const Expr& expr, const Ranges& ranges = {});

/// For an Index `a < b` or `a <= b`, the form that is >= 0 exactly when it holds.
std::optional<LinearForm> slack_of(const Expr& condition);

/// The value of an Index or Bool expression without loads. Throws an Error if it overflows.
int64_t evaluate(const Expr& expr, const std::map<std::string, int64_t>& values);

}  // namespace tw
