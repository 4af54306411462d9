// The model counts the cycles of the busiest multiprocessor: for each stage of the ring, the slower of its
// products and its loads, and for each tile, an epilogue that nothing hides. Its costs were set by sweeps on
// an H100.
#include "recipes/tensor_tiles.h"

#include <array>
#include <cmath>
#include <span>

#include "recipes/gpu_habits.h"
#include "recipes/loops.h"
#include "recipes/shared_tiles.h"
#include "support/algorithm.h"
#include "targets/atoms.h"

namespace tw {
namespace {

constexpr double kGroupRate = 2048;  // 16-bit multiply-adds in a cycle, by wgmma
constexpr double kWarpRate = 1650;   // by mma.sync
constexpr double kF64Speedup = 2;    // over the ordinary f64 units
constexpr double kSharedRate = 128;  // bytes in a cycle
constexpr double kLoadRate = 48;     // from L2
constexpr double kMemoryRate = 12;   // from device memory, when all multiprocessors load
constexpr double kStage = 20;
constexpr double kLoneBlock = 1.1;
constexpr double kExposedF64Reads = 0.25;  // the rest hide behind the slow products
constexpr double kLatency = 1400;          // from a slot's release until it is full again
constexpr double kTile = 300;
constexpr double kElement = 0.04;  // of the result
constexpr double kGathering =
    580;  // of 128 rows by a loader's threads; twice as many take nearly thrice as long
constexpr double kMergeKernel = 5000;  // a second kernel

constexpr int64_t kMostStages = 12;
constexpr int64_t kManyPieces = 4;
constexpr int64_t kProductReserve = 3 << 10;  // for signals, and an epilogue's vectors

class TensorModel {
 public:
  TensorModel(const GpuMachine& machine, const ContractionNest& nest, const TensorNeeds& needs)
      : machine_(machine),
        nest_(nest),
        needs_(needs),
        bytes_(bytes_of(nest.tensor_type.value_or(Type::F32))),
        is_f64_(nest.tensor_type == Type::F64) {}

  [[nodiscard]] int64_t stage_bytes(const TensorTiles& tiles) const {
    return (tiles.rows * needs_.row_operand_bytes + tiles.columns * bytes_) *
           (tiles.depth + (is_f64_ ? kF64Padding : 0));
  }

  [[nodiscard]] int64_t most_stages(const TensorTiles& tiles) const {
    if (tiles.by_warp_groups) {
      const int64_t others = tiles.rows * needs_.epilogue_row_bytes + kProductReserve;
      return std::min((machine_.shared_bytes_per_block - others) / stage_bytes(tiles), kMostStages);
    }
    // A second block is worth more than a third stage.
    const int64_t stages = machine_.shared_bytes_per_block / stage_bytes(tiles);
    return std::min<int64_t>(stages >= 4 && !is_f64_ ? stages / 2 : stages, 3);
  }

  [[nodiscard]] bool fits(const TensorTiles& tiles) const {
    const int64_t warps = tiles.row_warps * tiles.column_warps;
    const int64_t sums = needs_.sums * tiles.rows * tiles.columns / (warps * machine_.warp_size);
    const int64_t most = (warps > 8 ? 96 : 128) / (is_f64_ ? 2 : 1);
    return sums <= most && tiles.stages >= 2 && tiles.columns % needs_.column_multiple == 0 &&
           tiles.rows % (Atom::kWarpRows * tiles.row_warps) == 0 &&
           (tiles.by_warp_groups || tiles.columns % (16 * tiles.column_warps) == 0);
  }

  [[nodiscard]] double tile_count(const TensorTiles& tiles) const {
    return nest_.batches() * static_cast<double>(ceil_div(nest_.row.extent, tiles.rows) *
                                                 ceil_div(nest_.column.extent, tiles.columns));
  }

  [[nodiscard]] double time(const TensorTiles& tiles) const {
    const int64_t depth = nest_.depth.back().extent;
    const double steps = nest_.terms() / static_cast<double>(depth) *
                         static_cast<double>(ceil_div(ceil_div(depth, tiles.depth), tiles.pieces));
    const double waves =
        std::ceil(tile_count(tiles) * static_cast<double>(tiles.pieces) / machine_.multiprocessors);
    const auto rows = static_cast<double>(nest_.row.extent);
    const auto columns = static_cast<double>(nest_.column.extent);
    const double rate = kMemoryRate * machine_.multiprocessors;
    const double memory =
        nest_.batches() * nest_.terms() *
        (rows * static_cast<double>(needs_.row_operand_bytes) + columns * static_cast<double>(bytes_)) / rate;
    const double partials = nest_.batches() * rows * columns * static_cast<double>(tiles.pieces) * 8 / rate;
    const double work = waves * (steps * stage_time(tiles) + kTile +
                                 kElement * static_cast<double>(tiles.rows * tiles.columns));
    // A soft maximum: the two overlap, but not perfectly.
    return std::pow(std::pow(work, 4) + std::pow(memory, 4), 0.25) +
           (tiles.pieces > 1 ? kMergeKernel + partials : 0);
  }

