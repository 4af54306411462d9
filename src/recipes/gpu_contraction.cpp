// A contraction on a GPU's ordinary arithmetic units.
//
//   grid i0, j0
//     for k0:  copy both operands' tiles into rings in shared memory
//       threads (group, warps, lanes):  for k: read a row and a column of fragments; their outer product
//     if several groups shared the depth: add up their sums through shared memory
//
// A thread's elements come in runs of one 16-byte read, interleaved with its neighbours' runs, so a warp
// reads consecutive words of shared memory. A prologue runs first as a kernel of its own: cp.async cannot
// apply it, and one more pass over an operand costs little beside the product.
#include "analysis/footprint.h"
#include "recipes/gpu_tiles.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// The loops that one side of a block's tile is cut into, outermost first.
struct SideLoops {
  std::string warp, run, lane, element;
};

class GpuContraction {
 public:
  GpuContraction(Scheduler& scheduler, const ContractionNest& nest)
      : scheduler_(scheduler),
        nest_(nest),
        id_(nest.statement),
        tiles_(choose_gpu_tiles(scheduler, nest)),
        vector_(std::min(scheduler.target().gpu.vector_bytes / bytes_of(nest.type), 4)) {}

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
  [[nodiscard]] bool reads_along_depth() const { return tiles_.rows.depth_last || tiles_.columns.depth_last; }

