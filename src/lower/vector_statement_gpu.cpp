#include "ir/sizes.h"
#include "lower/blocks.h"
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "lower/vector_statement.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

class Widener {
 public:
  Widener(Context& context, const LaneStatement& statement, std::set<std::string>& names)
      : context_(context), lanes_(statement.lanes), certain_(statement.certain_loads), names_(names) {}

  // Whether the access can be one wide one, given the conditions on sizes that this adds.
  bool widen(const Expr& cell) {
    const Buffer& buffer = context_.module.buffers.at(cell->name);
    const bool is_argument = buffer.space == Space::Argument;
    if ((buffer.space == Space::Private && buffer.lanes != lanes_) || cell->type == Type::Bool ||
        !is_contiguous(cell, kLane) || lanes_ * bytes_of(cell->type) > context_.target.gpu.vector_bytes ||
        (is_argument && lanes_ * bytes_of(cell->type) > argument_alignment(context_))) {
      return false;
    }
    const Expr aligned = alignment_condition(at_lane(cell, 0), buffer.shape, lanes_);
    if (is_integer(aligned, 0)) return false;
    if (is_argument) context_.module.argument_alignment = argument_alignment(context_);
    conditions_.push_back(aligned);
    is_wide_ = true;
    return true;
  }

  // The condition for all lanes at once, if they agree: 4*x + lane < n is one test when n is a multiple of 4.
  Expr for_all_lanes(const Expr& condition) {
    std::vector<Expr> needed;
    for (const Expr& test : conjuncts(condition)) {
      if (!mentions(test, kLane)) continue;
      const auto slack = slack_of(test);
      if (!slack || slack->coefficient(kLane) != -1 || slack->hides(kLane)) return {};
      needed.push_back(simplify(equal(floor_mod(at_lane(slack->expr(), 0) + 1, lanes_), integer(0))));
      if (is_integer(needed.back(), 0) || !is_about_sizes(needed.back(), context_.module.signature))
        return {};
    }
    append(conditions_, needed);
    return at_lane(condition, 0);
  }

  Expr vector(const Expr& expr, bool is_certain) {
    if (!mentions(expr, kLane)) return broadcast(expr, lanes_);
    if (expr->op == Op::Load && widen(expr))
      return load(expr->name, expr->type, at_lane(expr, 0)->operands, lanes_);
    if (const Expr test = expr->op == Op::Select ? for_all_lanes(expr[0]) : Expr()) {
      return select(test, vector(expr[1], false), vector(expr[2], false));
    }
    std::map<Expr, Expr> loaded;
    for (const Expr& cell : is_certain ? certain_ : std::vector<Expr>{}) {
      if (!loaded.contains(cell) && widen(cell)) loaded[cell] = named(cell->name, vector(cell, true));
    }
    std::vector<Expr> lanes;
    lanes.reserve(lanes_);
    for (int number = 0; number < lanes_; ++number)
      lanes.push_back(at_lane(with_lanes_of(expr, loaded, number), number));
    return pack(std::move(lanes));
  }

  Expr named(const std::string& after, const Expr& value) {
    const std::string name = *names_.insert(fresh_name(after + "_vector", names_)).first;
    lets_.emplace_back(Let{name, value});
    return var(name, value->type, value->lanes);
  }

  [[nodiscard]] const std::vector<Expr>& conditions() const { return conditions_; }
  [[nodiscard]] bool is_wide() const { return is_wide_; }
  [[nodiscard]] const Block& lets() const { return lets_; }

 private:
  static Expr with_lanes_of(const Expr& expr, const std::map<Expr, Expr>& loaded, int number) {
    if (const auto found = loaded.find(expr); found != loaded.end()) return lane(found->second, number);
    return map_operands(expr, [&](const Expr& operand) { return with_lanes_of(operand, loaded, number); });
  }

  Context& context_;
  int lanes_;
  const std::vector<Expr>& certain_;
  std::set<std::string>& names_;
  std::vector<Expr> conditions_;
  Block lets_;
  bool is_wide_ = false;
};

}  // namespace

std::optional<Block> vectorize_for_gpu(Context& context, const LaneStatement& statement,
                                       std::set<std::string>& names) {
  const Store& store = statement.store;
  const Expr target = load(store.buffer, store.value->type, store.subscripts);
  Widener widener(context, statement, names);
  const Expr guard = widener.for_all_lanes(conjunction(statement.conditions));
  const bool pads = store.value->op == Op::Select && loads_in(store.value[0]).empty();
  if (!guard || (pads && !widener.for_all_lanes(store.value[0])) || target->type == Type::Bool)
    return std::nullopt;
  const bool stores_wide = widener.widen(target);
  Expr value = widener.vector(store.value, true);
  if (!widener.is_wide()) return std::nullopt;

  if (!stores_wide && value->op != Op::Pack && value->op != Op::Broadcast)
    value = widener.named(store.buffer, value);
  Block wide = widener.lets();
  for (int number = 0; number < (stores_wide ? 1 : statement.lanes); ++number) {
    Store part = store;
    part.subscripts = at_lane(target, number)->operands;
    part.value = stores_wide ? value : simplify(lane(value, number));
    wide.emplace_back(std::move(part));
  }
  wide = guarded(guard, std::move(wide));
  const Expr aligned = conjunction(tidy_conditions(widener.conditions()));
  if (is_integer(aligned, 1)) return wide;
  const For narrow{.name = kLane,
                   .begin = integer(0),
                   .end = integer(statement.lanes),
                   .unroll = statement.lanes,
                   .body = guarded(conjunction(statement.conditions), {store})};
  return Block{If{aligned, std::move(wide), {narrow}}};
}

}  // namespace tw::lowering
