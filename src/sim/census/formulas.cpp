#include "sim/census/formulas.h"

#include <array>

#include "support/algorithm.h"

namespace tw::census {
namespace {

/// Ranges within this can be added without overflow, and wider ones count as unbounded.
constexpr int64_t kLargestBound = int64_t{1} << 61;

bool is_single(Interval range) {
  return range.low == range.high;
}
bool is_bounded(Interval range) {
  return -kLargestBound < range.low && range.high < kLargestBound;
}
double width_of(Interval range) {
  return static_cast<double>(range.high) - static_cast<double>(range.low);
}

Interval truth(bool is_certain, bool is_possible) {
  return {static_cast<int64_t>(is_certain), static_cast<int64_t>(is_possible)};
}

Interval product(Interval a, Interval b) {
  Interval result{Interval::kUnbounded, -Interval::kUnbounded};
  for (const int64_t x : {a.low, a.high}) {
    for (const int64_t y : {b.low, b.high}) {
      int64_t corner = 0;
      if (__builtin_mul_overflow(x, y, &corner)) return {};
      result = {std::min(result.low, corner), std::max(result.high, corner)};
    }
  }
  return result;
}

Interval quotient(Interval a, Interval b) {
  if (b.low <= 0) return {};
  return {std::min(floor_div(a.low, b.low), floor_div(a.low, b.high)),
          std::max(floor_div(a.high, b.low), floor_div(a.high, b.high))};
}

Interval remainder(Interval a, Interval b) {
  if (b.low <= 0) return {};
  if (!is_single(b) || !is_single(quotient(a, b))) return {0, b.high - 1};
  return {floor_mod(a.low, b.low), floor_mod(a.high, b.low)};
}

Interval range_of(Op op, Interval a, Interval b) {
  const bool are_apart = a.high < b.low || b.high < a.low;
  switch (op) {
    case Op::Less: return truth(a.high < b.low, a.low < b.high);
    case Op::LessEqual: return truth(a.high <= b.low, a.low <= b.high);
    case Op::Equal: return truth(false, !are_apart);
    case Op::NotEqual: return truth(are_apart, true);
    case Op::Not: return {1 - a.high, 1 - a.low};
    case Op::And:
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Or:
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    default: break;
  }
  if (!is_bounded(a) || !is_bounded(b)) return {};
  switch (op) {
    case Op::Cast: return a;
    case Op::Neg: return {-a.high, -a.low};
    case Op::Add: return {a.low + b.low, a.high + b.high};
    case Op::Sub: return {a.low - b.high, a.high - b.low};
    case Op::Mul: return product(a, b);
    case Op::FloorDiv:
    case Op::Quotient: return quotient(a, b);
    case Op::Mod:
    case Op::Remainder: return remainder(a, b);
    default: return {};
  }
}

int64_t mixed(int64_t state, int64_t value) {
  const uint64_t bits = (static_cast<uint64_t>(state ^ value) + 1) * 0x9E3779B97F4A7C15;
  return static_cast<int64_t>((bits ^ bits >> 29) * 0xBF58476D1CE4E5B9 >> 44);
}

}  // namespace

Formula Formulas::add(Node node) {
  for (const Formula operand : node.operands) {
    node.counters |= nodes_[operand].counters;
    node.trust = std::max(node.trust, nodes_[operand].trust);
  }
  nodes_.push_back(std::move(node));
  results_.emplace_back();
  return static_cast<Formula>(nodes_.size() - 1);
}

Formula Formulas::constant(int64_t value) {
  return add({.kind = Kind::Constant, .number = value});
}

Formula Formulas::counter(size_t number) {
  return add({.kind = Kind::Counter, .number = static_cast<int64_t>(number), .counters = 1ULL << number});
}

Formula Formulas::operation(const Expr& expr, const std::vector<Formula>& operands) {
  const Type from = expr[0]->type;
  const auto is_unknown = [&](Formula operand) { return trust_of(operand) == Trust::Unknown; };
  if (is_float(from) && std::ranges::any_of(operands, is_unknown)) return unknown(operands);
  const bool is_ordered = !is_float(from) && from != Type::U64;
  const bool cannot_wrap = expr->type == Type::Index || (expr->type == Type::Bool && expr->op != Op::Cast);
  return add({.kind = Kind::Operation,
              .operands = operands,
              .op = expr->op,
              .type = expr->type,
              .has_ranges = is_ordered && cannot_wrap,
              .operation = operation_of(expr)});
}

Formula Formulas::arithmetic(Op op, Formula a, Formula b) {
  return operation(binary(op, integer(0), integer(0)), {a, b});
}

Formula Formulas::element(Type type, std::function<const void*()> fetch, int64_t elements, Formula index) {
  return add({.kind = Kind::Element,
              .operands = {index},
              .number = elements,
              .type = type,
              .fetch = std::move(fetch),
              .trust = Trust::Data});
}

Formula Formulas::unknown(const std::vector<Formula>& operands) {
  return add({.kind = Kind::Unknown, .operands = operands, .trust = Trust::Unknown});
}

Formula Formulas::carried(Formula value) {
  return add({.kind = Kind::Copy, .operands = {value}, .trust = Trust::Carried});
}

Interval Formulas::range(Formula formula, const Box& box) const {
  ++evaluation_;
  return remembered(formula, box);
}

Interval Formulas::remembered(Formula formula, const Box& box) const {
  const Node& node = nodes_[formula];
  if (node.kind == Kind::Constant) return {node.number, node.number};
  if (node.kind == Kind::Counter) return box[node.number];
  auto& [evaluation, result] = results_[formula];
  if (evaluation != evaluation_) {
    result = compute(node, box);
    evaluation = evaluation_;
  }
  return result;
}

Interval Formulas::compute(const Node& node, const Box& box) const {
  if (node.kind == Kind::Unknown) {
    int64_t hash = 0;
    for (const Formula operand : node.operands) {
      const Interval range = remembered(operand, box);
      if (!is_single(range)) return {};
      hash = mixed(hash, range.low);
    }
    return {hash, hash};
  }

  std::array<Interval, 3> ranges{{{0, 0}, {0, 0}, {0, 0}}};
  for (size_t i = 0; i < node.operands.size(); ++i) ranges.at(i) = remembered(node.operands[i], box);
  const auto [a, b, c] = ranges;
  if (node.kind == Kind::Copy) return a;
  if (node.op == Op::Select) {
    if (is_single(a)) return a.low != 0 ? b : c;
    return {std::min(b.low, c.low), std::max(b.high, c.high)};
  }
  if (is_single(a) && is_single(b) && is_single(c)) {
    if (node.kind == Kind::Element && node.data == nullptr) node.data = node.fetch();
    const Value value =
        node.kind == Kind::Element
            ? load_element(node.type, node.data, std::clamp<int64_t>(a.low, 0, node.number - 1))
            : node.operation({a.low}, {b.low}, {c.low});
    return {value.integer, value.integer};
  }
  const auto is_truth = [](Interval range) { return range.low >= 0 && range.high <= 1; };
  const Interval result =
      node.has_ranges && (node.op != Op::Not || is_truth(a)) ? range_of(node.op, a, b) : Interval{};
  return node.type == Type::Bool && !is_truth(result) ? Interval{0, 1} : result;
}

size_t Formulas::loosest_counter(Formula formula, Box box) const {
  // A truth value's range says nothing of how near it is to being decided, so look at the numbers behind it.
  const auto is_open = [&](Formula part) { return !is_single(range(part, box)); };
  while (nodes_[formula].kind == Kind::Operation &&
         contains(std::array{Op::Not, Op::And, Op::Or}, nodes_[formula].op))
    formula = *std::ranges::find_if(nodes_[formula].operands, is_open);
  const std::vector<Formula> numbers =
      is_comparison(nodes_[formula].op) ? nodes_[formula].operands : std::vector{formula};

  size_t loosest = 0;
  double least_spread = std::numeric_limits<double>::infinity();
  for (size_t counter = 0; counter < box.size(); ++counter) {
    const Interval whole = box[counter];
    if (!uses(formula, counter) || is_single(whole)) continue;
    box[counter].low = box[counter].high = whole.low + (whole.high - whole.low) / 2;
    double spread = 0;
    for (const Formula number : numbers) spread += width_of(range(number, box));
    box[counter] = whole;
    if (spread < least_spread) {
      least_spread = spread;
      loosest = counter;
    }
  }
  return loosest;
}

}  // namespace tw::census
