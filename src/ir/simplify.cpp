#include "ir/simplify.h"

#include <numeric>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

constexpr int64_t kUnbounded = Interval::kUnbounded;

int64_t checked_multiply_add(int64_t a, int64_t b, int64_t addend) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, addend, &result) ||
      result < -kUnbounded) {
    fail("arithmetic on sizes and loop variables overflows 64 bits");
  }
  return result;
}

int64_t saturating_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? kUnbounded : -kUnbounded;
  return std::max(product, -kUnbounded);
}

// A sum that involves an unbounded end, or overflows, is `unknown`.
int64_t add_ends(int64_t a, int64_t b, int64_t unknown) {
  int64_t sum = 0;
  const bool lost =
      std::abs(a) == kUnbounded || std::abs(b) == kUnbounded || __builtin_add_overflow(a, b, &sum);
  return lost ? unknown : std::max(sum, -kUnbounded);
}

Interval multiply(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({saturating_multiply(a.low, b.low), saturating_multiply(a.low, b.high),
                   saturating_multiply(a.high, b.low), saturating_multiply(a.high, b.high)});
  return {low, high};
}

Interval interval_of_form(const LinearForm& form, const Ranges& ranges);

Interval interval_of_atom(const Expr& atom, const Ranges& ranges) {
  if (atom->operands.empty() || atom->op == Op::Load) {
    const auto known = ranges.find(atom);
    return known == ranges.end() ? Interval{} : known->second;
  }
  const auto of = [&](size_t operand) { return interval_of(atom[operand], ranges); };
  switch (atom->op) {
    case Op::Mul: return multiply(of(0), of(1));
    case Op::Min:
    case Op::Max:
    case Op::Select: {
      const size_t first = atom->op == Op::Select ? 1 : 0;
      const Interval a = of(first);
      const Interval b = of(first + 1);
      return {atom->op == Op::Max ? std::max(a.low, b.low) : std::min(a.low, b.low),
              atom->op == Op::Min ? std::min(a.high, b.high) : std::max(a.high, b.high)};
    }
    case Op::FloorDiv:
    case Op::Quotient: {
      const Interval dividend = of(0);
      const Interval divisor = of(1);
      if (divisor.low != divisor.high || divisor.low <= 0) {
        return dividend.low >= 0 && divisor.low >= 0 ? Interval{0, dividend.high} : Interval{};
      }
      const auto divide = [&](int64_t end) {
        return std::abs(end) == kUnbounded ? end : floor_div(end, divisor.low);
      };
      return {divide(dividend.low), divide(dividend.high)};
    }
    case Op::Mod:
    case Op::Remainder: {
      const Interval divisor = of(1);
      if (divisor.low < 0) return {};
      return {0, std::max<int64_t>(add_ends(divisor.high, -1, kUnbounded), 0)};
    }
    default: return {};
  }
}

Interval interval_of_form(const LinearForm& form, const Ranges& ranges) {
  Interval sum{form.offset, form.offset};
  for (const auto& [atom, coefficient] : form.terms) {
    const Interval term = multiply(interval_of_atom(atom, ranges), {coefficient, coefficient});
    sum = {add_ends(sum.low, term.low, -kUnbounded), add_ends(sum.high, term.high, kUnbounded)};
  }
  return sum;
}

int64_t common_factor(const LinearForm& form, int64_t start) {
  for (const auto& [atom, coefficient] : form.terms) start = std::gcd(start, coefficient);
  return start;
}

// Divides each coefficient exactly, and the offset rounding down.
LinearForm divided(LinearForm form, int64_t factor) {
  for (auto& [atom, coefficient] : form.terms) coefficient /= factor;
  form.offset = floor_div(form.offset, factor);
  return form;
}

