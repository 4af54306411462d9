#include "recipes/updates.h"

#include "analysis/conflicts.h"
#include "analysis/contraction.h"
#include "recipes/loops.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// Whether the update would be a contraction, were it a reduction over `summed`.
bool is_contraction(const Site& site, const std::vector<std::string>& summed) {
  Statement reduction = *site.statement;
  reduction.reduced = summed;
  return as_contraction({site.loops, &reduction}).has_value();
}

void collect_update(Scheduler& scheduler, const std::string& id) {
  const Site site = scheduler.site(id);
  const std::string name = scheduler.unused_name(site.statement->array + "_sum");
  const std::vector<std::string> loops =
      names_of(slice(site.loops, scope_depth(site.statement->array, site.loops)));
  const Expr cell = target_of(*site.statement);
  const auto selects = [&](const std::string& loop) { return mentions(cell, loop); };
  const auto collect = [&](const std::string& loop) {
    scheduler.add("collect {} over {} as {}", id, scheduler.reference(id, loop), name);
  };

  // Tiles will reorder a contraction's loops anyway, and a GPU would launch a kernel for each outer term. On
  // a CPU, those of anything else stay as the user nested them.
  std::vector<std::string> sorted = loops;
  const auto summed = std::ranges::stable_partition(sorted, selects).begin();
  if (sorted != loops && (scheduler.target().is_gpu || is_contraction(site, {summed, sorted.end()}))) {
    const auto refused = scheduler.attempt([&] {
      without_large_temporaries(scheduler,
                                [&] { scheduler.add("reorder {}", scheduler.references(id, sorted)); });
      collect(*summed);
    });
    if (!refused) return;
  }
  for (auto loop = std::find_if(loops.rbegin(), loops.rend(), selects).base(); loop != loops.end(); ++loop) {
    if (!scheduler.attempt([&] { collect(*loop); })) return;
  }
}

}  // namespace

void collect_updates(Scheduler& scheduler) {
  std::vector<std::string> ids;
  for (const Site& site : sites_in(scheduler.program().body)) {
    const Statement& statement = *site.statement;
    if (statement.reducer != Reducer::None && !statement.is_reduction() && may_regroup(statement))
      ids.push_back(statement.id);
  }
  for (const std::string& id : ids) collect_update(scheduler, id);
}

}  // namespace tw
