#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {

int64_t evaluate(const Expr& expr, const std::map<std::string, int64_t>& values) {
  const auto operand = [&](size_t number) { return evaluate(expr[number], values); };
  switch (expr->op) {
    case Op::Integer: return expr->integer;
    case Op::Var: {
      const auto found = values.find(expr->name);
      if (found == values.end()) bug("no value for " + expr->name);
      return found->second;
    }
    case Op::Neg: return evaluate(integer(0) - expr[0], values);
    case Op::Not: return static_cast<int64_t>(operand(0) == 0);
    case Op::And: return operand(0) != 0 ? operand(1) : 0;
    case Op::Or: return operand(0) != 0 ? 1 : operand(1);
    case Op::Select: return operand(operand(0) != 0 ? 1 : 2);
    default: break;
  }
  if (expr->operands.size() != 2) bug("cannot evaluate " + to_string(expr));
  const int64_t a = operand(0);
  const int64_t b = operand(1);
  int64_t result = 0;
  const auto checked = [&](bool overflows) {
    if (overflows || result < -Interval::kUnbounded)
      fail("{} overflows 64 bits at these sizes", to_string(expr));
    return result;
  };
  switch (expr->op) {
    case Op::Add: return checked(__builtin_add_overflow(a, b, &result));
    case Op::Sub: return checked(__builtin_sub_overflow(a, b, &result));
    case Op::Mul: return checked(__builtin_mul_overflow(a, b, &result));
    case Op::FloorDiv:
    case Op::Quotient: return b == 0 ? 0 : floor_div(a, b);
    case Op::Mod:
    case Op::Remainder: return b == 0 ? 0 : floor_mod(a, b);
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Less: return static_cast<int64_t>(a < b);
    case Op::LessEqual: return static_cast<int64_t>(a <= b);
    case Op::Equal: return static_cast<int64_t>(a == b);
    case Op::NotEqual: return static_cast<int64_t>(a != b);
    default: bug("cannot evaluate " + to_string(expr));
  }
}

}  // namespace tw
