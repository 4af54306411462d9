// Turns reductions into updates, with their initial values spelled out.
//
// Usually the identity is stored before the reduced loops. Where whole rows of memory lie inside such a loop,
// that would be a pass over them of its own, so the first term overwrites instead:
//
//   for k0, i: c[i] = sum(k0, acc[i])     becomes     for k0, i: c[i] = acc[i] if k0 == 0 else c[i] + acc[i]
#include <utility>

#include "analysis/footprint.h"
#include "analysis/matrix_product.h"
#include "ir/reductions.h"
#include "lower/passes.h"
#include "lower/tensor_kernels.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// A wgmma can be told to ignore the sums that it is given. Otherwise they are cleared, outside the product's
// tile.
void start_product(Context& context, const std::string& id, std::set<std::string>& ids) {
  const Site site = site_of(context.program, id);
  Statement& statement = statement_of(context.program, id);
  if (!statement.term_conditions.empty()) return;
  const size_t depth = std::min(reduction_depth(site), site.loops.size() - MatrixProduct::kLoops);
  std::vector<Expr> has_terms;
  Nest cells;
  for (const Loop* loop : slice(site.loops, depth)) {
    if (contains(statement.reduced, loop->name)) {
      has_terms.push_back(less(loop->begin, loop->end));
    } else {
      cells.push_back(loop);
    }
  }
  std::vector<std::string> reduced = std::exchange(statement.reduced, {});
  if (atom_of(statement)->by_warp_group &&
      not_implied(context.program, has_terms, bounds_of(slice(site.loops, 0, depth))).empty()) {
    context.overwriting[id] = std::move(reduced);
    return;
  }
  place_of(context.program, {id, depth})
      .insert_before(wrap(cells, {.id = *ids.insert(fresh_name(id + "_init", ids)).first,
                                  .array = statement.array,
                                  .subscripts = statement.subscripts,
                                  .value = real(0, statement.value->type),
                                  .origin = statement.origin}));
}

void overwrite_on_first_term(Context& context, const std::string& id, std::set<std::string>& ids) {
  Program& program = context.program;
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
  const bool in_registers = context.target.is_gpu && program.temporaries.contains(statement.array) &&
                            program.temporaries.at(statement.array).memory == Memory::Register;
  if (!statement.is_copy || in_registers || reduced.size() == inner.size() ||
      !statement.term_conditions.empty() || mentions(conjunction(has_terms), inner) ||
      !loads_in(bounds).empty()) {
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
  for (const std::string& id : reductions) {
    if (site_of(context.program, id).statement->tensorized) {
      start_product(context, id, ids);
    } else {
      overwrite_on_first_term(context, id, ids);
    }
  }
  context.program = expand_reductions(std::move(context.program));
}

}  // namespace tw::lowering
