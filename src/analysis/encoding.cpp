#include "analysis/encoding.h"

#include <utility>

namespace tw {

Encoding::Encoding(const std::vector<Expr>& conditions) {
  for (const Expr& condition : conditions) require(formula_, condition, true);
}

Row Encoding::unknown_for(const Expr& expr) {
  const auto [entry, is_new] = numbers_.try_emplace(expr, unknowns_.size());
  if (is_new) unknowns_.push_back({.meaning = expr});
  return {.terms = {{entry->second, 1}}};
}

Row Encoding::row_of(const Expr& index) {
  switch (index->op) {
    case Op::Integer: return {.constant = index->integer};
    case Op::Neg: return row_of(index[0]).times(-1);
    case Op::Add:
    case Op::Sub: {
      const Row left = row_of(index[0]);
      return left.plus(row_of(index[1]), index->op == Op::Add ? 1 : -1);
    }
    case Op::Mul: {
      const Row left = row_of(index[0]);
      const Row right = row_of(index[1]);
      if (left.terms.empty()) return right.times(left.constant);
      return right.terms.empty() ? left.times(right.constant) : unknown_for(index);
    }
    case Op::FloorDiv:
    case Op::Quotient:
    case Op::Mod:
    case Op::Remainder: return row_of_division(index);
    case Op::Call:
      if (index->function == Function::Abs) return unknown_for(maximum(index[0], index[0] * -1));
      return unknown_for(index);
    default: return unknown_for(index);
  }
}

// A quotient and a remainder of the same operands share one unknown, whose divisor is a positive literal.
Row Encoding::row_of_division(const Expr& division) {
  const Row divisor_row = row_of(division[1]);
  if (!divisor_row.terms.empty()) return unknown_for(division);
  const int64_t divisor = divisor_row.constant;
  if (divisor == 0) return {};
  const Expr dividend = divisor > 0 ? division[0] : unary(Op::Neg, division[0]);
  Row quotient = unknown_for(binary(Op::FloorDiv, dividend, integer(std::abs(divisor))));
  if (division->op == Op::FloorDiv || division->op == Op::Quotient) return quotient;
  return row_of(division[0]).plus(quotient, -divisor);
}

void Encoding::require(Formula& into, const Expr& condition, bool truth) {
  const Op op = condition->op;
  if (op == Op::Integer) {
    if ((condition->integer != 0) != truth) require_nonnegative(into, {.constant = -1});
  } else if (op == Op::Not) {
    require(into, condition[0], !truth);
  } else if (op == (truth ? Op::And : Op::Or)) {
    require(into, condition[0], truth);
    require(into, condition[1], truth);
  } else if (op == Op::And || op == Op::Or || op == Op::Select) {
    require_either(into, condition, truth);
  } else if (op == Op::Cast && condition[0]->type == Type::Index) {
    require(into, equal(condition[0], integer(0)), !truth);
  } else if (is_comparison(op) && condition[0]->type == Type::Index) {
    require_comparison(into, condition, truth);
  } else {
    const Row flag = unknown_for(condition);  // true if positive
    into.system.inequalities.push_back(truth ? flag.plus(-1) : flag.times(-1));
  }
}

void Encoding::require_either(Formula& into, const Expr& condition, bool truth) {
  Formula::Choice choice(2);
  for (size_t i = 0; i < 2; ++i) {
    if (condition->op == Op::Select) require(choice[i], condition[0], i == 0);
    require(choice[i], condition[condition->op == Op::Select ? i + 1 : i], truth);
  }
  into.choices.push_back(std::move(choice));
}

void Encoding::require_comparison(Formula& into, const Expr& comparison, bool truth) {
  const Row left = row_of(comparison[0]);
  Row excess = row_of(comparison[1]).plus(left, -1);
  const Op op = comparison->op;
  if (op == Op::Less || op == Op::LessEqual) {
    const Row slack = excess.plus(op == Op::Less ? -1 : 0);
    require_nonnegative(into, truth ? slack : slack.times(-1).plus(-1));
  } else if ((op == Op::Equal) == truth) {
    for (const Row::Term& term : excess.terms) {
      tie(term.unknown, Below);
      tie(term.unknown, Above);
    }
    into.system.equalities.push_back(std::move(excess));
  } else {
    Formula::Choice choice(2);
    require_nonnegative(choice[0], excess.plus(-1));
    require_nonnegative(choice[1], excess.times(-1).plus(-1));
    into.choices.push_back(std::move(choice));
  }
}

void Encoding::require_nonnegative(Formula& into, Row row) {
  for (const Row::Term& term : row.terms) tie(term.unknown, term.coefficient > 0 ? Above : Below);
  into.system.inequalities.push_back(std::move(row));
}

// A tie can always be met, so it goes into the outermost formula, wherever the unknown was used.
void Encoding::tie(size_t unknown, Side side) {
  if (std::exchange(unknowns_[unknown].tied.at(side), true)) return;
  const Expr meaning = unknowns_[unknown].meaning;
  const Row self{.terms = {{unknown, 1}}};
  const auto bound_by = [&](Formula& into, const Expr& value) {
    require_nonnegative(into, row_of(value).plus(self, -1).times(side == Above ? 1 : -1));
  };
  const Op op = meaning->op;
  if (op == Op::FloorDiv && meaning[1]->op == Op::Integer) {
    const int64_t divisor = meaning[1]->integer;
    const Row remainder = row_of(meaning[0]).plus(self, -divisor);
    require_nonnegative(formula_, side == Above ? remainder : remainder.times(-1).plus(divisor - 1));
  } else if (op == (side == Above ? Op::Min : Op::Max)) {
    bound_by(formula_, meaning[0]);
    bound_by(formula_, meaning[1]);
  } else if (op == Op::Min || op == Op::Max || op == Op::Select) {
    Formula::Choice choice(2);
    for (size_t i = 0; i < 2; ++i) {
      if (op == Op::Select) require(choice[i], meaning[0], i == 0);
      bound_by(choice[i], meaning[op == Op::Select ? i + 1 : i]);
    }
    formula_.choices.push_back(std::move(choice));
  }
}

}  // namespace tw