// (8*x + y) // 64 is 8*x // 64 if 0 <= y < 8.
void drop_low_digits(LinearForm& dividend, int64_t divisor, const Ranges& ranges) {
  for (const auto& [atom, coefficient] : dividend.terms) {
    const int64_t unit = std::gcd(coefficient, divisor);
    LinearForm high;
    LinearForm low{.offset = floor_mod(dividend.offset, unit)};
    high.offset = dividend.offset - low.offset;
    for (const auto& term : dividend.terms) (term.second % unit == 0 ? high : low).terms.insert(term);
    const Interval range = interval_of_form(low, ranges);
    if (low.terms.empty() || range.low < 0 || range.high >= unit) continue;
    dividend = std::move(high);
    return;
  }
}

Expr simplify_division(Op op, const Expr& dividend, int64_t divisor, const Ranges& ranges) {
  LinearForm rest = linear_form(dividend);
  LinearForm quotient;
  for (auto term = rest.terms.begin(); term != rest.terms.end();) {
    const bool divides = term->second % divisor == 0;
    if (divides) quotient.terms[term->first] = term->second / divisor;
    term = divides ? rest.terms.erase(term) : std::next(term);
  }
  quotient.offset = floor_div(rest.offset, divisor);
  rest.offset = floor_mod(rest.offset, divisor);

  const Interval range = interval_of_form(rest, ranges);
  const bool bounded = range.low > -kUnbounded && range.high < kUnbounded;
  if (bounded && floor_div(range.low, divisor) == floor_div(range.high, divisor)) {
    const int64_t whole = floor_div(range.low, divisor);
    quotient.offset = checked_multiply_add(whole, 1, quotient.offset);
    rest.offset = checked_multiply_add(whole, -divisor, rest.offset);
    return (op == Op::FloorDiv ? quotient : rest).expr();
  }
  if (op == Op::Mod) return floor_mod(rest.expr(), divisor);

  drop_low_digits(rest, divisor, ranges);
  const int64_t factor = common_factor(rest, divisor);
  rest = divided(rest, factor);
  divisor /= factor;
  const auto [atom, coefficient] = *rest.terms.begin();
  if (rest.terms.size() == 1 && coefficient == 1 && atom->op == Op::FloorDiv && as_integer(atom[1]) > 0) {
    const int64_t inner = atom[1]->integer;  // (x // a + c) // b is (x + a*c) // (a*b)
    quotient.add(linear_form(simplify_division(op, atom[0] + integer(rest.offset) * inner,
                                               checked_multiply_add(inner, divisor, 0), ranges)));
  } else {
    quotient.add(linear_form(floor_div(rest.expr(), divisor)));
  }
  return quotient.expr();
}

Expr simplify_extreme(const Expr& expr, const Ranges& ranges) {
  const Interval difference = interval_of(expr[0] - expr[1], ranges);
  const bool is_min = expr->op == Op::Min;
  if (difference.high <= 0) return expr[is_min ? 0 : 1];
  if (difference.low >= 0) return expr[is_min ? 1 : 0];
  if (expr[0]->op == expr->op && contains(expr[0]->operands, expr[1])) return expr[0];
  return as_integer(expr[0]) ? binary(expr->op, expr[1], expr[0]) : expr;
}

// Writes `0 OP form` with the negative terms moved to the left.
Expr balanced(Op op, const LinearForm& form) {
  LinearForm left;
  LinearForm right;
  for (const auto& [atom, coefficient] : form.terms) {
    (coefficient < 0 ? left : right).terms[atom] = std::abs(coefficient);
  }
  if (right.terms.empty() || (form.offset > 0 && !left.terms.empty())) {
    right.offset = form.offset;
  } else {
    left.offset = -form.offset;
  }
  return binary(op, left.expr(), right.expr());
}

Expr simplify_inequality(LinearForm slack, const Ranges& ranges) {
  const Interval range = interval_of_form(slack, ranges);
  if (range.low >= 0 || range.high < 0) return boolean(range.low >= 0);
  slack = divided(slack, common_factor(slack, 0));
  const bool has_right_side =
      std::ranges::any_of(slack.terms, [](const auto& term) { return term.second > 0; });
  if ((slack.offset == 0 && has_right_side) || slack.offset == kUnbounded)
    return balanced(Op::LessEqual, slack);
  ++slack.offset;
  return balanced(Op::Less, slack);
}

