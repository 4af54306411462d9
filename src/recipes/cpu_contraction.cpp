// A contraction on a CPU. Each thread takes a rectangle of the result and packs its own operands, so threads
// never wait for one another:
//
//   parallel i0, j0                    the thread's rectangle
//     for k0:  pack the rows           a panel, for the last cache
//       for j1:  pack the columns      a block, for L2
//         for i1                       a sliver of the panel
//           for j2:  for k1: i2 x j3   a tile of vector registers
#include <cmath>

#include "analysis/footprint.h"
#include "recipes/contraction.h"
#include "recipes/register_tile.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// A deep block makes few passes over the result, which stall on memory, for a sliver that only L2 can keep.
constexpr int64_t kDepthBytes = 4 << 10;
constexpr int64_t kPanelBytes = 4 << 20;
constexpr int64_t kFewColumns = 64;
constexpr int64_t kRowsOfAShortPanel = 256;
constexpr int64_t kLongestPanel = 4096;
constexpr int64_t kWidestPanel = 1 << 20;
// Below this many vector operations for each, starting more threads costs more than it saves.
constexpr double kLeastWorkOfAThread = 20000;

// With sizes only guessed, smaller rectangles that threads take as they come even out the error.
constexpr int64_t kGuessedTasksOfAThread = 4;
constexpr int64_t kPrefetchedRows = 8;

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
    for (int64_t across = 1; across <= 2 * ceil_div(threads, down) && across <= threads; ++across) {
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

// Sizes are in elements, and multiples of the register tile.
struct Blocking {
  Rectangle panel;
  int64_t block_columns = 1;
  Rectangle tile;
  int64_t depth = 1;
  int64_t lanes = 1;
  int64_t threads = 1;
  bool is_guessed = false;
};

Blocking choose_blocking(Scheduler& scheduler, const ContractionNest& nest) {
  const CpuMachine& machine = scheduler.target().cpu;
  const int64_t bytes = bytes_of(nest.type);
  const int64_t lanes = machine.vector_bytes / bytes;
  const RegisterTile modelled = choose_register_tile(machine, {.rows = nest.row.extent,
                                                               .columns = nest.column.extent,
                                                               .terms = nest.terms(),
                                                               .type = nest.type,
                                                               .is_plain = nest.operands.size() == 2});
  const Rectangle tile{scheduler.knob("tile_rows", modelled.rows),
                       scheduler.knob("tile_vectors", modelled.vectors) * lanes};
  const int64_t depth = scheduler.knob("block_depth", kDepthBytes / bytes);
  const int64_t line_bytes = bytes * static_cast<int64_t>(std::min(nest.terms(), static_cast<double>(depth)));

  const double work = nest.batches() * nest.terms() *
                      static_cast<double>(nest.row.extent * nest.column.extent) / static_cast<double>(lanes);
  const auto threads = static_cast<int64_t>(
      std::clamp(work / kLeastWorkOfAThread, 1.0, static_cast<double>(scheduler.target().threads)));
  const bool is_guessed = threads > 1 && !(nest.row.is_known && nest.column.is_known);
  // Columns that are cheap to pack again do not need a panel that outgrows L2.
  const bool has_few_columns = nest.column.extent <= kFewColumns;
  const int64_t panel_bytes = has_few_columns
                                  ? std::clamp(kRowsOfAShortPanel * line_bytes, machine.l2_bytes / 4,
                                               std::max(kPanelBytes, machine.l2_bytes))
                                  : kPanelBytes;
  const Rectangle rectangle =
      choose_rectangle(nest, tile, std::max(std::min(panel_bytes / line_bytes, kLongestPanel), tile.rows),
                       is_guessed ? kGuessedTasksOfAThread * threads : threads, lanes);
  const Rectangle panel{
      round_up(scheduler.knob("panel_rows", rectangle.rows), tile.rows),
      round_up(scheduler.knob("panel_columns", std::min(rectangle.columns, kWidestPanel)), tile.columns)};
  // Half of L2, which the rows and the result pass through as well.
  const int64_t block_columns = scheduler.knob(
      "block_columns", balanced_tile(panel.columns, machine.l2_bytes / 2 / line_bytes, tile.columns));
  return {
      panel,     std::min(round_up(block_columns, tile.columns), panel.columns), tile, depth, lanes, threads,
      is_guessed};
}

class CpuContraction {
 public:
  CpuContraction(Scheduler& scheduler, const ContractionNest& nest)
      : scheduler_(scheduler),
        nest_(nest),
        id_(nest.statement),
        blocking_(choose_blocking(scheduler, nest)) {}

  void schedule() {
    tile();
    const std::vector<std::string> epilogue = sink_epilogue(scheduler_, nest_, id_, j_[2]);
    const std::string result = scheduler_.site(id_).statement->array;

    scheduler_.explain("Pack the operands in the order in which the tile reads them, and sum in registers.");
    std::vector<std::string> copies;
    for (const Operand& operand : nest_.operands) copies.push_back(pack(operand));
    const std::string sums = scheduler_.unused_name("sums");
    const std::string write_back = fresh_name(sums + "_out", statement_ids(scheduler_.program()));
    scheduler_.add("stage {} at {} in {} as {}[{},{}] register", result, scheduler_.reference(id_, j_[2]),
                   id_, sums, i_[2], j_[3]);

    scheduler_.explain("Vectors, unrolling and threads.");
    for (const std::string& statement : concat({id_, write_back}, epilogue)) {
      scheduler_.add("vectorize {} {}", scheduler_.reference(statement, j_[3]), blocking_.lanes);
      scheduler_.add("unroll {}", scheduler_.reference(statement, i_[2]));
    }
    scheduler_.add(
        "unroll {} {}", scheduler_.reference(id_, k_.inner.back()),
        scheduler_.knob("unroll", nest_.term_cost < 4 ? depth_unroll(scheduler_.target().cpu) : 1));
    for (const std::string& copy : copies) vectorize_copy(copy);
    if (scheduler_.knob("prefetch", 1, 0) != 0) prefetch(result, copies);
    if (blocking_.threads > 1) {
      scheduler_.add("parallel {}{}", scheduler_.references(id_, shared_out_),
                     blocking_.is_guessed ? " dynamic" : "");
    }
  }

 private:
  void tile() {
    const auto& [rows, columns] = blocking_.tile;
    scheduler_.explain(
        fmt::format("Tiles for threads, for the caches, and {} x {} for the registers.", rows, columns));
    i_ = scheduler_.split(id_, nest_.row.loop, {blocking_.panel.rows, rows});
    // Counting in register tiles lets the blocks of a panel end early without cutting one of those tiles.
    const std::string& name = nest_.column.loop;
    const std::vector<std::string> strips =
        scheduler_.split(id_, name, {columns}, {name + "_strip", name + "3"});
    j_ = scheduler_.split(id_, strips[0],
                          {blocking_.panel.columns / columns, blocking_.block_columns / columns},
                          {name + "0", name + "1", name + "2"});
    j_.push_back(strips[1]);
    k_ = tile_depth(scheduler_, nest_, blocking_.depth, blocking_.lanes);
    shared_out_ = concat(loops_of(nest_.batch), {i_[0], j_[0]});
    std::vector<std::string> order = concat(shared_out_, k_.outer);
    append(order, concat(concat({j_[1], i_[1], j_[2]}, k_.inner), {i_[2], j_[3]}));
    scheduler_.add("reorder {}", join(order, " "));
  }

  // Gives the name of the copy.
  std::string pack(const Operand& operand) {
    std::string name = scheduler_.unused_name(operand.array + "_packed");
    // Rows are only ever broadcast, so they keep the direction in which they are dense.
    const bool along_depth = !operand.is_column && !is_contiguous(operand.cell, nest_.row.loop);
    const std::vector<std::string>& side = operand.is_column ? j_ : i_;
    const std::string& strip = side[side.size() - 2];
    const std::vector<std::string> layout = along_depth ? concat({strip, side.back()}, k_.inner)
                                                        : concat(concat({strip}, k_.inner), {side.back()});
    // Rows a round number of bytes apart would compete for a few sets of the cache.
    const int64_t bytes = bytes_of(operand.cell->type);
    const bool aliases = along_depth && k_.size * bytes % 1024 == 0;
    scheduler_.add("stage {} at {} as {} heap{}", operand.array, operand.is_column ? j_[1] : k_.outer.back(),
                   buffer_layout(scheduler_, id_, operand.array, name, layout),
                   aliases ? fmt::format(" pad={}", 64 / bytes) : "");
    if (operand.is_extracted) scheduler_.add("inline {}", operand.array);
    return name;
  }

  // Along the loop in which the buffer is dense.
  void vectorize_copy(const std::string& copy) {
    const Site site = scheduler_.site(copy);
    const auto dense = std::ranges::find_if(
        site.loops, [&](const Loop* loop) { return is_contiguous(target_of(*site.statement), loop->name); });
    if (dense == site.loops.end()) return;
    const std::string loop = (*dense)->name;
    const std::string innermost = site.loops.back()->name;
    if (loop != innermost) scheduler_.try_add("reorder {}", scheduler_.references(copy, {innermost, loop}));
    scheduler_.try_add("vectorize {} {}", scheduler_.reference(copy, loop), blocking_.lanes);
  }

  // The hardware does not foresee the jump from one short piece of a row to the next.
  void prefetch(const std::string& result, const std::vector<std::string>& copies) {
    scheduler_.add("prefetch {} at {}", result, scheduler_.reference(id_, j_[2]));
    for (size_t number = 0; number < copies.size(); ++number) {
      const Operand& operand = nest_.operands[number];
      if (!operand.is_column || operand.is_extracted || !is_contiguous(operand.cell, nest_.column.loop))
        continue;
      scheduler_.try_add("prefetch {} at {} distance={}", operand.array,
                         scheduler_.reference(copies[number], k_.inner.back()), kPrefetchedRows);
    }
  }

  Scheduler& scheduler_;
  const ContractionNest& nest_;
  const std::string& id_;
  const Blocking blocking_;

  std::vector<std::string> i_, j_, shared_out_;
  DepthTiles k_;
};

}  // namespace

void schedule_cpu_contraction(Scheduler& scheduler, const ContractionNest& nest) {
  CpuContraction(scheduler, nest).schedule();
}

}  // namespace tw
