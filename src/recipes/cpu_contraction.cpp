// A contraction on a CPU. Each thread takes a rectangle of the result and packs its own operands, so threads
// never wait for one another:
//
//   parallel i0, j0                    the thread's rectangle
//     for k0:  pack the rows           a panel, for the last cache
//       for j1:  pack the columns      a block, for L2
//         for i1                       a sliver of the panel stays in L1
//           for j2:  for k1: i2 x j3   a tile of vector registers
#include <cmath>

#include "analysis/footprint.h"
#include "recipes/contraction.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr double kFmaPorts = 2;
constexpr double kLoadPorts = 2;
constexpr double kFmaLatency = 4;
constexpr int64_t kPanelBytes = 4 << 20;
// Below this many vector operations for each, starting more threads costs more than it saves.
constexpr double kLeastWorkOfAThread = 20000;

struct RegisterTile {
  int64_t rows = 1;
  int64_t vectors = 1;
};

// The tile that takes the fewest cycles, counting the padding at the edges and the stores at the end.
RegisterTile choose_register_tile(const CpuMachine& machine, const ContractionNest& nest, int64_t lanes) {
  const int64_t spare = machine.has_fma && nest.operands.size() == 2 ? 1 : 2;
  RegisterTile best;
  double least = INFINITY;
  for (int64_t vectors = 1; vectors <= 4; ++vectors) {
    for (int64_t rows = 1; rows * vectors + vectors + spare <= machine.vector_registers && rows <= 16;
         ++rows) {
      const auto products = static_cast<double>(rows * vectors);
      const auto loads = static_cast<double>(rows + vectors);
      // Columns stream from L2, so a tile that uses each of them for few rows stalls a little.
      const double stream = 0.15 * static_cast<double>(vectors * lanes * bytes_of(nest.type)) / 32;
      const double step =
          std::max({products / kFmaPorts, loads / kLoadPorts, kFmaLatency + 0.5}) + 0.02 * loads + stream;
      const auto tiles = static_cast<double>(ceil_div(nest.row.extent, rows) *
                                             ceil_div(nest.column.extent, vectors * lanes));
      const double cycles = tiles * (step * std::min(nest.terms(), 256.0) + 2 * products + 20);
      if (cycles < least) {
        least = cycles;
        best = {rows, vectors};
      }
    }
  }
  return best;
}

struct Rectangle {
  int64_t rows = 1;
  int64_t columns = 1;
};

// The rectangle with which the busiest thread finishes first. Each packs its rows and its columns for itself.
Rectangle choose_rectangle(const ContractionNest& nest, Rectangle granule, int64_t most_rows, int64_t threads,
                           int64_t lanes) {
  Rectangle best;
  double least = INFINITY;
  const int64_t fewest_down = ceil_div(nest.row.extent, most_rows);
  for (int64_t down = fewest_down; down < fewest_down + threads; ++down) {
    for (int64_t across = 1; across <= threads; ++across) {
      const Rectangle each{round_up(ceil_div(nest.row.extent, down), granule.rows),
                           round_up(ceil_div(nest.column.extent, across), granule.columns)};
      const double tasks = nest.batches() * static_cast<double>(ceil_div(nest.row.extent, each.rows) *
                                                                ceil_div(nest.column.extent, each.columns));
      const double compute =
          static_cast<double>(each.rows * each.columns) / (kFmaPorts * static_cast<double>(lanes));
      const double packing = 0.5 * static_cast<double>(each.rows) + 0.6 * static_cast<double>(each.columns);
      const double cycles = std::ceil(tasks / static_cast<double>(threads)) * (compute + packing);
      if (cycles < least) {
        least = cycles;
        best = each;
      }
    }
  }
  return best;
}

// The least tile size, a multiple of `granule`, that covers `extent` in as few tiles as `most` would.
int64_t balanced_tile(int64_t extent, int64_t most, int64_t granule) {
  most = std::max(most / granule, int64_t{1}) * granule;
  return round_up(ceil_div(extent, ceil_div(extent, most)), granule);
}

// The depth loops after tiling: `outer` count tiles, and `inner` run through one.
struct DepthTiles {
  std::vector<std::string> outer, inner;
  int64_t size = 1;
};

// A tile gets about `wanted` terms, from the densest loops first.
DepthTiles tile_depth(Scheduler& scheduler, const ContractionNest& nest, int64_t wanted, int64_t lanes) {
  DepthTiles tiles;
  for (auto dimension = nest.depth.rbegin(); dimension != nest.depth.rend(); ++dimension) {
    const int64_t room = wanted / tiles.size;
    if (room < 2 && !tiles.inner.empty()) {
      tiles.outer.insert(tiles.outer.begin(), dimension->loop);
      continue;
    }
    const int64_t size =
        balanced_tile(dimension->extent, room, tiles.inner.empty() && dimension->extent > room ? lanes : 1);
    const std::vector<std::string> parts = scheduler.split(nest.statement, dimension->loop, {size});
    tiles.outer.insert(tiles.outer.begin(), parts[0]);
    tiles.inner.insert(tiles.inner.begin(), parts[1]);
    tiles.size *= size;
  }
  return tiles;
}

// Vectorizes a copy along the loop in which its buffer is dense.
void vectorize_copy(Scheduler& scheduler, const std::string& copy, int64_t lanes) {
  const Site site = scheduler.site(copy);
  const auto dense = std::ranges::find_if(
      site.loops, [&](const Loop* loop) { return is_contiguous(target_of(*site.statement), loop->name); });
  if (dense == site.loops.end()) return;
  const std::string loop = (*dense)->name;
  const std::string innermost = site.loops.back()->name;
  if (loop != innermost) scheduler.try_add("reorder {}", scheduler.references(copy, {innermost, loop}));
  scheduler.try_add("vectorize {} {}", scheduler.reference(copy, loop), lanes);
}

}  // namespace

