// Arithmetic in float64 that also tracks how far a right program in the kernel's own types may stray.
//
// Each operation passes on the errors of its operands and adds its own rounding. So the tolerance of a result
// follows what went into it, not its own size: it stays wide where terms cancel, and is 0 where a ReLU
// certainly gives 0. Comparisons too close to call give a doubtful Bool, and both outcomes are then allowed.
//
// Those bounds are the worst case. For a long sum the worst case, n*u*sum(|term|), is so wide that half
// precision would pass, so RunningSum allows what n roundings add up to in practice: a multiple of sqrt(n)*u
// times the size of the partial sums (the model of Higham and Mary's probabilistic rounding error analysis),
// plus the drift that a sum in the kernel's own type really shows, as it does when small terms stop counting.
#pragma once

#include <array>
#include <limits>
#include <span>

#include "ir/value.h"

namespace tw {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

struct Estimate {
  Value value;       // a float is not rounded to its type
  double error = 0;  // absolute; kUnknown if any result may be right
};

/// One operator, cast or function, ready to be applied to estimates.
class Primitive {
 public:
  Primitive() = default;
  explicit Primitive(const Expr& expr);

  Estimate operator()(const Estimate& a, const Estimate& b = {}, const Estimate& c = {}) const;

 private:
  [[nodiscard]] Estimate cast(const Estimate& operand) const;
  [[nodiscard]] double passed_on(const std::array<Estimate, 3>& operands, Value result) const;

  Op op_ = Op::Add;
  Type type_ = Type::F64;
  Type operand_type_ = Type::F64;
  double roundings_ = 0;  // its own error, as so many correctly rounded operations
  bool is_periodic_ = false;
  Operation in_float64_ = nullptr;
};

/// An estimate that allows both.
Estimate either(const Estimate& likely, const Estimate& possible, Type type);

/// The error that tensor cores add to each term of a sum, as shares of the term.
struct TermError {
  double most = 0;
  double deviation = 0;  // about a mean that is the same for all terms
};

/// What else may happen to a sum; error_model.h says when.
struct Liberties {
  TermError terms;
  double roundings = 1;  // how many times the error of plain additions is allowed
  bool truncates = false;
  std::optional<Type> partial_sums;  // a few may be rounded to this type
};

/// A sum of floats whose terms a schedule may add in any order.
class RunningSum {
 public:
  explicit RunningSum(Type type, const Liberties& liberties = {}) : type_(type), liberties_(liberties) {}

  void add(const Estimate& term);
  [[nodiscard]] Estimate total() const;

 private:
  [[nodiscard]] double error_of_liberties(double partial) const;

  Type type_;
  Liberties liberties_;
  long double exact_ = 0;
  double rounded_ = 0;  // in the kernel's own type, in the written order
  double drift_ = 0;    // the most that `rounded_` has been off, as a share of `magnitudes_`
  double magnitudes_ = 0;
  double squares_ = 0;
  double largest_partial_ = 0;
  double term_errors_ = 0;
  int64_t terms_ = 0;
  int64_t signs_ = 0;  // positive terms less negative ones
  // Signs that alternate cancel in the written order, but pile up in the lanes of a vector.
  std::array<double, 16> lanes_{};
};

}  // namespace tw
