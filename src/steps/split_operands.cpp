// split_operands c: an f32 product becomes three products of f16 parts, which tensor cores can take.
//
//   c[i,j] = sum(k, a[i,k]*b[k,j])   becomes   a_parts[i,1,k] = f16(x), a_parts[i,0,k] = f16(x - f16(x))
//                                                 for x = a[i,k] * balance[k] / unit_a[i], and likewise for b
//                                              t[i,j] = sum((part,k), high*low + low*high + high*high)
//                                              c[i,j] = t[i,j] * unit_a[i] * unit_b[j]
//
// Two parts keep 22 bits and a sign, if the value suits f16's range. Exact scales see to that: the balance
// gives the two operands the same largest magnitude at each k, and the units bring each row's and each
// column's largest to 2^14. The small products come first, since tensor cores truncate their sums.
//
// A product that has a local tile as an operand is split where it stands: see split_tile_product.cpp.
#include <cmath>

#include "analysis/footprint.h"
#include "ir/sizes.h"
#include "steps/f16_parts.h"
#include "support/algorithm.h"

namespace tw {
namespace {

using namespace f16_parts;  // NOLINT(google-build-using-namespace): they are this step's own

Expr power_of_two(const Expr& exponent, int least) {
  return call(Function::Exp2, {minimum(maximum(exponent, number(least)), number(kNormalExponent))});
}

class Splitter {
 public:
  Splitter(Program& program, Site site)
      : program_(program), site_(std::move(site)), names_(names_in(program)) {
    names_.merge(statement_ids(program));
    part_ = {.name = unused("part"), .begin = integer(0), .end = integer(2)};
  }

  void split() {
    const Statement product = *site_.statement;
    const Expr& a = product.value[0];
    const Expr& b = product.value[1];
    const auto in_both = [&](const Loop* loop) { return mentions(a, loop->name) && mentions(b, loop->name); };
    const Expr gap = exponent_of(largest(b, b, in_both)) - exponent_of(largest(a, a, in_both));
    const Expr balance = define(product.array + "_balance", loops_where(a, in_both),
                                power_of_two(call(Function::Floor, {gap * number(0.5)}), -kNormalExponent));
    // Parts are numbered low, high; the three products take (high, low), (low, high) and (high, high).
    const Expr which = var(part_.name) + 1;
    const Halves left = halve(a, a * balance, floor_mod(which, 2));
    const Halves right = halve(b, binary(Op::Div, b, balance), floor_div(which, 2));

    Nest cells = site_.loops;
    std::erase_if(cells, [&](const Loop* loop) { return is_reduced(loop); });
    const Nest stored = in_memory_order(cells, target_of(product));
    const Expr sums = declare(product.array + "_scaled", stored, Type::F32);
    part_.end = integer(3);
    nests_.push_back(wrap(concat(site_.loops, {&part_}), {.id = product.id,
                                                          .array = sums->name,
                                                          .subscripts = sums->operands,
                                                          .value = left.part * right.part,
                                                          .reducer = Reducer::Sum,
                                                          .reduced = concat(product.reduced, {part_.name}),
                                                          .origin = product.origin}));
    nests_.push_back(
        wrap(stored, {.id = unused(product.id + "_unscale"),
                      .array = product.array,
                      .subscripts = product.subscripts,
                      .value = sums * number(std::ldexp(1, -2 * kTopExponent)) * left.unit * right.unit,
                      .origin = product.origin}));
    Body& body = program_.body;
    const auto old =
        body.erase(body.begin() + static_cast<ptrdiff_t>(place_of(program_, {product.id, 0}).index));
    body.insert(old, std::make_move_iterator(nests_.begin()), std::make_move_iterator(nests_.end()));
  }

 private:
  using Filter = std::function<bool(const Loop*)>;

  struct Halves {
    Expr part;
    Expr unit;
  };

  std::string unused(const std::string& wanted) { return *names_.insert(fresh_name(wanted, names_)).first; }
  [[nodiscard]] bool is_reduced(const Loop* loop) const {
    return contains(site_.statement->reduced, loop->name);
  }

  [[nodiscard]] Nest loops_where(const Expr& cell, const Filter& wanted) const {
    Nest loops = site_.loops;
    std::erase_if(loops, [&](const Loop* loop) { return !mentions(cell, loop->name) || !wanted(loop); });
    return in_memory_order(loops, cell);
  }

