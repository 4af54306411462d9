// Conditions as linear constraints.
//
// Each variable and each subexpression that is not linear becomes an unknown. One that we understand is tied
// to its operands, but only on the side that matters: `x < minimum(a, b)` becomes x < m, m <= a and m <= b.
// The choice "m >= a or m >= b" is added only if some constraint would gain from a smaller m.
#pragma once

#include <array>

#include "analysis/linear_system.h"
#include "ir/expr.h"

namespace tw {

/// Holds where `system` does, and at least one alternative of each choice.
struct Formula {
  using Choice = std::vector<Formula>;

  LinearSystem system;
  std::vector<Choice> choices;
};

class Encoding {
 public:
  explicit Encoding(const std::vector<Expr>& conditions);

  [[nodiscard]] const Formula& formula() const { return formula_; }
  [[nodiscard]] size_t unknown_count() const { return unknowns_.size(); }
  /// The expression that an unknown stands for.
  [[nodiscard]] const Expr& meaning(size_t unknown) const { return unknowns_[unknown].meaning; }

 private:
  /// Which way an unknown is kept from straying from its true value.
  enum Side : uint8_t { Below, Above };

  struct Unknown {
    Expr meaning;
    std::array<bool, 2> tied{};  // by Side
  };

  Row unknown_for(const Expr& expr);
  Row row_of(const Expr& index);
  Row row_of_division(const Expr& division);

  void require(Formula& into, const Expr& condition, bool truth);
  void require_either(Formula& into, const Expr& condition, bool truth);
  void require_comparison(Formula& into, const Expr& comparison, bool truth);
  void require_nonnegative(Formula& into, Row row);
  void tie(size_t unknown, Side side);

  Formula formula_;
  std::vector<Unknown> unknowns_;
  std::map<Expr, size_t> numbers_;
};

}  // namespace tw
