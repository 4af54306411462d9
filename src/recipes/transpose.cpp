// A sweep that reads in one direction and writes in another. Each tile is read along its rows into a buffer
// that is near at hand, and leaves along its columns, so memory only ever sees whole lines.
#include "analysis/footprint.h"
#include "recipes/plain.h"
#include "support/algorithm.h"

namespace tw::plain {
namespace {

constexpr int64_t kSide = 64;
constexpr int64_t kMostTileBytes = 32 << 10;
// A smaller plane stays in the nearest cache anyway.
constexpr int64_t kLeastPlane = 2048;
constexpr int64_t kBankBytes = 4;

struct Crossing {
  size_t level = 0;  // of the loop along which those cells are dense
  std::vector<Expr> cells;
};

Crossing find_crossing(const Sweep& sweep) {
  const Dimension& dense = sweep.loops.back();
  for (size_t level = sweep.loops.size() - 1; level-- > 0;) {
    Crossing crossing{level};
    std::ranges::copy_if(sweep.cells(), std::back_inserter(crossing.cells), [&](const Expr& cell) {
      return is_contiguous(cell, sweep.loops[level].loop) && mentions(cell, dense.loop) &&
             !mentions(cell->operands.back(), dense.loop) && loads_in(cell).size() == 1;
    });
    if (!crossing.cells.empty() && dense.extent * sweep.loops[level].extent >= kLeastPlane) return crossing;
  }
  Scheduler::abandon("");
}

// The lengths across and along the stores. A short side leaves its share to the other.
std::pair<int64_t, int64_t> choose_tile(const Target& target, const Sweep& sweep, const Crossing& crossing) {
  int64_t bytes = 0;
  for (const Expr& cell : crossing.cells) bytes += bytes_of(cell->type);
  int64_t side = kSide;
  const int64_t room =
      target.is_gpu ? std::min(kMostTileBytes, target.gpu.shared_bytes_per_block) : kMostTileBytes;
  while (side > 1 && side * (side + 1) * bytes > room) side /= 2;
  const auto fitted = [](const Dimension& loop, int64_t most) {
    return std::min(most, loop.is_known ? loop.extent : power_of_two_above(loop.extent));
  };
  const auto beside = [&](int64_t other) { return power_of_two_below(side * (side + 1) / (other + 1)); };
  const int64_t along = fitted(sweep.loops.back(), beside(fitted(sweep.loops[crossing.level], side)));
  return {fitted(sweep.loops[crossing.level], along < side ? beside(along) : side), along};
}

// Gives the statements that copy. An array that is also used in another way stays where it is.
std::vector<std::string> stage_tiles(Scheduler& scheduler, const Sweep& sweep, const Crossing& crossing,
                                     const std::string& tile) {
  std::vector<std::string> copies;
  for (const Expr& cell : crossing.cells) {
    if (std::ranges::count(sweep.cells(), cell->name, [](const Expr& it) { return it->name; }) > 1) continue;
    const std::string name = scheduler.unused_name(cell->name + "_tile");
    // An odd number of banks from row to row spreads a column over all of them.
    const std::string memory = scheduler.target().is_gpu
                                   ? fmt::format("shared pad={}", ceil_div(kBankBytes, bytes_of(cell->type)))
                                   : "register";
    if (scheduler.try_add("stage {} at {} as {} {}", cell->name, scheduler.reference(sweep.statement, tile),
                          name, memory))
      copies.push_back(contains(sweep.reads, cell) ? name : name + "_out");
  }
  return copies;
}

}  // namespace

void tile_transpose(Scheduler& scheduler, const Sweep& sweep, Report& report) {
  if (sweep.is_slanted || !LoopView(scheduler, sweep.last()).children().empty()) Scheduler::abandon("");
  const Crossing crossing = find_crossing(sweep);
  const Target& target = scheduler.target();
  const int64_t lanes = target.is_gpu ? 0 : cpu_lanes(scheduler, LoopView(scheduler, sweep.last()));
  const auto [across, along] = choose_tile(target, sweep, crossing);
  std::vector<int64_t> lengths(sweep.loops.size(), 1);
  lengths[crossing.level] = scheduler.knob("tile_across", across, 2);
  lengths.back() = scheduler.knob("tile_along", along, 2);
  if (lengths[crossing.level] < 2 || lengths.back() < 2) Scheduler::abandon("");

  scheduler.explain("Tiles turn round in a buffer.");
  const auto loops = split_sweep(scheduler, sweep, {{"in_tile", lengths}});
  std::vector<std::string> tiles = loops[0];
  // A CPU's prefetchers follow the rows that are read, while stores do not wait.
  if (!target.is_gpu) std::swap(tiles[crossing.level], tiles.back());
  nest_in_order(scheduler, sweep.statement, concat(tiles, loops[1]));
  const std::vector<std::string> copies = stage_tiles(scheduler, sweep, crossing, tiles.back());
  const std::string inside = scheduler.references(sweep.statement, loops[1]);
  if (target.is_gpu) {
    scheduler.add("grid {}", scheduler.references(sweep.statement, tiles));
    scheduler.add("parallel {}", inside);
    append_unique(report.blocks, tiles);
    append_unique(report.threads, loops[1]);
    return;
  }
  for (const std::string& statement : concat(copies, {sweep.statement})) {
    const Loop& innermost = *scheduler.site(statement).loops.back();
    if (constant_extent(innermost) >= lanes)
      scheduler.try_add("vectorize {} {}", scheduler.reference(statement, innermost.name), lanes);
  }
  append_unique(report.vectors, sweep.loops.back().loop);
}

}  // namespace tw::plain
