// A contraction on a GPU's ordinary arithmetic units.
//
//   grid i0, j0
//     for k0:  copy both operands' tiles into rings in shared memory
//       threads (group, warps, lanes):  for k: read a row and a column of fragments; their outer product
//     if several groups shared the depth: add up their sums through shared memory
//
// A thread's elements come in runs of one 16-byte read, interleaved with its neighbours' runs, so a warp
// reads consecutive words of shared memory. A prologue runs first as a kernel of its own: cp.async cannot
// apply it, and one more pass over an operand costs little beside the product. One that would outgrow its
// inputs is applied as the ring is filled.
#include <numeric>

#include "analysis/footprint.h"
#include "recipes/convolution.h"
#include "recipes/gpu_tiles.h"
#include "recipes/loops.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// The loops that a block's tile is cut into, outermost first. One of a single iteration is left out: its name
// is empty.
struct SideLoops {
  std::string warp, run, lane, element;
};
struct DepthLoops {
  std::string group, step, element;
};

std::vector<std::string> present(std::vector<std::string> loops) {
  std::erase(loops, "");
  return loops;
}

class GpuContraction {
 public:
  GpuContraction(Scheduler& scheduler, const ContractionNest& nest)
      : scheduler_(scheduler), nest_(nest), id_(nest.statement), tiles_(choose_gpu_tiles(scheduler, nest)) {}

  void schedule() {
    tile_for_blocks();
    stage_in_shared();
    share_out_depth();
    tile_for_threads();
    stage_in_registers();
    mark();
  }

 private:
  [[nodiscard]] const GpuSide& side_of(const Operand& operand) const {
    return operand.is_column ? tiles_.columns : tiles_.rows;
  }

  void tile_for_blocks() {
    scheduler_.explain(fmt::format("A block computes {} x {} elements, {} terms at a time.",
                                   tiles_.rows.block(), tiles_.columns.block(), tiles_.depth));
    i_ = scheduler_.split(id_, nest_.row.loop, {tiles_.rows.block()});
    j_ = scheduler_.split(id_, nest_.column.loop, {tiles_.columns.block()});
    k_ = scheduler_.split(id_, nest_.depth.back().loop, {tiles_.depth});
    grid_ = concat(loops_of(nest_.batch), {i_[0], j_[0]});
    std::vector<std::string> depth = loops_of(nest_.depth);
    depth.pop_back();
    scheduler_.add("reorder {}", join(concat(concat(grid_, depth), {k_[0], k_[1], i_[1], j_[1]}), " "));
  }

  void stage_in_shared() {
    for (const Operand& operand : nest_.operands) {
      const std::string& own = (operand.is_column ? j_ : i_)[1];
      const bool depth_last = side_of(operand).depth_last;
      // Padding spreads over the banks the rows that a warp reads together, or the column that a transposing
      // copy writes.
      const bool padded =
          depth_last || !is_contiguous(operand.cell, (operand.is_column ? nest_.column : nest_.row).loop);
      const std::string& name = shared_.emplace_back(scheduler_.unused_name(operand.array + "_shared"));
      scheduler_.add("stage {} at {} as {} shared{}", operand.array, k_[0],
                     buffer_layout(scheduler_, id_, operand.array, name,
                                   depth_last ? std::vector{own, k_[1]} : std::vector{k_[1], own}),
                     padded ? fmt::format(" pad={}", tiles_.vector) : "");
      if (outgrows_inputs(scheduler_, operand) && scheduler_.try_add("inline {}", operand.array))
        has_inlined_prologue_ = true;
    }
  }

