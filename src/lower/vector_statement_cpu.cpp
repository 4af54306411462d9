#include "analysis/indices.h"
#include "lower/blocks.h"
#include "lower/kernels.h"
#include "lower/vector_statement.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

bool has_vectors(Type type) {
  return type != Type::Index;
}

// Its architecture is known, and has no vectors. C compilers would pack ours into integer registers.
bool is_scalar(const CpuMachine& machine) {
  return !machine.architecture.empty() && machine.instruction_set == InstructionSet::Portable;
}

// A conjunction as tests that all lanes share, and the number of leading lanes that pass the others.
struct Prefix {
  std::vector<Expr> uniform;
  Expr count;  // empty: all lanes
};

Expr fewer(const Expr& a, const Expr& b) {
  if (!a || !b) return a ? a : b;
  return simplify(minimum(a, b));
}

std::optional<Prefix> as_prefix(const std::vector<Expr>& tests) {
  Prefix prefix;
  for (const Expr& test : tests) {
    const auto slack = slack_of(test);
    if (!mentions(test, kLane) && (!prefix.count || loads_in(test).empty())) {
      prefix.uniform.push_back(test);
    } else if (slack && slack->coefficient(kLane) == -1 && !slack->hides(kLane) && loads_in(test).empty()) {
      prefix.count = fewer(prefix.count, at_lane(slack->expr() + 1, 0));
    } else {
      return std::nullopt;
    }
  }
  return prefix;
}

class Vectorizer {
 public:
  Vectorizer(const Context& context, const LaneStatement& statement)
      : context_(context), lanes_(statement.lanes), certain_(statement.certain_loads) {}

  // Lanes from `count` on may hold anything, but must not load.
  [[nodiscard]] Expr vector(const Expr& expr, const Expr& count) const {
    if (!mentions(expr, kLane)) return broadcast(expr, lanes_);
    if (expr->op == Op::Load)
      return is_contiguous(expr, kLane) && expr->type != Type::Bool ? load_of(expr, count)
                                                                    : lane_by_lane(expr, count);
    if (const Expr test = compare_lane_numbers(expr)) return test;
    if (!std::ranges::all_of(expr->operands, [](const Expr& operand) { return has_vectors(operand->type); }))
      return lane_by_lane(expr, count);
    if (expr->op == Op::Select) return choice(expr, count);
    if ((expr->op == Op::And || expr->op == Op::Or) && !is_harmless(expr[1]))
      return lane_by_lane(expr, count);
    ExprNode node = *expr;
    node.lanes = lanes_;
    for (Expr& operand : node.operands) operand = vector(operand, count);
    return Expr(std::move(node));
  }

  [[nodiscard]] bool is_whole_in_registers(const Expr& cell) const {
    const Buffer& buffer = context_.module.buffers.at(cell->name);
    return buffer.space == Space::Private && context_.padded.contains(cell->name) &&
           is_multiple(buffer.shape.back(), lanes_) &&
           is_multiple(at_lane(cell->operands.back(), 0), lanes_) &&
           context_.program.temporaries.at(cell->name).padding == 0;
  }

  [[nodiscard]] Expr blend(const Expr& count, const Expr& first_lanes, const Expr& other_lanes) const {
    return select(less(lane_numbers(), clamped(count, 0)), first_lanes, other_lanes);
  }

 private:
  [[nodiscard]] Expr lane_numbers() const {
    std::vector<Expr> numbers;
    numbers.reserve(lanes_);
    for (int number = 0; number < lanes_; ++number) numbers.push_back(integer(number, Type::I32));
    return pack(numbers);
  }

  // An index that lane numbers are compared with needs no more than 32 bits.
  [[nodiscard]] Expr clamped(const Expr& index, int64_t least) const {
    return broadcast(simplify(cast(Type::I32, maximum(minimum(index, integer(lanes_)), integer(least)))),
                     lanes_);
  }

