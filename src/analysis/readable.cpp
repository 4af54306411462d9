#include "analysis/readable.h"

#include "analysis/footprint.h"
#include "analysis/projection.h"
#include "support/algorithm.h"

namespace tw {

std::optional<std::vector<Expr>> where_written(const Program& program, const Site& writer, size_t fixed,
                                               const Expr& cell) {
  const Statement& statement = *writer.statement;
  Nest own = slice(writer.loops, fixed);
  std::erase_if(own, [&](const Loop* loop) { return contains(statement.reduced, loop->name); });
  Substitution iteration =
      solve_subscripts(statement.subscripts, cell->operands, own).value_or(Substitution{});
  std::set<std::string> hidden;
  for (const Loop* loop : own) {
    if (iteration.emplace(loop->name, second(loop->name)).second) hidden.insert(second(loop->name)->name);
  }

  std::vector<Expr> conditions = concat(bounds_of(own), statement.conditions);
  for (const Expr& data : loads_in(conjunction(concat(conditions, {equal(target_of(statement), cell)})))) {
    const ArrayArgument* argument = program.argument(data->name);
    if (data->name != cell->name && (argument == nullptr || argument->written)) return std::nullopt;
  }
  for (Expr& condition : conditions) condition = substitute(condition, iteration);
  for (size_t axis = 0; axis < statement.subscripts.size(); ++axis)
    conditions.insert(conditions.begin(),
                      equal(substitute(statement.subscripts[axis], iteration), cell[axis]));
  conditions = tidy_conditions(conditions);
  if (hidden.empty()) return conditions;
  if (!std::ranges::all_of(conditions, is_understood)) return std::nullopt;
  return project(conditions, hidden);
}

std::optional<std::vector<Expr>> missing_writes(const Program& program, const Expr& cell,
                                                const EarlyRead& read) {
  if (program.argument(cell->name) != nullptr) return std::vector<Expr>{};
  const std::vector<Site> sites = sites_in(program.body);
  const auto writes_it = [&](const Site& site) { return site.statement->array == cell->name; };
  std::vector<Expr> cases;
  for (const Site& writer : sites) {
    const size_t fixed = shared_depth(writer.loops, read.next.loops);
    if (writer.statement == read.next.statement || fixed > read.depth) break;
    const auto written = writes_it(writer) ? where_written(program, writer, fixed, cell) : std::nullopt;
    if (!written) continue;
    // Nothing else, and no earlier iteration, can have written the cell.
    if (std::ranges::count_if(sites, writes_it) == 1 && scope_depth(cell->name, writer.loops) == fixed)
      return not_implied(program, *written, read.facts);
    cases.push_back(conjunction(*written));
  }
  if (not_implied(program, {disjunction(cases)}, read.facts).empty()) return std::vector<Expr>{};
  return std::nullopt;
}

std::optional<std::vector<Expr>> conditions_to_read(const Program& program, const Expr& expr,
                                                    EarlyRead read) {
  const auto known = std::ssize(read.facts);
  std::vector<Expr> cells = loads_in(expr);
  std::ranges::reverse(cells);  // a subscript's own loads come before it
  for (const Expr& cell : cells) {
    append(read.facts, missing_bounds(program, cell, read.facts));
    const auto unwritten = missing_writes(program, cell, read);
    if (!unwritten) return std::nullopt;
    append(read.facts, *unwritten);
  }
  return std::vector(read.facts.begin() + known, read.facts.end());
}

}  // namespace tw