  void share_out_depth() {
    const int64_t together = tiles_.rows.depth_last || tiles_.columns.depth_last ? tiles_.vector : 1;
    if (tiles_.groups > 1)
      scheduler_.explain(fmt::format("{} groups of warps share each tile's terms.", tiles_.groups));
    const auto names = cut_into_levels(scheduler_, id_, k_[1], nest_.depth.back().loop,
                                       {{"group", tiles_.groups},
                                        {"step", ceil_div(tiles_.depth / tiles_.groups, together)},
                                        {"element", together}},
                                       tiles_.merges());
    depth_ = {names[0], names[1], names[2]};
    if (!tiles_.merges()) return;

    merge_ = fresh_name(id_ + "_merge", statement_ids(scheduler_.program()));
    scheduler_.add("rfactor {} {} as {}[{},{},{}] shared", id_, depth_.group,
                   scheduler_.unused_name("partial"), depth_.group, i_[1], j_[1]);
    if (sink_epilogue(scheduler_, nest_, merge_, j_[1]).empty()) {
      scheduler_.add("stage {} at {} as {} register", scheduler_.site(merge_).statement->array,
                     scheduler_.reference(merge_, j_[1]), scheduler_.unused_name("total"));
    }
  }

  SideLoops cut_side(const std::string& loop, const std::string& base, const GpuSide& side) {
    const int64_t run = side.depth_last ? 1 : std::gcd(tiles_.vector, side.elements);
    const auto names = cut_into_levels(
        scheduler_, id_, loop, base,
        {{"warp", side.warps}, {"run", side.elements / run}, {"lane", side.lanes}, {"element", run}});
    return {names[0], names[1], names[2], names[3]};
  }

  void tile_for_threads() {
    scheduler_.explain(
        fmt::format("A thread computes {} x {} of them.", tiles_.rows.elements, tiles_.columns.elements));
    rows_ = cut_side(i_[1], nest_.row.loop, tiles_.rows);
    columns_ = cut_side(j_[1], nest_.column.loop, tiles_.columns);
    threads_ = present({depth_.group, rows_.warp, columns_.warp, rows_.lane, columns_.lane});
    // The order of the multiply-adds sways ptxas's choice of register banks, by a few percent either way.
    const bool by_columns = scheduler_.knob("columns_outermost", tiles_.rows.depth_last ? 0 : 1, 0) != 0;
    const SideLoops& outer = by_columns ? columns_ : rows_;
    const SideLoops& inner = by_columns ? rows_ : columns_;
    const std::vector<std::string> serial{depth_.step,   depth_.element, outer.run,
                                          outer.element, inner.run,      inner.element};
    scheduler_.add("reorder {}", scheduler_.references(id_, concat(threads_, present(serial))));
  }

  void stage_in_registers() {
    const std::string sums = scheduler_.unused_name("sums");
    write_back_ = fresh_name(sums + "_out", statement_ids(scheduler_.program()));
    scheduler_.add("stage {} at {} in {} as {} register", scheduler_.site(id_).statement->array, j_[0], id_,
                   sums);
    if (merge_.empty())
      sink_epilogue(scheduler_, nest_, write_back_, scheduler_.site(write_back_).loops.back()->name);
    for (size_t number = 0; number < shared_.size(); ++number) {
      const Operand& operand = nest_.operands[number];
      const std::string& loop =
          side_of(operand).depth_last || depth_.element.empty() ? depth_.step : depth_.element;
      const std::string& name = fragments_.emplace_back(scheduler_.unused_name(operand.array + "_fragment"));
      scheduler_.add("stage {} at {} as {} register", shared_[number], scheduler_.reference(id_, loop), name);
      scheduler_.try_add("vectorize {}",
                         scheduler_.reference(name, scheduler_.site(name).loops.back()->name));
    }
  }