 private:
  [[nodiscard]] double stage_time(const TensorTiles& tiles) const {
    const auto depth_bytes = static_cast<double>(tiles.depth * bytes_);
    const double products = static_cast<double>(tiles.rows * tiles.columns) *
                            (is_f64_ ? static_cast<double>(tiles.depth) / (kF64Speedup * machine_.f64_lanes)
                                     : depth_bytes / 2 / (tiles.by_warp_groups ? kGroupRate : kWarpRate));
    // Each wgmma reads both its operands; a warp reads each fragment once.
    const int64_t lines_read = tiles.by_warp_groups
                                   ? tiles.rows / 64 * (64 + tiles.columns)
                                   : tiles.rows * tiles.column_warps + tiles.columns * tiles.row_warps;
    const double reads = static_cast<double>(lines_read) * depth_bytes / kSharedRate;
    const int64_t loaded = (std::min(tiles.rows, nest_.row.extent) * needs_.row_operand_bytes +
                            std::min(tiles.columns, nest_.column.extent) * bytes_) *
                           tiles.depth;
    // Without a loader, tensor cores idle at each barrier unless a second block is at hand.
    const bool is_alone = !tiles.by_warp_groups &&
                          2 * tiles.stages * stage_bytes(tiles) > machine_.shared_bytes_per_multiprocessor;
    const double issuing = tiles.by_warp_groups ? products
                           : is_f64_            ? products + kExposedF64Reads * reads
                                                : (products + reads) * (is_alone ? kLoneBlock : 1);
    const double gathering = needs_.gathers_rows && tiles.by_warp_groups
                                 ? kGathering * std::pow(static_cast<double>(tiles.rows) / 128, 1.5)
                                 : 0;
    return kStage + std::max({issuing, reads, gathering, static_cast<double>(loaded) / kLoadRate,
                              kLatency / static_cast<double>(tiles.stages)});
  }

