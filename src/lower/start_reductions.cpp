// Turns reductions into updates, with their initial values spelled out.
//
// Usually the identity is stored before the reduced loops. Where whole rows of memory lie inside such a loop,
// that would be a pass over them of its own, so the first term overwrites instead:
//
//   for k0, i: c[i] = sum(k0, acc[i])     becomes     for k0, i: c[i] = acc[i] if k0 == 0 else c[i] + acc[i]
#include "analysis/footprint.h"
#include "ir/reductions.h"
#include "lower/passes.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

void overwrite_on_first_term(Program& program, const std::string& id, std::set<std::string>& ids) {
  const Site site = site_of(program, id);
  Statement& statement = statement_of(program, id);
  const size_t depth = reduction_depth(site);
  const Nest inner = slice(site.loops, depth);
  Nest reduced = inner;
  std::erase_if(reduced, [&](const Loop* loop) { return !contains(statement.reduced, loop->name); });
  const Expr bounds = conjunction(bounds_of(reduced));
  std::vector<Expr> is_first;
  std::vector<Expr> has_terms;
  for (const Loop* loop : reduced) {
    is_first.push_back(equal(var(loop->name), loop->begin));
    has_terms.push_back(less(loop->begin, loop->end));
  }
  if (!statement.is_copy || reduced.size() == inner.size() || !statement.term_conditions.empty() ||
      mentions(conjunction(has_terms), inner) || !loads_in(bounds).empty()) {
    return;
  }

  has_terms = not_implied(program, has_terms, bounds_of(slice(site.loops, 0, depth)));
  Body if_empty;
  if (!has_terms.empty()) if_empty.push_back(initialiser_of(site));
  for_each_statement(if_empty, [&](Statement& initial) {
    initial.id = *ids.insert(fresh_name(initial.id, ids)).first;
    add_guard(initial, negation(conjunction(has_terms)));
  });
  statement.value = select(simplify(conjunction(is_first)), statement.value,
                           combine(statement.reducer, target_of(statement), statement.value));
  statement.reducer = Reducer::None;
  statement.reduced.clear();
  for (Node& nest : if_empty) place_of(program, {id, depth}).insert_before(std::move(nest));
}

}  // namespace

void start_reductions(Context& context) {
  std::vector<std::string> reductions;
  for (const Site& site : sites_in(context.program.body)) {
    if (site.statement->is_reduction()) reductions.push_back(site.statement->id);
  }
  std::set<std::string> ids = statement_ids(context.program);
  for (const std::string& id : reductions) overwrite_on_first_term(context.program, id, ids);
  context.program = expand_reductions(std::move(context.program));
}

}  // namespace tw::lowering