Expr simplify_equation(const Expr& expr, const Ranges& ranges) {
  const LinearForm difference = linear_form(expr[1] - expr[0]);
  const Interval range = interval_of_form(difference, ranges);
  if (range.low > 0 || range.high < 0) return boolean(expr->op == Op::NotEqual);
  if (range.low == range.high) return boolean(expr->op == Op::Equal);
  return balanced(expr->op, difference);
}

Expr simplify_negation(const Expr& expr, const Ranges& ranges) {
  const Expr& operand = expr[0];
  if (operand->op == Op::Integer) return boolean(operand->integer == 0);
  if (operand->op == Op::Not) return operand[0];
  if (!is_comparison(operand->op) || operand[0]->type != Type::Index) return expr;
  switch (operand->op) {
    case Op::Less: return simplify(less_equal(operand[1], operand[0]), ranges);
    case Op::LessEqual: return simplify(less(operand[1], operand[0]), ranges);
    default: return binary(operand->op == Op::Equal ? Op::NotEqual : Op::Equal, operand[0], operand[1]);
  }
}

Expr simplify_connective(const Expr& expr) {
  const int64_t neutral = expr->op == Op::And ? 1 : 0;
  for (size_t side = 0; side < 2; ++side) {
    if (const auto value = as_integer(expr[side])) return expr[*value == neutral ? 1 - side : side];
  }
  return expr[0] == expr[1] ? expr[0] : expr;
}

Expr simplify_cast(const Expr& expr) {
  const Expr& operand = expr[0];
  if (operand->op == Op::Integer && operand->type == Type::Index) {
    const int64_t value = operand->integer;
    const bool fits_i32 = value == static_cast<int32_t>(value);
    if (fits_i32 && (expr->type == Type::F32 || expr->type == Type::F64)) {
      return real(static_cast<double>(value), expr->type);
    }
    if (expr->type == Type::I64 || (fits_i32 && expr->type == Type::I32)) return integer(value, expr->type);
  }
  return expr;
}

Expr simplify_index(const Expr& expr, const Ranges& ranges) {
  switch (expr->op) {
    case Op::Var:
    case Op::ThreadIndex:
    case Op::WarpIndex:
    case Op::BlockIndex: {
      const Interval range = interval_of_atom(expr, ranges);
      return range.low == range.high ? integer(range.low) : expr;
    }
    case Op::Neg:
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return linear_form(expr).expr();
    case Op::FloorDiv:
    case Op::Mod:
    case Op::Quotient:
    case Op::Remainder: {
      const Op op = expr->op == Op::FloorDiv || expr->op == Op::Quotient ? Op::FloorDiv : Op::Mod;
      if (is_integer(expr[0], 0)) return expr[0];
      if (!(as_integer(expr[1]) > 0)) return expr;
      const Expr simpler = simplify_division(op, expr[0], expr[1]->integer, ranges);
      const bool unchanged = simpler->op == op && simpler->operands == expr->operands;
      return unchanged ? expr : simpler;
    }
    case Op::Min:
    case Op::Max: return simplify_extreme(expr, ranges);
    default: return expr;
  }
}

// The operands are simplified already.
Expr simplify_node(const Expr& expr, const Ranges& ranges) {
  if (is_comparison(expr->op) && expr[0]->type == Type::Index) {
    if (auto slack = slack_of(expr)) return simplify_inequality(std::move(*slack), ranges);
    return simplify_equation(expr, ranges);
  }
  switch (expr->op) {
    case Op::Not: return simplify_negation(expr, ranges);
    case Op::And:
    case Op::Or: return simplify_connective(expr);
    case Op::Cast: return simplify_cast(expr);
    case Op::Select:
      if (const auto value = as_integer(expr[0])) return expr[*value != 0 ? 1 : 2];
      return expr[1] == expr[2] ? expr[1] : expr;
    case Op::Lane:
      if (expr[0]->op == Op::Pack) return expr[0][expr->integer];
      return expr[0]->op == Op::Broadcast ? expr[0][0] : expr;
    default: return expr->type == Type::Index ? simplify_index(expr, ranges) : expr;
  }
}

