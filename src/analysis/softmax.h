// Recognises a maximum, and the sums whose terms it keeps from overflowing:
//
//   top = max(j, f(j))
//   total = sum(j, exp(c*(f(j) - top)))
//   u[e] = sum(j, exp(c*(f(j) - top))*g(j,e))
//
// The score f is compared as a closed form and otherwise never looked into, so any mask or change of it will
// do, however its temporaries and loops are named or repeated. The loops around the maximum make a *row*, and
// the values of j are *keys*.
#pragma once

#include <variant>

#include "analysis/closed_form.h"
#include "analysis/fraction.h"
#include "analysis/masks.h"

namespace tw {

/// All expressions here are closed forms over the row's loops, `Softmax::key` and the axes.
struct WeightedSum {
  std::string statement;
  /// The loops inside the row that select its element. They last until the tree changes.
  Nest axes;
  /// Where the kernel has a term, and so evaluates the other factors.
  std::vector<Expr> conditions;
  /// The factors beside the exponential.
  Fraction others;
};

struct Softmax {
  size_t depth = 0;  // of the row's body
  Expr key;
  Expr begin;
  Expr end;
  /// Under which the row has a maximum at all.
  std::vector<Expr> conditions;
  /// The conditions include the range of keys.
  Masked score;
  /// c, for an exponential to the base e.
  Expr rate;
  /// The statements that compute this maximum.
  std::vector<std::string> maxima;
  std::vector<WeightedSum> sums;
};

/// Two sentences for a person.
struct Mismatch {
  std::string reason;
  std::string remedy;
  /// If not empty, the sum that has to be factored first.
  std::string unfactored;
};

/// The sums are those that follow the maximum in the same row. There is at least one.
std::variant<Softmax, Mismatch> find_softmax(const Program& program, const Site& maximum);

/// exp(c*difference), exp2(..) or exp2_flushed(..), taken apart.
struct Exponential {
  Expr difference;  // a Sub
  Expr rate;        // c, for the base e
};

/// The difference is the first factor of the exponent that is `wanted`.
std::optional<Exponential> as_exponential(const Expr& value, const std::function<bool(const Expr&)>& wanted);

/// The factor that turns a difference into the argument of exp2. A literal, if `rate` is made of them.
Expr binary_rate(const Expr& rate);

}  // namespace tw
