// The blocks of attention on a GPU.
#include "recipes/tensor_attention.h"
#include "support/algorithm.h"

namespace tw {

void mark_balanced_grid(Scheduler& scheduler, const AttentionNest& nest) {
  const std::string& id = nest.values.statement;
  const Site site = scheduler.site(id);
  const Expr keys = extent_of(*site.loops[site.depth_of(nest.key_tiles).value_or(0)]);
  const bool is_uneven = mentions(keys, nest.row_tiles) && nest.pieces.empty();
  // Where data decide the work, or there is no loader to run ahead, the hardware's own order of blocks does
  // better.
  const bool is_persistent =
      scheduler.knob("persistent", scheduler.target().gpu.has_wgmma && loads_in(keys).empty() ? 1 : 0, 0) !=
      0;
  scheduler.add("grid {}{}{}", scheduler.references(id, nest.tasks()), is_persistent ? " persistent" : "",
                is_uneven ? " descending" : "");
}

void share_out_merge(Scheduler& scheduler, const AttentionNest& nest) {
  if (nest.merge.empty()) return;
  scheduler.add("grid {}", scheduler.references(nest.merge.front(), concat(nest.batch, {nest.row_tiles})));
  for (const std::string& id : nest.merge) {
    const Site site = scheduler.site(id);
    std::vector<std::string> loops = names_of(slice(site.loops, nest.batch.size() + 1));
    std::erase_if(loops, [&](const std::string& loop) { return contains(site.statement->reduced, loop); });
    if (!loops.empty()) scheduler.try_add("parallel {}", scheduler.references(id, loops));
  }
}

}  // namespace tw
