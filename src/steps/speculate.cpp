// speculate t:   t = sum(k, f) where keep[i];  y = t if keep[i] else 0   becomes   t = sum(k, f);  y = ...
//
// A temporary is computed where it is not wanted too, which frees its loops to be tiled and its reader to
// sink. Right if each element has one definition, and that reads only what exists.
#include "analysis/footprint.h"
#include "analysis/readable.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {

void steps::speculate(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  const Site site = site_of(program, id);
  require_sole_definition(program, site, "computed where it is not wanted");
  Statement& statement = statement_of(program, id);
  statement.conditions.clear();
  const size_t owner = scope_depth(statement.array, site.loops);
  std::vector<std::string> own = names_of(slice(site.loops, owner));
  std::erase_if(own, [&](const std::string& loop) { return contains(statement.reduced, loop); });
  if (const auto conflict = find_conflict(program, {site}, {site}, {owner, differ_in(own)}))
    refuse("without its conditions, " + conflict->describe(own), "Leave this step out");
  const std::vector<Expr> facts = domain_of(site);
  const Expr needed = conjunction(concat(facts, {equal(statement.value, statement.value)}));
  if (!missing_bounds(program, target_of(statement), facts).empty() ||
      conditions_to_read(program, needed, {site, site.loops.size(), facts}) != std::vector<Expr>{}) {
    refuse(fmt::format("without its conditions, {} might use elements that do not exist", id),
           "Leave this step out");
  }
}

}  // namespace tw