  void tile_for_blocks() {
    scheduler_.explain(fmt::format("A block computes {} x {} elements, {} terms at a time.",
                                   tiles_.rows.block(), tiles_.columns.block(), tiles_.depth));
    i_ = scheduler_.split(id_, nest_.row.loop, {tiles_.rows.block()});
    j_ = scheduler_.split(id_, nest_.column.loop, {tiles_.columns.block()});
    k_ = tile_depth(
        scheduler_, nest_, tiles_.depth,
        std::min(tiles_.depth,
                 tiles_.groups *
                     std::max<int64_t>(vector_, std::min(nest_.depth.back().extent / 4 * 4, int64_t{8}))));
    for (const Dimension& batch : nest_.batch) grid_.push_back(batch.loop);
    append(grid_, {i_[0], j_[0]});
    scheduler_.add("reorder {}",
                   join(concat(concat(grid_, k_.outer), concat(k_.inner, {i_[1], j_[1]})), " "));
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
      scheduler_.add("stage {} at {} as {} shared{}", operand.array, k_.outer.back(),
                     buffer_layout(scheduler_, id_, operand.array, name,
                                   depth_last ? concat({own}, k_.inner) : concat(k_.inner, {own})),
                     padded ? fmt::format(" pad={}", vector_) : "");
    }
  }

  void share_out_depth() {
    const std::string& base = nest_.depth.back().loop;
    const int64_t each = scheduler_.likely_extent(scheduler_.site(id_), k_.inner.back()) / tiles_.groups;
    int64_t unrolled = std::min(
        each, scheduler_.knob("unroll", tiles_.rows.elements * tiles_.columns.elements > 128 ? 8 : 16));
    while (each % unrolled != 0 || (reads_along_depth() && unrolled % vector_ != 0)) --unrolled;
    std::vector<int64_t> sizes{each, unrolled};
    std::vector<std::string> names{base + "_group", base + "_run", base + "_step"};
    if (reads_along_depth()) {
      sizes.push_back(vector_);
      names.push_back(base + "_element");
    }
    scheduler_.explain(
        tiles_.groups > 1 ? fmt::format("{} groups of warps share each tile's terms.", tiles_.groups) : "");
    steps_ = scheduler_.split(id_, k_.inner.back(), sizes, names);
    k_.inner.pop_back();
    if (tiles_.groups == 1 && scheduler_.knob("store_through_shared", tiles_.columns.depth_last ? 1 : 0) == 0)
      return;

    merge_ = fresh_name(id_ + "_merge", statement_ids(scheduler_.program()));
    scheduler_.add("rfactor {} {} as {}[{},{},{}] shared", id_, steps_[0], scheduler_.unused_name("partial"),
                   steps_[0], i_[1], j_[1]);
    sink_epilogue(scheduler_, nest_, merge_, j_[1]);
  }

  SideLoops cut(const std::string& loop, const std::string& base, const GpuSide& side) {
    const int64_t run = side.depth_last ? 1 : std::min(vector_, side.elements);
    const auto names = scheduler_.split(id_, loop, {side.lanes * side.elements, side.lanes * run, run},
                                        {base + "_warp", base + "_run", base + "_lane", base + "_element"});
    return {names[0], names[1], names[2], names[3]};
  }

  void tile_for_threads() {
    scheduler_.explain(
        fmt::format("A thread computes {} x {} of them.", tiles_.rows.elements, tiles_.columns.elements));
    rows_ = cut(i_[1], nest_.row.loop, tiles_.rows);
    columns_ = cut(j_[1], nest_.column.loop, tiles_.columns);
    threads_ = {steps_[0], rows_.warp, columns_.warp, rows_.lane, columns_.lane};
    const std::vector<std::string> elements =
        scheduler_.knob("columns_outermost", 0) != 0
            ? std::vector{columns_.run, columns_.element, rows_.run, rows_.element}
            : std::vector{rows_.run, rows_.element, columns_.run, columns_.element};
    const std::vector<std::string> terms = concat(k_.inner, std::vector(steps_.begin() + 1, steps_.end()));
    scheduler_.add("reorder {}", scheduler_.references(id_, concat(concat(threads_, terms), elements)));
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
      const bool depth_last = side_of(operand).depth_last;
      const std::string& name = fragments_.emplace_back(scheduler_.unused_name(operand.array + "_fragment"));
      scheduler_.add("stage {} at {} as {} register", shared_[number], depth_last ? steps_[2] : steps_.back(),
                     name);
      scheduler_.try_add("vectorize {}",
                         scheduler_.reference(name, scheduler_.site(name).loops.back()->name));
    }
  }

  void mark() {
    scheduler_.explain("Blocks, threads and unrolling; the next tiles arrive while this one is used.");
    scheduler_.add("grid {} group={}", join(grid_, " "), scheduler_.knob("band", 8));
    scheduler_.add("bind {}", join(threads_, " "));
    for (const std::string& loop : concat({rows_.run, rows_.element, columns_.run, columns_.element},
                                          std::vector(steps_.begin() + 2, steps_.end()))) {
      scheduler_.add("unroll {}", loop);
    }
    if (!merge_.empty()) {
      scheduler_.add("parallel {}", scheduler_.references(merge_, {i_[1], j_[1]}));
      scheduler_.add("vectorize {} {}", scheduler_.reference(merge_, j_[1]), vector_);
      scheduler_.add("unroll {}", scheduler_.reference(merge_, steps_[0]));
    }
    if (scheduler_.knob("wide_stores", 1) != 0 && !tiles_.columns.depth_last) {
      scheduler_.try_add("vectorize {}", scheduler_.reference(write_back_, columns_.element));
    }
    if (!shared_.empty()) scheduler_.add("ring {} {}", join(shared_, " "), tiles_.stages);
    if (scheduler_.knob("fragments_ahead", 0) != 0) scheduler_.add("ring {} 2", join(fragments_, " "));
  }

  Scheduler& scheduler_;
  const ContractionNest& nest_;
  const std::string& id_;
  const GpuTiles tiles_;
  const int64_t vector_;

  std::vector<std::string> i_, j_, grid_, threads_;
  DepthTiles k_;
  std::vector<std::string>
      steps_;  // the innermost depth loop of a tile: group, run, step and perhaps element
  SideLoops rows_, columns_;
  std::vector<std::string> shared_, fragments_;
  std::string merge_, write_back_;
};

}  // namespace

void schedule_gpu_contraction(Scheduler& scheduler, const ContractionNest& nest) {
  GpuContraction(scheduler, nest).schedule();
}

}  // namespace tw
