// The part of `trim` that frees tiles of the guard that a ragged last tile of rows has left on them.
//
//   x[i1,j1] = sum(d, q[i,d]*k[j,d]) where i < N          x[i1,j1] = sum(d, q[i,d]*k[j,d] where i < N)
//   p[i1,j1] = exp(x[i1,j1]) where i < N            to    p[i1,j1] = exp(x[i1,j1])
//   y[i,j] = p[i1,j1] where i < N                         y[i,j] = p[i1,j1] where i < N
//
// If every access to a tile is to row i1 and has the guard, its other rows are unused and may hold anything.
#include "analysis/footprint.h"
#include "analysis/readable.h"
#include "ir/reductions.h"
#include "steps/trim.h"
#include "support/algorithm.h"

namespace tw {
namespace {

bool is_safe(const Program& program, const Site& site, const Expr& expr, const std::vector<Expr>& facts) {
  return conditions_to_read(program, expr, {site, site.loops.size(), facts}) == std::vector<Expr>{};
}

// Whether the cells of a local that only instances without `guard` would touch are unused.
bool has_spare_rows(const Program& program, const Site& site, const Expr& guard) {
  const std::string& array = site.statement->array;
  const size_t scope = scope_depth(array, site.loops);
  Nest rows = slice(site.loops, scope);
  std::erase_if(rows, [&](const Loop* loop) { return !mentions(guard, loop->name); });
  if (scope == 0 || rows.size() != 1 || !loads_in(guard).empty()) return false;
  const std::vector<Expr>& subscripts = site.statement->subscripts;
  const Expr row = var(rows.front()->name);
  const auto axis = static_cast<size_t>(std::ranges::find(subscripts, row) - subscripts.begin());
  return axis < subscripts.size() &&
         missing_bounds(program, target_of(*site.statement), bounds_of_cells(site)).empty() &&
         std::ranges::all_of(accesses_to(array, sites_in(program.body)), [&](const Access& access) {
           return access.cell[axis] == row && contains(access.domain, guard);
         });
}

void drop_guard(Program& program, const Site& site, const Expr& guard) {
  Statement& statement = statement_of(program, site.statement->id);
  std::vector<Expr> conditions = statement.conditions;
  std::erase(conditions, guard);
  std::vector<Expr> facts = bounds_of_cells(site);
  for (const Expr& condition : conditions) {
    if (!is_safe(program, site, condition, facts)) return;
    facts.push_back(condition);
  }
  append(facts, bounds_of(site.loops));
  const Expr terms =
      conjunction(concat(statement.term_conditions, {equal(statement.value, statement.value)}));
  if (statement.reducer == Reducer::None) {
    statement.value = with_safe_loads(program, site, statement.value, facts, guard);
  } else if (!statement.is_reduction()) {
    if (!is_safe(program, site, equal(target_of(statement), statement.value), facts)) return;
  } else if (with_safe_loads(program, site, terms, facts, guard) != terms) {
    statement.term_conditions.insert(statement.term_conditions.begin(), guard);
  }
  statement.conditions = std::move(conditions);
}

}  // namespace

Expr with_safe_loads(const Program& program, const Site& site, const Expr& expr,
                     const std::vector<Expr>& facts, const Expr& guard) {
  if (loads_in(expr).empty()) return expr;
  const Expr zero = constant(0, expr->type);
  if (expr->op == Op::Load) {
    const auto needed = conditions_to_read(program, expr, {site, site.loops.size(), facts});
    if (needed && needed->empty()) return expr;
    return select(needed ? conjunction(*needed) : guard, expr, zero);
  }
  ExprNode node = *expr;
  for (size_t number = 0; number < node.operands.size(); ++number) {
    const Expr& first = node.operands.front();
    const Expr reached = !is_lazy(expr->op) || number == 0   ? boolean(true)
                         : expr->op == Op::Or || number == 2 ? negation(first)
                                                             : first;
    node.operands[number] =
        with_safe_loads(program, site, expr[number], concat(facts, conjuncts(reached)), guard);
  }
  const Expr safe(std::move(node));
  const bool is_guarded_twice =
      safe->op == Op::Select && safe[2] == zero && safe[1]->op == Op::Select && safe[1][2] == zero;
  return is_guarded_twice ? select(conjunction({safe[0], safe[1][0]}), safe[1][1], zero) : safe;
}

bool pad_rows(Program& program, const Path& path) {
  const Place place = place_of(program, path);
  std::vector<std::pair<Site, Expr>> spare;
  for (const Site& site : sites_in(*place.siblings, place.outer)) {
    if (scope_depth(site.statement->array, site.loops) < path.depth) continue;
    for (const Expr& guard : site.statement->conditions) {
      if (has_spare_rows(program, site, guard)) spare.emplace_back(site, guard);
    }
  }
  // In program order, so that each statement finds the rows that those before it have filled.
  bool changed = false;
  for (const auto& [site, guard] : spare) {
    drop_guard(program, site, guard);
    changed = changed || !contains(site.statement->conditions, guard);
  }
  return changed;
}

}  // namespace tw