  Expr declare(const std::string& wanted, const Nest& loops, Type type) {
    const std::string name = unused(wanted);
    Temporary temporary{.type = type};
    std::vector<Expr> subscripts;
    for (const Loop* loop : loops) {
      temporary.shape.push_back(extent_of(*loop));
      subscripts.push_back(simplify(var(loop->name) - loop->begin));
    }
    add_temporary(program_, name, std::move(temporary), nullptr);
    return load(name, type, subscripts);
  }

  Expr define(const std::string& wanted, const Nest& kept, const Expr& value, const Nest& maximised = {}) {
    Expr cell = declare(wanted, kept, value->type);
    nests_.push_back(
        wrap(concat(kept, maximised), {.id = cell->name,
                                       .array = cell->name,
                                       .subscripts = cell->operands,
                                       .value = value,
                                       .reducer = maximised.empty() ? Reducer::None : Reducer::Max,
                                       .reduced = names_of(maximised),
                                       .origin = site_.statement->origin}));
    return cell;
  }

  // The largest magnitude of `value`, over those of `cell`'s loops that are not `kept`.
  Expr largest(const Expr& cell, const Expr& value, const Filter& kept) {
    return define(cell->name + "_largest", loops_where(cell, kept), finite_magnitude(value),
                  loops_where(cell, std::not_fn(kept)));
  }

  Halves halve(const Expr& cell, const Expr& balanced, const Expr& which) {
    const Filter is_free = [&](const Loop* loop) { return !is_reduced(loop); };
    const Expr unit =
        define(cell->name + "_unit", loops_where(cell, is_free),
               power_of_two(exponent_of(largest(cell, balanced, is_free)), kTopExponent - kNormalExponent));
    const Expr scaled = binary(Op::Div, balanced, unit * number(std::ldexp(1, -kTopExponent)));
    const Expr rest = scaled - cast(Type::F32, cast(Type::F16, scaled));
    // A row's two parts lie side by side, so the second finds its source in the cache.
    Nest loops = loops_where(cell, [](const Loop*) { return true; });
    loops.insert(loops.end() - 1, &part_);
    const Expr parts = define(cell->name + "_parts", loops,
                              cast(Type::F16, select(equal(var(part_.name), integer(0)), rest, scaled)));
    return {cast(Type::F32, simplify(substitute(parts, {{part_.name, which}}))), unit};
  }

  Program& program_;
  const Site site_;
  std::set<std::string> names_;
  Loop part_;
  Body nests_;
};

}  // namespace

void steps::split_operands(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  if (program.precision != Precision::Split)
    refuse("products of f16 parts round differently from f32's", "Ask for them with --precision split");
  const Site site = site_of(program, id);
  const Statement& statement = *site.statement;
  const auto is_local = [&](const Expr& factor) { return scope_depth(factor->name, site.loops) > 0; };
  const auto is_load = [](const Expr& factor) { return factor->op == Op::Load; };
  if (std::ranges::all_of(statement.value->operands, is_load) &&
      std::ranges::any_of(statement.value->operands, is_local)) {
    split_tile_product(program, id);
    return;
  }
  const auto is_operand = [&](const Expr& factor) {
    return factor->op == Op::Load && std::ranges::any_of(statement.reduced, [&](const std::string& loop) {
             return mentions(factor, loop);
           });
  };
  if (statement.reducer != Reducer::Sum || statement.value->type != Type::F32 ||
      statement.value->op != Op::Mul || !std::ranges::all_of(statement.value->operands, is_operand)) {
    refuse(id + " is no f32 sum of products of two array elements", "Try `extract` on its prologue first");
  }
  for (const Loop* loop : site.loops) {
    const Expr bounds = less(loop->begin, loop->end);
    if (loop->body.size() == 1 && loop->locals.empty() && is_about_sizes(bounds, program.signature) &&
        statement.conditions.empty() && statement.term_conditions.empty()) {
      continue;
    }
    refuse(fmt::format("{} is not alone in a rectangular nest without conditions", id),
           "Try `fission` first, and split its loops afterwards");
  }
  for (const Loop* loop : site.loops) {
    // An operand is read beforehand, and need not exist if a loop that it does not use is empty.
    for (const Expr& operand : statement.value->operands) {
      Nest own = site.loops;
      std::erase_if(own, [&](const Loop* other) { return !mentions(operand, other->name); });
      if (contains(own, loop) || missing_bounds(program, operand, bounds_of(own)).empty()) continue;
      refuse(fmt::format("{} may be out of bounds where loop {} is empty", to_string(operand), loop->name),
             fmt::format("Try `extract {}` over its loops first", id));
    }
  }
  Splitter(program, site).split();
}

}  // namespace tw