void schedule_cpu_contraction(Scheduler& scheduler, const ContractionNest& nest) {
  const CpuMachine& machine = scheduler.target().cpu;
  const std::string& id = nest.statement;
  const int64_t bytes = bytes_of(nest.type);
  const int64_t lanes = machine.vector_bytes / bytes;
  const RegisterTile modelled = choose_register_tile(machine, nest, lanes);
  const Rectangle tile{scheduler.knob("tile_rows", modelled.rows),
                       scheduler.knob("tile_vectors", modelled.vectors) * lanes};

  const int64_t depth = scheduler.knob("block_depth", 2048 / bytes);
  const double work = nest.batches() * nest.terms() *
                      static_cast<double>(nest.row.extent * nest.column.extent) / static_cast<double>(lanes);
  const auto threads = static_cast<int64_t>(
      std::clamp(work / kLeastWorkOfAThread, 1.0, static_cast<double>(scheduler.target().threads)));
  const Rectangle rectangle = choose_rectangle(nest, tile, kPanelBytes / (depth * bytes), threads, lanes);
  const auto terms = static_cast<int64_t>(std::min(nest.terms(), static_cast<double>(depth)));
  const int64_t panel_rows = round_up(scheduler.knob("panel_rows", rectangle.rows), tile.rows);
  const int64_t block_columns = round_up(
      scheduler.knob("block_columns",
                     balanced_tile(rectangle.columns, machine.l2_bytes / 2 / (terms * bytes), tile.columns)),
      tile.columns);
  const int64_t panel_columns = round_up(scheduler.knob("panel_columns", rectangle.columns), tile.columns);

  scheduler.explain(fmt::format("Tiles for threads, for the caches, and {} x {} for the registers.",
                                tile.rows, tile.columns));
  const std::vector<std::string> i = scheduler.split(id, nest.row.loop, {panel_rows, tile.rows});
  // Counting in register tiles lets the blocks of a panel end early without cutting one of those tiles.
  const std::string& column = nest.column.loop;
  const std::vector<std::string> strips =
      scheduler.split(id, column, {tile.columns}, {column + "_strip", column + "3"});
  std::vector<std::string> j = scheduler.split(
      id, strips[0], {panel_columns / tile.columns, std::min(block_columns, panel_columns) / tile.columns},
      {column + "0", column + "1", column + "2"});
  j.push_back(strips[1]);
  const DepthTiles k = tile_depth(scheduler, nest, depth, lanes);
  const std::vector<std::string> shared_out = concat(loops_of(nest.batch), {i[0], j[0]});
  scheduler.add("reorder {}", join(concat(concat(shared_out, k.outer),
                                          concat(concat({j[1], i[1], j[2]}, k.inner), {i[2], j[3]})),
                                   " "));
  const std::vector<std::string> epilogue = sink_epilogue(scheduler, nest, id, j[2]);

  scheduler.explain("Pack the operands in the order in which the tile reads them, and sum in registers.");
  std::vector<std::string> copies;
  for (const Operand& operand : nest.operands) {
    const std::string name = copies.emplace_back(scheduler.unused_name(operand.array + "_packed"));
    // Rows are only ever broadcast, so they keep the direction in which they are dense.
    const bool along_depth = !operand.is_column && !is_contiguous(operand.cell, nest.row.loop);
    const std::vector<std::string> layout = operand.is_column ? concat(concat({j[2]}, k.inner), {j[3]})
                                            : along_depth     ? concat({i[1], i[2]}, k.inner)
                                                              : concat(concat({i[1]}, k.inner), {i[2]});
    // Rows a multiple of 4 KB apart would compete for one set of the cache.
    const bool aliases = along_depth && k.size * bytes % 1024 == 0;
    scheduler.add("stage {} at {} as {} heap{}", operand.array, operand.is_column ? j[1] : k.outer.back(),
                  buffer_layout(scheduler, id, operand.array, name, layout),
                  aliases ? fmt::format(" pad={}", 64 / bytes) : "");
    if (operand.is_extracted) scheduler.add("inline {}", operand.array);
  }
  const std::string result = scheduler.site(id).statement->array;
  const std::string sums = scheduler.unused_name("sums");
  const std::string write_back = fresh_name(sums + "_out", statement_ids(scheduler.program()));
  scheduler.add("stage {} at {} in {} as {}[{},{}] register", result, scheduler.reference(id, j[2]), id, sums,
                i[2], j[3]);

  scheduler.explain("Vectors, unrolling and threads.");
  for (const std::string& statement : concat({id, write_back}, epilogue)) {
    scheduler.add("vectorize {} {}", scheduler.reference(statement, j[3]), lanes);
    scheduler.add("unroll {}", scheduler.reference(statement, i[2]));
  }
  scheduler.add("unroll {} {}", scheduler.reference(id, k.inner.back()), scheduler.knob("unroll", 4));
  for (const std::string& copy : copies) vectorize_copy(scheduler, copy, lanes);
  if (scheduler.knob("prefetch", 1, 0) != 0)
    scheduler.add("prefetch {} at {}", result, scheduler.reference(id, j[2]));
  if (threads > 1) scheduler.add("parallel {}", join(shared_out, " "));
}

}  // namespace tw
