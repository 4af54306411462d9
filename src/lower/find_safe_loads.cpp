// A conditional evaluates only its chosen branch, so its loads cannot be made for a whole vector at once.
// They can if every one of them finds a value wherever the statement runs, which is usual:
//
//   y[i] = a[i] if x[i] > 0 else b[i]        both branches are loaded, and the lanes choose
//   y[i] = a[i-1] if i > 0 else 0            a[-1] does not exist, so the lanes go one by one
#include "analysis/readable.h"
#include "lower/passes.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::lowering {

void find_safe_loads(Context& context) {
  for (const Site& site : sites_in(context.program.body)) {
    const Statement& statement = *site.statement;
    if (statement.is_copy ||
        std::ranges::none_of(site.loops, [](const Loop* loop) { return loop->marks.lanes > 1; }))
      continue;
    const std::vector<Expr> certain = certain_loads(statement.value);
    std::vector<Expr> conditional = loads_in(statement.value);
    std::erase_if(conditional, [&](const Expr& cell) { return contains(certain, cell); });
    const auto exists = [&](const Expr& cell) {
      try {
        return conditions_to_read(context.program, cell, {site, site.loops.size(), domain_of(site)}) ==
               std::vector<Expr>{};
      } catch (const Error&) {
        return false;  // past the solver's limits, which an optimisation must not fail for
      }
    };
    if (!conditional.empty() && std::ranges::all_of(conditional, exists))
      context.loads_safely.insert(statement.id);
  }
}

}  // namespace tw::lowering
