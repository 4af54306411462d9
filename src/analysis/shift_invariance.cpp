#include "analysis/shift_invariance.h"

#include "analysis/masks.h"
#include "analysis/solver.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// The value becomes value*exp(power*t) + offset*t. One of the two is 0.
struct Change {
  int power = 0;
  int offset = 0;

  bool operator==(const Change&) const = default;
};

// Nothing if the value changes in another way.
std::optional<Change> change_of(const Expr& value, const ShiftedArrays& arrays) {
  if (value->op == Op::Load && value->name == arrays.maximum)
    return arrays.has_unit_rate ? std::optional(Change{.offset = -1}) : std::nullopt;
  if (value->op == Op::Load && contains(arrays.sums, value->name)) return Change{.power = 1};
  if (value->op == Op::Select && implies({as_inequalities(arrays.has_keys)}, as_inequalities(value[0])))
    return change_of(value[1], arrays);
  std::vector<Change> operands;
  for (const Expr& operand : value->operands) {
    const auto change = change_of(operand, arrays);
    if (!change) return std::nullopt;
    operands.push_back(*change);
  }
  if (std::ranges::count(operands, Change{}) == std::ssize(operands)) return Change{};
  const Change first = operands.front();
  const Change second = operands.back();
  const auto is_call = [&](Function function) {
    return value->op == Op::Call && value->function == function;
  };
  const bool divides = value->op == Op::Div || is_call(Function::QuickDivide);
  if ((divides || value->op == Op::Mul) && first.offset == 0 && second.offset == 0)
    return Change{.power = first.power + (divides ? -second.power : second.power)};
  if ((value->op == Op::Add || value->op == Op::Sub) && first.power == second.power)
    return Change{first.power, first.offset + (value->op == Op::Sub ? -second.offset : second.offset)};
  if (value->op == Op::Neg) return Change{first.power, -first.offset};
  if (is_call(Function::Log) && first.offset == 0) return Change{.offset = first.power};
  return std::nullopt;
}

}  // namespace

bool ignores_shift(const Statement& statement, const ShiftedArrays& arrays) {
  return std::ranges::all_of(expressions_of(statement),
                             [&](const Expr& expr) { return change_of(expr, arrays) == Change{}; });
}

}  // namespace tw
