// factor y:   for k: y: y[i] = sum(k, a[i,k]*s[i] / t)
//   becomes   for k: y: y_sum = sum(k, a[i,k]);   y_scaled: y[i] = y_sum*s[i] / t
//
// A sum of no terms is 0 whatever its factors are, and they may be infinite or not exist. So unless there
// is always a term, each factor becomes `s[i] if 0 < l else 1`.
#include <cmath>

#include "analysis/footprint.h"
#include "analysis/fraction.h"
#include "analysis/projection.h"
#include "ir/reductions.h"
#include "steps/edit.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// A condition under which there is a term. Where data decide that, a `sum` other than 0 shows it.
Expr has_terms(const Program& program, const Site& site, const Expr& sum) {
  const Statement& statement = *site.statement;
  Nest reduced;
  Nest others;
  for (const Loop* loop : site.loops)
    (contains(statement.reduced, loop->name) ? reduced : others).push_back(loop);
  std::vector<Expr> conditions;
  for (const Loop* loop : reduced) conditions.push_back(less(loop->begin, loop->end));
  if (!statement.term_conditions.empty() || mentions(conjunction(conditions), reduced)) {
    conditions = concat(bounds_of(reduced), statement.term_conditions);
    if (!std::ranges::all_of(conditions, is_understood))
      return binary(Op::NotEqual, sum, constant(0, sum->type));
    conditions = project(conditions, {statement.reduced.begin(), statement.reduced.end()});
  }
  return conjunction(not_implied(program, conditions, concat(bounds_of(others), statement.conditions)));
}

void require_unused_inside(const Statement& sum, const Place& place) {
  for (const Access& access : accesses_to(sum.array, sites_in(place.node(), place.outer))) {
    if (access.site.statement == &sum) continue;
    refuse(fmt::format("{} uses {} inside loop {}, before the factors would be applied",
                       access.site.statement->id, sum.array, place.loop().name),
           "Use `factor` before `sink`");
  }
}

}  // namespace

void steps::factor(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  const Site site = site_of(program, id);
  Statement& sum = statement_of(program, id);
  const std::string name = arguments.new_buffer(sum.array + "_unscaled").name;
  if (!sum.is_reduction() || sum.reducer != Reducer::Sum) {
    refuse(id + " is no sum", sum.reducer == Reducer::Sum
                                  ? fmt::format("Try `collect {} over LOOP` first", id)
                                  : "Name a statement such as `y[i] = sum(k, x[i,k]*s[i])`");
  }
  const size_t depth = reduction_depth(site);
  const Place place = place_of(program, {id, depth});
  require_unused_inside(sum, place);

  const std::vector<Site> inside = sites_in(place.node());
  const auto is_written_inside = [&](const Expr& cell) {
    return std::ranges::any_of(inside,
                               [&](const Site& other) { return other.statement->array == cell->name; });
  };
  Fraction term = fraction_of(sum.value);
  Fraction moved = term.take([&](const Expr& part) {
    return std::ranges::none_of(sum.reduced, [&](const std::string& loop) { return mentions(part, loop); }) &&
           std::ranges::none_of(loads_in(part), is_written_inside);
  });
  if (moved.empty()) {
    refuse(
        fmt::format("every factor of {} changes with {}", to_string(sum.value), listing(sum.reduced, "or")),
        "If a temporary holds the factor, `inline` or `hoist` it first");
  }

  Nest axes = slice(site.loops, depth);
  std::erase_if(axes, [&](const Loop* loop) { return contains(sum.reduced, loop->name); });
  const LoopIndexed indexed = index_by_loops(site, axes);
  const Expr unscaled = load(name, term.type, indexed.subscripts);
  const Expr is_needed = has_terms(program, site, unscaled);
  for (auto* parts : {&moved.factors, &moved.divisors}) {
    for (Expr& part : *parts) {
      if (!std::isnormal(constant_value(part).value_or(0)))
        part = simplify(select(is_needed, part, constant(1, term.type)));
    }
  }
  moved.factors.insert(moved.factors.begin(), unscaled);
  Node finish = wrap(axes, {.id = fresh_name(id + "_scaled", statement_ids(program)),
                            .array = sum.array,
                            .subscripts = sum.subscripts,
                            .value = moved.expr(),
                            .conditions = sum.conditions,
                            .origin = sum.origin});
  sum.array = name;
  sum.subscripts = indexed.subscripts;
  sum.value = term.expr();
  sum.is_copy = false;
  add_temporary(program, name, {.type = term.type, .shape = indexed.shape}, place.parent);
  place.insert_after(std::move(finish));
}

}  // namespace tw
