#include "analysis/fraction.h"

#include <array>
#include <cmath>

#include "analysis/solver.h"
#include "ir/value.h"
#include "support/algorithm.h"

namespace tw {
namespace {

void collect(const Expr& value, Fraction& into) {
  if (value->op == Op::Mul) {
    collect(value[0], into);
    collect(value[1], into);
  } else if (value->op == Op::Div) {
    collect(value[0], into);
    into.divisors.push_back(value[1]);
  } else if (value->op == Op::Neg && is_float(value->type)) {
    into.factors.push_back(constant(-1, value->type));
    collect(value[0], into);
  } else if (value != constant(1, value->type)) {
    into.factors.push_back(value);
  }
}

bool is_above_zero(const Expr& value, const std::vector<Expr>& facts, bool must_be_finite) {
  if (const auto known = constant_value(value))
    return must_be_finite ? *known > 0 && std::isfinite(*known) : !(*known <= 0);
  if (value->type == Type::Index) return implies(facts, less(integer(0), value));
  if (!is_float(value->type) || is_half(value->type)) return false;
  const auto holds = [&](const Expr& operand) { return is_above_zero(operand, facts, must_be_finite); };
  // The root of any size is positive, 0 or NaN.
  const auto is_root = [&](const Expr& root, Function function) {
    return !must_be_finite && root->op == Op::Call && root->function == function && root[0]->op == Op::Cast &&
           root[0][0]->type == Type::Index;
  };
  switch (value->op) {
    case Op::Cast: return holds(value[0]);
    case Op::Add:
    case Op::Mul: return holds(value[0]) && holds(value[1]);
    case Op::Div:
      return holds(value[0]) && (is_root(value[1], Function::Sqrt) || is_above_zero(value[1], facts, true));
    case Op::Select:
      return is_above_zero(value[1], concat(facts, {value[0]}), must_be_finite) &&
             is_above_zero(value[2], concat(facts, {negation(value[0])}), must_be_finite);
    case Op::Call: {
      const auto power = value->function == Function::Pow ? constant_value(value[1]) : std::nullopt;
      if (is_root(value, Function::Rsqrt) || (is_root(value, Function::Pow) && power == -0.5)) return true;
      return (power || value->function == Function::Sqrt || value->function == Function::Rsqrt) &&
             is_above_zero(value[0], facts, true);
    }
    default: return false;
  }
}

}  // namespace

Expr Fraction::expr() const {
  Expr value;
  for (const Expr& factor : factors) value = value ? value * factor : factor;
  if (!value) value = constant(1, type);
  for (const Expr& divisor : divisors) value = binary(Op::Div, value, divisor);
  return value;
}

Fraction Fraction::take(const std::function<bool(const Expr&)>& wanted) {
  Fraction taken{type};
  std::ranges::copy_if(factors, std::back_inserter(taken.factors), wanted);
  std::ranges::copy_if(divisors, std::back_inserter(taken.divisors), wanted);
  std::erase_if(factors, wanted);
  std::erase_if(divisors, wanted);
  return taken;
}

Fraction fraction_of(const Expr& value) {
  Fraction fraction{value->type};
  collect(value, fraction);
  return fraction;
}

std::optional<double> constant_value(const Expr& value) {
  if (value->op == Op::Real) return value->real;
  if (!is_float(value->type) || value->op == Op::Load || value->operands.empty()) return std::nullopt;
  if (value->op == Op::Cast) {
    return is_half(value->type) ? std::nullopt : constant_value(value[0]);
  }
  ExprNode wide = *value;
  wide.type = Type::F64;
  std::array<Value, 3> operands;
  for (size_t number = 0; number < wide.operands.size(); ++number) {
    const auto known = constant_value(value[number]);
    if (!known) return std::nullopt;
    wide.operands[number] = real(*known, Type::F64);
    operands.at(number) = Value::from_real(*known);
  }
  return operation_of(Expr(std::move(wide)))(operands[0], operands[1], operands[2]).real();
}

bool is_positive(const Expr& value, const std::vector<Expr>& facts) {
  return is_above_zero(value, facts, false);
}

}  // namespace tw
