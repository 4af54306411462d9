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

bool is_streamed(const Scheduler& scheduler, const Expr& cell) {
  return likely_cells(scheduler, cell->name) * bytes_of(cell->type) >= kLeastStreamedBytes;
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

void align_vectors(Scheduler& scheduler, const Sweep& sweep, Report& report) {
  const LoopView view(scheduler, sweep.last());
  const int64_t lanes = cpu_lanes(scheduler, view);
  const int64_t lead = lead_of_stores(scheduler, sweep, scheduler.target().cpu.vector_bytes) % lanes;
  if (lead == 0 || !is_streamed(scheduler, sweep.writes.front()) || view.strides().other > 0 ||
      !view.runs_in_lockstep())
    Scheduler::abandon("");
  const std::string& dense = sweep.loops.back().loop;
  scheduler.add("vectorize {}", scheduler.split(sweep.statement, dense, {lanes},
                                                {dense + "_vector", dense + "_lane"}, lead)[1]);
  append_unique(report.vectors, dense);
}

void stream_results(Scheduler& scheduler, const Path& at) {
  const std::vector<Site> sites = LoopView(scheduler, at).sites();
  std::vector<std::string> ids;
  for (const Site& site : sites) {
    const Statement& statement = *site.statement;
    const auto is_in_lanes = [&](const Loop* loop) {
      return loop->marks.lanes > 1 && is_contiguous(target_of(statement), loop->name);
    };
    if (statement.reducer != Reducer::None || scope_depth(statement.array, site.loops) > 0 ||
        std::ranges::none_of(site.loops, is_in_lanes) || accesses_to(statement.array, sites).size() > 1) {
      continue;
    }
    if (is_streamed(scheduler, target_of(statement))) ids.push_back(statement.id);
  }
  if (!ids.empty() && scheduler.knob("stream", 1, 0) != 0) scheduler.add("stream {}", join(ids, " "));
}

}  // namespace tw::plain
