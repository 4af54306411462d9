// What the plain recipes do for caches.
#include "analysis/footprint.h"
#include "recipes/plain.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::plain {
namespace {

// A window is taken to span this many planes.
constexpr double kPlanesInHand = 4;
constexpr int64_t kNarrowestStrip = 8;
// A larger result does not stay in the last cache for whoever reads it next.
constexpr double kLeastStreamedBytes = 64 << 20;
constexpr int64_t kLongRunBytes = 1 << 10;
constexpr int64_t kLineBytes = 64;

// A line that is partly streamed and partly not is slow, so the runs of stores have to be long or whole
// lines.
bool suits_streaming(const Scheduler& scheduler, const Site& site) {
  const Expr cell = target_of(*site.statement);
  const auto vectors = std::ranges::find_if(
      site.loops, [&](const Loop* loop) { return loop->marks.lanes > 1 && is_contiguous(cell, loop->name); });
  if (vectors == site.loops.end() ||
      likely_cells(scheduler, cell->name) * bytes_of(cell->type) < kLeastStreamedBytes)
    return false;
  const int64_t run = scheduler.likely_extent(site, (*vectors)->name) * bytes_of(cell->type);
  const int64_t row =
      scheduler.likely(scheduler.program().shape_of(cell->name).back()).value_or(1) * bytes_of(cell->type);
  return run >= kLongRunBytes || (run % kLineBytes == 0 && row % kLineBytes == 0);
}

}  // namespace

bool outgrows_cache(const Scheduler& scheduler, const LoopView& view) {
  const auto is_large = [&](const Expr& cell) {
    const double bytes = likely_cells(scheduler, cell->name) * bytes_of(cell->type);
    return mentions(cell, view.loop().name) && bytes > static_cast<double>(scheduler.target().cpu.l2_bytes);
  };
  return std::ranges::any_of(view.sites(),
                             [&](const Site& site) { return std::ranges::any_of(loads_of(site), is_large); });
}

// for i, j, k   becomes   for j_tile, i, j_strip, k
void block_stencil(Scheduler& scheduler, const Sweep& sweep, int64_t cache_bytes) {
  const std::vector<size_t> windows = window_levels(sweep);
  if (sweep.is_slanted || windows.empty() || windows.front() + 1 == sweep.loops.size())
    Scheduler::abandon("");
  const size_t level = windows.front() + 1;
  std::map<std::string, double> bytes;
  for (const Expr& cell : sweep.reads) bytes[cell->name] = bytes_of(cell->type);
  double row_bytes = 0;
  for (const auto& [array, each] : bytes) row_bytes += each;
  row_bytes *= product_of({sweep.loops.begin() + static_cast<ptrdiff_t>(level) + 1, sweep.loops.end()});
  const auto fitting =
      static_cast<int64_t>(static_cast<double>(cache_bytes) / 2 / (kPlanesInHand * row_bytes));
  const int64_t strip = std::max(power_of_two_below(fitting), kNarrowestStrip);
  if (2 * strip > sweep.loops[level].extent) Scheduler::abandon("");

  std::vector<int64_t> lengths(sweep.loops.size(), 1);
  lengths[level] = scheduler.knob("strip", strip, 2);
  scheduler.explain("The planes of a strip stay in the cache until the window has passed them.");
  const auto loops = split_sweep(scheduler, sweep, {{"strip", lengths}});
  scheduler.add("reorder {}", scheduler.references(sweep.statement, {loops[0][level], loops[0][level - 1]}));
}

void stream_results(Scheduler& scheduler, const Path& at) {
  const std::vector<Site> sites = LoopView(scheduler, at).sites();
  std::vector<std::string> ids;
  for (const Site& site : sites) {
    const Statement& statement = *site.statement;
    if (statement.reducer == Reducer::None && scope_depth(statement.array, site.loops) == 0 &&
        suits_streaming(scheduler, site) && accesses_to(statement.array, sites).size() == 1) {
      ids.push_back(statement.id);
    }
  }
  if (!ids.empty() && scheduler.knob("stream", 1, 0) != 0) scheduler.add("stream {}", join(ids, " "));
}

}  // namespace tw::plain