  void mark() {
    scheduler_.explain("Blocks, threads and unrolling; the next tiles arrive while this one is used.");
    scheduler_.add("grid {} group={}", scheduler_.references(id_, grid_), scheduler_.knob("band", 8));
    scheduler_.add("bind {}", join(threads_, " "));
    for (const std::string& loop :
         present({rows_.run, rows_.element, columns_.run, columns_.element, depth_.element})) {
      scheduler_.add("unroll {}", loop);
    }
    scheduler_.add("unroll {}", scheduler_.reference(id_, depth_.step));
    if (!merge_.empty()) {
      scheduler_.add("parallel {}", scheduler_.references(merge_, {i_[1], j_[1]}));
      scheduler_.add("vectorize {} {}", scheduler_.reference(merge_, j_[1]), tiles_.vector);
      scheduler_.add("unroll {}", scheduler_.reference(merge_, depth_.group));
    }
    if (!columns_.element.empty())
      scheduler_.try_add("vectorize {}", scheduler_.reference(write_back_, columns_.element));
    if (shared_.empty()) return;
    fill_rings();
    // A second set of fragments hides their latency, where there are registers to spare for it.
    const bool has_room =
        tiles_.elements() * bytes_of(nest_.type) <= 256 && depth_.element.empty() && shared_.size() <= 2;
    if (scheduler_.knob("fragments_ahead", has_room ? 1 : 0, 0) != 0)
      scheduler_.add("ring {} 2", join(fragments_, " "));
  }

  // The roles' registers have to hold the loader's addresses, and the largest tiles only just fit beside
  // them.
  [[nodiscard]] bool suits_loader() const {
    const bool is_known = nest_.row.is_known && nest_.column.is_known && nest_.depth.back().is_known;
    // The loader's threads cannot keep up with transposing both operands.
    const bool has_box = std::ranges::any_of(nest_.operands, [&](const Operand& operand) {
      return side_of(operand).depth_last ||
             is_contiguous(operand.cell, (operand.is_column ? nest_.column : nest_.row).loop);
    });
    // Nor with gathering one.
    const bool gathers =
        has_inlined_prologue_ || std::ranges::any_of(nest_.operands, [&](const Operand& operand) {
          return !is_dense(nest_, operand, operand.cell);
        });
    return is_known && has_box && !gathers && nest_.type == Type::F32 && shared_.size() == 2 &&
           tiles_.warps() <= 12 && !(tiles_.merges() && tiles_.elements() >= 128);
  }

  void fill_rings() {
    if (scheduler_.target().gpu.has_tma && scheduler_.knob("loader", suits_loader() ? 1 : 0, 0) != 0) {
      for (const std::string& buffer : shared_) scheduler_.try_add("tma {}", buffer);
      scheduler_.try_add("role load {} registers={}", join(shared_, " "),
                         scheduler_.knob("loader_registers", 40));
    }
    scheduler_.add("ring {} {}", join(shared_, " "), tiles_.stages);
  }

  Scheduler& scheduler_;
  const ContractionNest& nest_;
  const std::string& id_;
  const GpuTiles tiles_;

  std::vector<std::string> i_, j_, k_, grid_, threads_;
  SideLoops rows_, columns_;
  DepthLoops depth_;
  std::vector<std::string> shared_, fragments_;
  std::string merge_, write_back_;
  bool has_inlined_prologue_ = false;
};

}  // namespace

void schedule_gpu_contraction(Scheduler& scheduler, ContractionNest nest) {
  // Groups of warps share the depth first; blocks do too if even small tiles would leave the card half empty.
  constexpr int64_t kTile = 64;
  constexpr int64_t kShortestPiece = 1024;
  const double tiles = nest.batches() * static_cast<double>(ceil_div(nest.row.extent, kTile) *
                                                            ceil_div(nest.column.extent, kTile));
  const auto filling = static_cast<int64_t>(scheduler.target().gpu.multiprocessors / tiles);
  const bool may_split = nest.outer_loops == 0 && nest.depth.back().is_known &&
                         may_regroup(*scheduler.site(nest.statement).statement);
  const int64_t pieces = scheduler.knob(
      "depth_pieces",
      may_split ? std::max<int64_t>(std::min(filling, nest.depth.back().extent / kShortestPiece), 1) : 1);
  pack_scattered_operands(scheduler, nest);
  if (pieces > 1) split_depth_over_blocks(scheduler, nest, pieces, kTile);
  GpuContraction(scheduler, nest).schedule();
}

}  // namespace tw
