// The order in which persistent blocks take the row tiles of attention.
//
// A mask makes tiles uneven, and each block takes a fixed share of them. So the longest go first, within
// bands of heads whose keys and values fit the cache together, and the band is the one that leaves the
// busiest block least.
#include "analysis/conflicts.h"
#include "recipes/tensor_attention.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int64_t kCachedBytes = 20 << 20;
constexpr int64_t kMostPlayedTiles = 1 << 14;  // beyond these, the blocks' shares even out by themselves

// For each row tile, in tiles of keys; its start and its end cost about one more. Empty if sizes or data
// decide.
std::vector<int64_t> work_of_tiles(const Site& site, const AttentionNest& nest) {
  const Loop& rows = *site.loops[site.depth_of(nest.row_tiles).value_or(0)];
  const Expr keys = extent_of(*site.loops[site.depth_of(nest.key_tiles).value_or(0)]);
  std::vector<int64_t> work;
  for (int64_t tile = 0; tile < std::min(constant_extent(rows).value_or(0), kMostPlayedTiles); ++tile) {
    const auto count = as_integer(simplify(substitute(keys, {{rows.name, integer(tile)}})));
    if (!count) return {};
    work.push_back(std::max<int64_t>(*count, 0) + 1);
  }
  return work;
}

// Plays the order that lowering gives to `grid ... group=band persistent descending`.
int64_t busiest_block(const std::vector<int64_t>& work, int64_t batches, int64_t band, int64_t blocks) {
  std::vector<int64_t> loads(blocks);
  for (int64_t number = 0; number < std::min(batches * std::ssize(work), kMostPlayedTiles); ++number) {
    const int64_t block = number / blocks % 2 == 0 ? number % blocks : blocks - 1 - number % blocks;
    loads[block] += work[work.size() - 1 - number / band % work.size()];
  }
  return std::ranges::max(loads);
}

}  // namespace

void mark_balanced_grid(Scheduler& scheduler, const AttentionNest& nest, int64_t bytes_of_a_batch) {
  const std::string& id = nest.values.statement;
  const Site site = scheduler.site(id);
  const Expr keys = extent_of(*site.loops[site.depth_of(nest.key_tiles).value_or(0)]);
  const bool is_uneven = mentions(keys, nest.row_tiles) && nest.pieces.empty();
  const std::vector<int64_t> work = is_uneven ? work_of_tiles(site, nest) : std::vector<int64_t>{};
  int64_t batches = 1;
  for (const std::string& loop : nest.batch)
    batches = std::min(batches * scheduler.likely_extent(site, loop), kLargestSize);
  const int64_t heads = nest.batch.empty() ? 1 : scheduler.likely_extent(site, nest.batch.back());

  const int64_t blocks = scheduler.target().gpu.multiprocessors;
  int64_t band = 1;
  for (int64_t wider = 2; is_uneven && wider <= std::min(heads, kCachedBytes / bytes_of_a_batch); ++wider) {
    if (heads % wider == 0 && (work.empty() || busiest_block(work, batches, wider, blocks) <
                                                   busiest_block(work, batches, band, blocks)))
      band = wider;
  }
  band = scheduler.knob("band", band);
  // Where data decide the work, or there is no wgmma to keep fed, the hardware's own order of blocks balances
  // better.
  const bool is_persistent =
      scheduler.knob("persistent", scheduler.target().gpu.has_wgmma && loads_in(keys).empty() ? 1 : 0, 0) !=
      0;
  scheduler.add("grid {}{}{}{}", scheduler.references(id, nest.tasks()),
                band > 1 ? fmt::format(" group={}", band) : "", is_persistent ? " persistent" : "",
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