  const GpuMachine& machine_;
  const ContractionNest& nest_;
  const TensorNeeds& needs_;
  int64_t bytes_;
  bool is_f64_;
};

// Rows and columns, and the warps along each. f64 has half as many sums to a warp, and wants eight warps.
using WarpShape = std::array<int64_t, 4>;
constexpr auto kLargeShapes =
    std::to_array<WarpShape>({{128, 128, 2, 2}, {128, 256, 2, 4}, {128, 64, 2, 2}, {64, 128, 2, 2}});
constexpr auto kLargeF64Shapes =
    std::to_array<WarpShape>({{128, 128, 2, 4}, {128, 64, 4, 2}, {64, 128, 2, 4}});
constexpr auto kSmallShapes = std::to_array<WarpShape>(
    {{64, 64, 2, 2}, {32, 64, 1, 4}, {16, 64, 1, 4}, {64, 32, 4, 1}, {64, 16, 4, 1}});

std::vector<TensorTiles> shapes_for(bool by_warp_groups, bool is_f64) {
  std::vector<TensorTiles> shapes;
  if (!by_warp_groups) {
    using Shapes = std::span<const WarpShape>;
    for (const Shapes some :
         {is_f64 ? Shapes(kLargeF64Shapes) : Shapes(kLargeShapes), Shapes(kSmallShapes)}) {
      for (const auto [rows, columns, row_warps, column_warps] : some) {
        shapes.push_back(
            {.rows = rows, .columns = columns, .row_warps = row_warps, .column_warps = column_warps});
      }
    }
    return shapes;
  }
  for (const int64_t rows : {128, 64, 256}) {
    for (const int64_t columns : {256, 192, 128, 64, 32, 16})
      shapes.push_back(
          {.by_warp_groups = true, .rows = rows, .columns = columns, .row_warps = rows == 64 ? 4 : 8});
  }
  return shapes;
}

// Sharing loads pays where they are the limit, and there are waves enough to hide that blocks wait for one
// another.
void choose_cluster(Scheduler& scheduler, const ContractionNest& nest, const TensorNeeds& needs, double waves,
                    TensorTiles& tiles) {
  const auto pairs_well = [](int64_t count) { return count % 2 == 0 || count > 16; };
  const bool shares = (needs.has_ragged_lines || tiles.columns < 256) && waves > 0.9 && tiles.rows >= 128 &&
                      tiles.columns >= 128 && nest.terms() >= 1024 && !needs.gathers_rows;
  const bool by_rows = shares && pairs_well(ceil_div(nest.row.extent, tiles.rows));
  const bool by_columns =
      shares && needs.has_ragged_lines && pairs_well(ceil_div(nest.column.extent, tiles.columns));
  tiles.cluster_rows = scheduler.knob("cluster_rows", by_rows ? 2 : 1);
  tiles.cluster_columns = scheduler.knob("cluster_columns", by_columns ? 2 : 1);
}

std::optional<TensorTiles> fastest_tiles(Scheduler& scheduler, const ContractionNest& nest,
                                         const TensorModel& model, int64_t depth, bool by_warp_groups) {
  const GpuMachine& machine = scheduler.target().gpu;
  std::optional<TensorTiles> best;
  double least = INFINITY;
  for (TensorTiles tiles : shapes_for(by_warp_groups, nest.tensor_type == Type::F64)) {
    tiles.depth = depth;
    tiles.rows = scheduler.given("block_rows").value_or(tiles.rows);
    tiles.columns = scheduler.given("block_columns").value_or(tiles.columns);
    tiles.row_warps = scheduler.given("row_warps").value_or(tiles.row_warps);
    tiles.column_warps = scheduler.given("column_warps").value_or(tiles.column_warps);
    tiles.stages = scheduler.given("stages").value_or(model.most_stages(tiles));
    if (!model.fits(tiles)) continue;
    const auto filling = static_cast<int64_t>(machine.multiprocessors / model.tile_count(tiles));
    for (const int64_t pieces :
         {int64_t{1},
          std::clamp<int64_t>(std::min(filling, nest.depth.back().extent / (4 * depth)), 1, 64)}) {
      tiles.pieces = scheduler.given("depth_pieces").value_or(nest.outer_loops == 0 ? pieces : 1);
      if (model.time(tiles) >= least) continue;
      least = model.time(tiles);
      best = tiles;
    }
  }
  return best;
}

}  // namespace

TensorTiles choose_tensor_tiles(Scheduler& scheduler, const ContractionNest& nest, const TensorNeeds& needs) {
  const GpuMachine& machine = scheduler.target().gpu;
  const TensorModel model(machine, nest, needs);
  const int64_t bytes = bytes_of(nest.tensor_type.value_or(Type::F32));
  const Dimension& terms = nest.depth.back();
  const int64_t depth = scheduler.knob(
      "block_depth",
      std::clamp(power_of_two_above(terms.extent), Atom::kDepthBytes / bytes, kGpuLineBytes / bytes));
  std::optional<TensorTiles> best;
  bool by_warp_groups = machine.has_wgmma && nest.tensor_type != Type::F64;
  if (by_warp_groups) {
    best = fastest_tiles(scheduler, nest, model, depth, true);
    // Short pieces of a sum do not repay a loading role, if three quarters of each wgmma are wasted too.
    const bool suits_warps = best && best->pieces >= kManyPieces && nest.row.extent <= Atom::kWarpRows;
    by_warp_groups = scheduler.knob("warp_groups", suits_warps ? 0 : 1, 0) != 0;
  }
  if (!by_warp_groups) best = fastest_tiles(scheduler, nest, model, depth, false);
  if (!best) Scheduler::abandon("no tile fits the registers and shared memory");
  TensorTiles tiles = *best;
  tiles.has_waves = !nest.row.is_known || !nest.column.is_known || !nest.batch.empty() ||
                    model.tile_count(tiles) > machine.multiprocessors;
  scheduler.knob("block_rows", tiles.rows);
  scheduler.knob("block_columns", tiles.columns);
  scheduler.knob("row_warps", tiles.row_warps);
  scheduler.knob("column_warps", tiles.column_warps);
  scheduler.knob("stages", tiles.stages);
  scheduler.knob("depth_pieces", tiles.pieces);
  if (by_warp_groups)
    choose_cluster(scheduler, nest, needs, model.tile_count(tiles) / machine.multiprocessors, tiles);
  return tiles;
}

}  // namespace tw
