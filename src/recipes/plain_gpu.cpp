// Chooses the recipe for each sweep of a nest on a GPU. Loops that have to run in order stay on the host,
// which launches the kernels inside them.
#include "recipes/plain.h"

namespace tw::plain {

void schedule_on_gpu(Scheduler& scheduler, const Path& at, Report& report) {
  const auto tries = [&](const std::string& kind, const std::function<void()>& recipe) {
    return try_recipe(scheduler, kind, report, recipe);
  };
  const Freedom freedom = LoopView(scheduler, at).freedom();
  if (freedom == Freedom::Independent) {
    const Sweep sweep = sweep_at(scheduler, at);

    if (!tries("a scatter", [&] { privatize_in_blocks(scheduler, sweep, report); }) &&
        !tries("a transpose", [&] { tile_transpose(scheduler, sweep, report); }) &&
        !tries("rows", [&] { schedule_rows_on_gpu(scheduler, sweep, report); })) {
      schedule_map_on_gpu(scheduler, sweep, report);
    }
    return;
  }
  if (report.why_sequential.empty()) {
    const LoopView view(scheduler, at);
    const auto conflict = carried_conflict(scheduler.program(), view.loop(), view.outer());
    report.why_sequential = conflict ? conflict->describe({view.loop().name}) : "it has one iteration";
  }
  const Sweep one_row{.statement = at.statement, .depth = at.depth};
  if (freedom == Freedom::Reduced && tries("rows", [&] { schedule_rows_on_gpu(scheduler, one_row, report); }))
    return;
  for (const Path& child : LoopView(scheduler, at).children()) schedule_on_gpu(scheduler, child, report);
}

}  // namespace tw::plain
