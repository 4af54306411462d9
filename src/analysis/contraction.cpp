#include "analysis/contraction.h"

#include "analysis/indices.h"
#include "ir/reductions.h"
#include "support/algorithm.h"

namespace tw {
namespace {

using Names = std::set<std::string>;

// The largest parts that mention one of the `own` loops and none of the `other` ones.
void collect_operands(const Expr& expr, const Names& own, const Names& other, std::vector<Expr>& operands) {
  if (!mentions_any(expr, own) || loads_in(expr).empty()) return;
  if (!mentions_any(expr, other)) {
    append_unique(operands, expr);
  } else if (expr->op != Op::Load) {
    for (const Expr& operand : expr->operands) collect_operands(operand, own, other, operands);
  }
}

// The loops that are not reduced, with the one along which the result is stored most densely last.
Nest free_loops(const Site& site, size_t outer, const std::vector<Expr>& cell) {
  Nest loops = slice(site.loops, outer);
  std::erase_if(loops, [&](const Loop* loop) { return contains(site.statement->reduced, loop->name); });
  std::ranges::stable_sort(loops, {}, [&](const Loop* loop) {
    return std::ranges::find_if(cell.rbegin(), cell.rend(),
                                [&](const Expr& index) { return mentions(index, loop->name); })
               .base() -
           cell.begin();
  });
  return loops;
}

}  // namespace

std::vector<Expr> result_layout(const Site& site) {
  std::vector<Expr> subscripts = site.statement->subscripts;
  const size_t depth = reduction_depth(site);
  if (!subscripts.empty() || depth == 0) return subscripts;
  for (const Site& beside : sites_in(site.loops[depth - 1]->body)) {
    if (!beside.statement->subscripts.empty()) subscripts = beside.statement->subscripts;
  }
  return subscripts;
}

std::optional<Contraction> as_contraction(const Site& site, size_t outer, const std::vector<Expr>& layout) {
  const Statement& statement = *site.statement;
  if (!statement.is_reduction()) return std::nullopt;
  const Nest loops = free_loops(site, outer, layout.empty() ? result_layout(site) : layout);

  // Loops that index the same loads play the same role. A load that all the terms share has no say.
  const Names reduced(statement.reduced.begin(), statement.reduced.end());
  std::vector<Expr> loads = loads_in(statement.value);
  std::erase_if(loads, [&](const Expr& access) { return !mentions_any(access, reduced); });
  const auto users = [&](const Loop* loop) {
    std::set<Expr> found;
    for (const Expr& access : loads) {
      if (mentions(access, loop->name)) found.insert(access);
    }
    return found;
  };
  const auto share_a_load = [&](const Loop* a, const Loop* b) {
    return std::ranges::any_of(users(a), [&](const Expr& access) { return mentions(access, b->name); });
  };
  const Loop* column = nullptr;
  Names rows;
  for (auto loop = loops.rbegin(); loop != loops.rend() && rows.empty(); ++loop) {
    column = *loop;
    for (const Loop* other : loops) {
      if (!users(column).empty() && !users(other).empty() && !share_a_load(column, other))
        rows.insert(other->name);
    }
  }
  if (rows.empty()) return std::nullopt;

  Contraction found{.statement = statement.id};
  Names columns;
  for (const Loop* loop : loops) {
    const bool meets_a_row =
        std::ranges::any_of(users(loop), [&](const Expr& access) { return mentions_any(access, rows); });
    const Axis axis{loop->name, extent_of(*loop)};
    if (rows.contains(loop->name)) {
      found.rows.push_back(axis);
    } else if (meets_a_row || users(loop).empty()) {
      found.batch.push_back(axis);
    } else {
      found.columns.push_back(axis);
      columns.insert(loop->name);
    }
  }
  for (const Loop* loop : site.loops) {
    if (contains(statement.reduced, loop->name)) found.depth.push_back({loop->name, extent_of(*loop)});
  }
  collect_operands(statement.value, rows, columns, found.row_operands);
  collect_operands(statement.value, columns, rows, found.column_operands);
  found.is_product = statement.reducer == Reducer::Sum &&
                     std::ranges::none_of(factors_of(statement.value), [&](const Expr& factor) {
                       return mentions_any(factor, rows) && mentions_any(factor, columns);
                     });
  return found;
}

std::pair<std::vector<Expr>, std::vector<Expr>> sides_of(const Expr& term, const Contraction& contraction) {
  std::pair<std::vector<Expr>, std::vector<Expr>> sides;
  for (const Expr& factor : factors_of(term)) {
    const bool by_column = std::ranges::any_of(contraction.columns,
                                               [&](const Axis& axis) { return mentions(factor, axis.loop); });
    (by_column ? sides.second : sides.first).push_back(factor);
  }
  return sides;
}

std::vector<Contraction> find_contractions(const Program& program) {
  std::vector<Contraction> found;
  for (const Site& site : sites_in(program.body)) {
    if (auto contraction = as_contraction(site)) found.push_back(std::move(*contraction));
  }
  return found;
}

}  // namespace tw