void accumulate(LinearForm& form, const Expr& expr, int64_t scale) {
  switch (expr->op) {
    case Op::Integer: form.offset = checked_multiply_add(expr->integer, scale, form.offset); return;
    case Op::Neg: accumulate(form, expr[0], -scale); return;
    case Op::Add:
    case Op::Sub:
      accumulate(form, expr[0], scale);
      accumulate(form, expr[1], expr->op == Op::Add ? scale : -scale);
      return;
    case Op::Mul:
      for (size_t side = 0; side < 2; ++side) {
        if (const auto factor = as_integer(expr[side])) {
          accumulate(form, expr[1 - side], checked_multiply_add(*factor, scale, 0));
          return;
        }
      }
      break;
    default: break;
  }
  int64_t& coefficient = form.terms[expr];
  coefficient = checked_multiply_add(scale, 1, coefficient);
  if (coefficient == 0) form.terms.erase(expr);
}

}  // namespace

int64_t LinearForm::coefficient(const std::string& variable) const {
  const auto found = terms.find(var(variable));
  return found == terms.end() ? 0 : found->second;
}

bool LinearForm::hides(const std::string& variable) const {
  return std::ranges::any_of(
      terms, [&](const auto& term) { return term.first->op != Op::Var && mentions(term.first, variable); });
}

Expr LinearForm::expr() const {
  // Positive terms first and large strides first, as people write them.
  std::vector<std::pair<Expr, int64_t>> ordered(terms.begin(), terms.end());
  std::ranges::stable_sort(
      ordered, {}, [](const auto& term) { return std::pair(term.second < 0, -std::abs(term.second)); });
  const bool offset_leads = ordered.empty() || (ordered.front().second < 0 && offset > 0);
  Expr sum = offset_leads ? integer(offset) : Expr();
  for (const auto& [atom, scale] : ordered) {
    const Expr term = std::abs(scale) == 1 ? atom : integer(std::abs(scale)) * atom;
    if (sum) {
      sum = scale > 0 ? sum + term : sum - term;
    } else {
      sum = scale > 0 ? term : unary(Op::Neg, term);
    }
  }
  if (offset_leads || offset == 0) return sum;
  return offset > 0 ? sum + offset : sum - -offset;
}

void LinearForm::add(const LinearForm& other, int64_t scale) {
  for (const auto& [atom, factor] : other.terms)
    accumulate(*this, atom, checked_multiply_add(factor, scale, 0));
  offset = checked_multiply_add(other.offset, scale, offset);
}

LinearForm linear_form(const Expr& index) {
  ensure(index->type == Type::Index, "only Index expressions have a linear form");
  LinearForm form;
  accumulate(form, index, 1);
  return form;
}

Interval interval_of(const Expr& index, const Ranges& ranges) {
  return interval_of_form(linear_form(index), ranges);
}

Expr simplify(const Expr& expr, const Ranges& ranges) {
  return rewrite(expr, [&](const Expr& node) { return simplify_node(node, ranges); });
}

std::optional<LinearForm> slack_of(const Expr& condition) {
  if ((condition->op != Op::Less && condition->op != Op::LessEqual) || condition[0]->type != Type::Index) {
    return std::nullopt;
  }
  LinearForm slack = linear_form(condition[1]);
  accumulate(slack, condition[0], -1);
  if (condition->op == Op::Less) accumulate(slack, integer(1), -1);
  return slack;
}

}  // namespace tw
