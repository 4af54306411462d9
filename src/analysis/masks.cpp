#include "analysis/masks.h"

#include <array>
#include <cmath>

#include "analysis/fraction.h"
#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw {
namespace {

bool is_zero(const Expr& value) {
  return constant_value(value) == 0.0;
}

// `peel` is applied to the branch that is left.
std::optional<Masked> without_branch(const Expr& choice, bool (*is_masked)(const Expr&),
                                     Masked (*peel)(const Expr&)) {
  if (choice->op != Op::Select || is_masked(choice[1]) == is_masked(choice[2])) return std::nullopt;
  const bool keeps_first = is_masked(choice[2]);
  Masked inner = peel(choice[keeps_first ? 1 : 2]);
  inner.conditions =
      concat(conjuncts(keeps_first ? choice[0] : simplify(negation(choice[0]))), inner.conditions);
  return inner;
}

Expr as_index(const Expr& number) {
  if (number->type == Type::Index) return number;
  if (number->op == Op::Integer) return integer(number->integer);
  const bool is_wide = number->type == Type::I32 || number->type == Type::I64;
  if (is_wide && number->op == Op::Cast && is_integer(number[0]->type) && bytes_of(number[0]->type) < 8)
    return as_index(number[0]);
  const bool is_linear = contains(std::array{Op::Neg, Op::Add, Op::Sub, Op::Min, Op::Max}, number->op) ||
                         (number->op == Op::Cast && number[0]->type == Type::Index) ||
                         (number->op == Op::Mul && (as_integer(number[0]) || as_integer(number[1]))) ||
                         (number->op == Op::FloorDiv && as_integer(number[1])) ||
                         (number->op == Op::Call && number->function == Function::Abs);
  if (!is_wide || !is_linear) return cast(Type::Index, number);
  if (number->op == Op::Cast) return number[0];
  ExprNode node = *number;
  node.type = Type::Index;
  for (Expr& operand : node.operands) operand = as_index(operand);
  return Expr(std::move(node));
}

// 0 <= slack, with one inequality for each operand of a minimum, maximum or magnitude.
Expr nonnegative(const Expr& slack) {
  const LinearForm form = linear_form(simplify(slack));
  for (const auto& [atom, coefficient] : form.terms) {
    const bool is_magnitude = atom->op == Op::Call && atom->function == Function::Abs;
    if (atom->op != Op::Min && atom->op != Op::Max && !is_magnitude) continue;
    const Expr rest = form.expr() - atom * coefficient;
    const Expr other = is_magnitude ? unary(Op::Neg, atom[0]) : atom[1];
    return binary((atom->op == Op::Min) == (coefficient > 0) ? Op::And : Op::Or,
                  nonnegative(rest + atom[0] * coefficient), nonnegative(rest + other * coefficient));
  }
  return less_equal(integer(0), form.expr());
}

Expr inequalities_of(const Expr& condition, bool truth) {
  const Op op = condition->op;
  if (op == Op::Not) return inequalities_of(condition[0], !truth);
  if (op == Op::And || op == Op::Or) {
    return binary((op == Op::And) == truth ? Op::And : Op::Or, inequalities_of(condition[0], truth),
                  inequalities_of(condition[1], truth));
  }
  if (!is_comparison(op) || !is_integer(condition[0]->type) || condition[0]->type == Type::U64)
    return truth ? condition : negation(condition);
  const Expr excess = as_index(condition[1]) - as_index(condition[0]);
  const Expr deficit = unary(Op::Neg, excess);
  if (op == Op::Less) return nonnegative(truth ? excess - 1 : deficit);
  if (op == Op::LessEqual) return nonnegative(truth ? excess : deficit - 1);
  return (op == Op::Equal) == truth ? conjunction({nonnegative(excess), nonnegative(deficit)})
                                    : disjunction({nonnegative(excess - 1), nonnegative(deficit - 1)});
}

}  // namespace

bool is_minus_infinity(const Expr& value) {
  return constant_value(value) == -INFINITY;
}

Masked without_infinities(const Expr& score) {
  if (auto masked = without_branch(score, is_minus_infinity, without_infinities)) return *masked;
  const Op op = score->op;
  const auto passes_on = [&](size_t operand) {
    if (op == Op::Add || op == Op::Sub) return op == Op::Add || operand == 0;
    if (op == Op::Mul) return is_positive(score[1 - operand], {});
    if (op == Op::Div) return operand == 0 && is_positive(binary(op, real(1, score->type), score[1]), {});
    return op == Op::Cast && is_float(score[0]->type);
  };
  if (!is_float(score->type)) return {{}, score};
  Masked masked;
  ExprNode node = *score;
  for (size_t operand = 0; operand < node.operands.size(); ++operand) {
    if (!passes_on(operand)) continue;
    Masked part = without_infinities(score[operand]);
    append(masked.conditions, std::move(part.conditions));
    node.operands[operand] = part.value;
  }
  masked.value = op == Op::Add && is_zero(node.operands[1]) ? node.operands[0] : Expr(std::move(node));
  return masked;
}

Masked without_zeros(const Expr& term) {
  if (auto masked = without_branch(term, is_zero, without_zeros)) return *masked;
  if (term->op != Op::Mul && term->op != Op::Div) return {{}, term};
  const Masked first = without_zeros(term[0]);
  const Masked second = term->op == Op::Mul ? without_zeros(term[1]) : Masked{{}, term[1]};
  return {concat(first.conditions, second.conditions), binary(term->op, first.value, second.value)};
}

Expr as_inequalities(const Expr& condition) {
  return simplify(inequalities_of(condition, true));
}

}  // namespace tw
