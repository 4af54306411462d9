// Expressions over loop counters, which can be evaluated for whole ranges of those counters at once:
//
//   64*k0 + thread < 1000   is true    for k0 in [0, 13] and thread in [0, 63]
//                           undecided  for k0 in [8, 15]
//
// Where each counter has one value, a formula does what the simulator does. Elsewhere it gives a range that
// holds every value, and may be too wide.
#pragma once

#include "ir/simplify.h"
#include "ir/value.h"

namespace tw::census {

using Formula = int32_t;

/// A range for each counter. In a *point*, each range is one value.
using Box = std::vector<Interval>;
constexpr size_t kMostCounters = 64;

/// How far a formula's values are those of a real call. Later ones are worse.
enum class Trust : uint8_t {
  Exact,
  Carried,  // it uses a variable that the thread may have changed since, such as a ring's slot
  Data,     // it reads an argument
  Unknown,  // it uses what the kernel computes from data; at a point, a hash stands in for that
};

class Formulas {
 public:
  Formula constant(int64_t value);
  Formula counter(size_t number);
  /// The Cast, Call, Select or operator of `expr`, on these operands.
  Formula operation(const Expr& expr, const std::vector<Formula>& operands);
  /// On Index values.
  Formula arithmetic(Op op, Formula a, Formula b);
  /// The element of a dense array at `index`, or the nearest one. `fetch` is called when one is first needed.
  Formula element(Type type, std::function<const void*()> fetch, int64_t elements, Formula index);
  Formula unknown(const std::vector<Formula>& operands);
  Formula carried(Formula value);

  [[nodiscard]] Trust trust_of(Formula formula) const { return nodes_[formula].trust; }
  [[nodiscard]] bool uses(Formula formula, size_t counter) const {
    return (nodes_[formula].counters >> counter & 1) != 0;
  }

  /// These three keep notes in the object, and so are for one thread at a time.
  [[nodiscard]] Interval range(Formula formula, const Box& box) const;
  [[nodiscard]] int64_t value(Formula formula, const Box& point) const { return range(formula, point).low; }
  /// For a formula that has several values in `box`: the counter whose range does most to make it so.
  [[nodiscard]] size_t loosest_counter(Formula formula, Box box) const;

 private:
  enum class Kind : uint8_t { Constant, Counter, Operation, Element, Unknown, Copy };

  struct Node {
    Kind kind = Kind::Constant;
    std::vector<Formula> operands;
    int64_t number = 0;  // the constant, the counter, or the length of the array
    Op op = Op::Integer;
    Type type = Type::Index;  // of the result
    bool has_ranges = false;  // its operands are ordered as their bits are, and it cannot wrap
    Operation operation = nullptr;
    std::function<const void*()> fetch;
    mutable const void* data = nullptr;
    uint64_t counters = 0;
    Trust trust = Trust::Exact;
  };

  Formula add(Node node);
  Interval remembered(Formula formula, const Box& box) const;
  [[nodiscard]] Interval compute(const Node& node, const Box& box) const;

  std::vector<Node> nodes_;
  /// Named values share their formulas, which would otherwise be evaluated exponentially often.
  mutable std::vector<std::pair<uint64_t, Interval>> results_;
  mutable uint64_t evaluation_ = 0;
};

}  // namespace tw::census