  // 4*i + lane != j is lane != j - 4*i, which is one vector comparison. Empty for anything else.
  [[nodiscard]] Expr compare_lane_numbers(const Expr& test) const {
    if (!is_comparison(test->op) || test[0]->type != Type::Index || !loads_in(test).empty()) return {};
    const LinearForm difference = linear_form(test[0] - test[1]);
    const int64_t sign = difference.coefficient(kLane);
    if (std::abs(sign) != 1 || difference.hides(kLane)) return {};
    const Expr other = clamped(at_lane(difference.expr() * -sign, 0), -1);
    return sign > 0 ? binary(test->op, lane_numbers(), other) : binary(test->op, other, lane_numbers());
  }

  // Whether evaluating it in lanes that did not ask for it loads nothing new.
  [[nodiscard]] bool is_harmless(const Expr& expr) const {
    return std::ranges::all_of(loads_in(expr), [&](const Expr& cell) { return contains(certain_, cell); });
  }

  [[nodiscard]] Expr load_of(const Expr& cell, const Expr& count) const {
    ExprNode node = *at_lane(cell, 0);
    node.lanes = lanes_;
    if (count && !is_whole_in_registers(cell)) {
      node.op = Op::LoadPart;
      node.operands.push_back(count);
    }
    return Expr(std::move(node));
  }

  [[nodiscard]] Expr lane_by_lane(const Expr& expr, const Expr& count) const {
    std::vector<Expr> lanes;
    for (int number = 0; number < lanes_; ++number) {
      const Expr value = at_lane(expr, number);
      const bool may_fault = count && !loads_in(value).empty();
      lanes.push_back(may_fault
                          ? simplify(select(less(integer(number), count), value, constant(0, value->type)))
                          : value);
    }
    return pack(std::move(lanes));
  }

  [[nodiscard]] Expr choice(const Expr& expr, const Expr& count) const {
    if (!mentions(expr[0], kLane)) return select(expr[0], vector(expr[1], count), vector(expr[2], count));
    const auto prefix = as_prefix(conjuncts(expr[0]));
    if (prefix && prefix->count && loads_in(expr[2]).empty()) {
      const Expr otherwise = vector(expr[2], count);
      const Expr chosen = vector(expr[1], fewer(count, prefix->count));
      const bool zeroes_the_rest = chosen->op == Op::LoadPart && expr[2] == constant(0, expr->type);
      const Expr any_lane = conjunction(concat(prefix->uniform, {less(integer(0), prefix->count)}));
      return select(simplify(any_lane), zeroes_the_rest ? chosen : blend(prefix->count, chosen, otherwise),
                    otherwise);
    }
    if (!is_harmless(expr[1]) || !is_harmless(expr[2])) return lane_by_lane(expr, count);
    return select(vector(expr[0], count), vector(expr[1], count), vector(expr[2], count));
  }

  const Context& context_;
  int lanes_;
  std::vector<Expr> certain_;
};

}  // namespace

std::optional<Block> vectorize_for_cpu(const Context& context, const LaneStatement& statement) {
  if (is_scalar(context.target.cpu)) return std::nullopt;
  Store store = statement.store;
  const Expr target = load(store.buffer, store.value->type, store.subscripts);
  const auto prefix = as_prefix(statement.conditions);
  if (!prefix || !is_contiguous(target, kLane) || !has_vectors(target->type) || target->type == Type::Bool)
    return std::nullopt;

  const Vectorizer vectorizer(context, statement);
  store.subscripts = at_lane(target, 0)->operands;
  store.value = vectorizer.vector(store.value, prefix->count);
  if (!prefix->count) return guarded(conjunction(prefix->uniform), {std::move(store)});
  if (vectorizer.is_whole_in_registers(target)) {
    store.value = vectorizer.blend(prefix->count, store.value, vectorizer.vector(target, {}));
  } else {
    store.lane_count = prefix->count;
  }
  // With no lane at all, even the loads that lanes share may be out of bounds.
  std::vector<Expr> tests = prefix->uniform;
  tests.push_back(simplify(less(integer(0), prefix->count)));
  return guarded(conjunction(tests), {std::move(store)});
}

}  // namespace tw::lowering
