// Attention on a GPU's threads: a block for each tile of rows, and a thread for each row.
#include "recipes/attention.h"
#include "recipes/tensor_attention.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int64_t kRows = 64;
constexpr int64_t kKeys = 16;
constexpr int64_t kBlocksOfAMultiprocessor = 8;

}  // namespace

AttentionNest schedule_gpu_attention(Scheduler& scheduler, const AttentionPattern& pattern) {
  if (scheduler.target().gpu.has_mma && pattern.operand_types && is_half(pattern.operand_types->back())) {
    AttentionNest nest;
    const auto abandoned = scheduler.attempt([&] { nest = schedule_tensor_attention(scheduler, pattern); });
    if (!abandoned) return nest;
    scheduler.note(fmt::format("{}: not scheduled on tensor cores, since {}.", pattern.maximum, *abandoned));
  }
  AttentionTiles tiles{.rows = scheduler.knob("block_rows", std::min(pattern.row.extent, kRows)),
                       .keys = scheduler.knob("block_keys", kKeys)};
  tiles.pieces = scheduler.knob(
      "pieces",
      pieces_for(pattern, tiles, kBlocksOfAMultiprocessor * scheduler.target().gpu.multiprocessors));
  AttentionNest nest = tile_attention(scheduler, pattern, tiles);
  scheduler.add("grid {}", scheduler.references(nest.values.statement, nest.tasks()));
  if (!nest.merge.empty())
    scheduler.add("grid {}", scheduler.references(nest.merge.front(), concat(nest.batch, {nest.row_tiles})));
  scheduler.add("bind {}", nest.rows);
  return nest;
}

}  // namespace tw
