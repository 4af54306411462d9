// What the plain recipes do for caches.
#include "analysis/common_part.h"
#include "analysis/footprint.h"
#include "recipes/contraction.h"
#include "recipes/plain.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::plain {
namespace {

// A window is taken to span this many planes.
constexpr double kPlanesInHand = 4;
constexpr int64_t kNarrowestStrip = 8;
constexpr int64_t kFewestStrips = 3;
// A larger result does not stay in the last cache for whoever reads it next.
constexpr double kLeastStreamedBytes = 64 << 20;
constexpr int64_t kLeastReusedCost = 12;  // that of one function
constexpr int64_t kLongRunBytes = 1 << 10;
constexpr int64_t kCpuLineBytes = 64;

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
  return run >= kLongRunBytes || (run % kCpuLineBytes == 0 && row % kCpuLineBytes == 0);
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
  if (kFewestStrips * strip > sweep.loops[level].extent) Scheduler::abandon("");

  std::vector<int64_t> lengths(sweep.loops.size(), 1);
  lengths[level] = scheduler.knob("strip", strip, 2);
  scheduler.explain("The planes of a strip stay in the cache until the window has passed them.");
  const auto loops = split_sweep(scheduler, sweep, {{"strip", lengths}});
  scheduler.add("reorder {}", scheduler.references(sweep.statement, {loops[0][level], loops[0][level - 1]}));
}

void reuse_values(Scheduler& scheduler, const Sweep& rows) {
  std::vector<std::pair<std::string, std::string>> pairs;
  const std::vector<Site> sites = LoopView(scheduler, rows.last()).sites();
  for (auto first = sites.begin(); first != sites.end(); ++first) {
    for (auto later = first + 1; later != sites.end(); ++later) {
      const Expr part = are_passes_over_one_range(*first, *later) ? common_part(*first, *later) : Expr();
      if (part && first->loops.size() > rows.depth + rows.loops.size() && cost_of(part) >= kLeastReusedCost &&
          scheduler.likely_extent(*first, first->loops.back()->name) * bytes_of(part->type) <=
              scheduler.target().cpu.l2_bytes) {
        pairs.emplace_back(first->statement->id, later->statement->id);
      }
    }
  }
  for (const auto& [first, later] : pairs)
    scheduler.try_add("reuse {} in {} as {}", first, later, scheduler.unused_name(first + "_kept"));
}

void prefetch_next_row(Scheduler& scheduler, const Path& at) {
  std::string step;
  int64_t dearest = kLeastReusedCost - 1;
  for (const Site& site : LoopView(scheduler, at).sites()) {
    // A pass that sums is cut into tiles of vectors, and prefetches go by tiles.
    const size_t depth = site.loops.size();
    if (depth < at.depth + 3 || site.loops.back()->marks.lanes == 1 ||
        cost_of(site.statement->value) <= dearest)
      continue;
    const LoopView tiles(scheduler, {site.statement->id, depth - 2});
    const auto is_row = [&](const Expr& cell) {
      return cell->operands.size() > 1 && mentions(cell->operands.back(), tiles.loop().name) &&
             is_contiguous(cell, site.loops.back()->name) && mentions(cell, site.loops[depth - 3]->name);
    };
    const std::vector<Expr> cells = loads_in(site.statement->value);
    const auto row = std::ranges::find_if(cells, is_row);
    if (row == cells.end() || !outgrows_cache(scheduler, tiles) ||
        scheduler.likely(scheduler.program().shape_of((*row)->name).back()).value_or(0) *
                bytes_of((*row)->type) >
            scheduler.target().cpu.l2_bytes / 4) {
      continue;
    }
    dearest = cost_of(site.statement->value);
    step = fmt::format("prefetch {} at {} distance={}", (*row)->name, tiles.reference(), tiles.extent());
  }
  if (!step.empty() && scheduler.knob("prefetch", 1, 0) != 0) scheduler.try_add("{}", step);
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
