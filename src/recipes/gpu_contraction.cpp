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

std::vector<std::string> present(std::vector<std::string> loops) {
  std::erase(loops, "");
  return loops;
}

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

  // Cuts a loop into levels of the given names and lengths, outermost first. A level of one iteration is
  // left out, and its name comes back empty.
  std::vector<std::string> cut(const std::string& loop, const std::string& base,
                               const std::vector<std::pair<std::string, int64_t>>& levels,
                               bool keep_first = false) {
    std::vector<std::string> names;
    std::vector<int64_t> sizes;
    std::vector<size_t> kept;
    for (size_t level = 0; level < levels.size(); ++level) {
      if (levels[level].second == 1 && !(keep_first && level == 0)) continue;
      for (int64_t& size : sizes) size *= levels[level].second;
      if (!names.empty()) sizes.push_back(levels[level].second);
      names.push_back(base + "_" + levels[level].first);
      kept.push_back(level);
    }
    names = sizes.empty() ? std::vector{loop} : scheduler_.split(id_, loop, sizes, names);
    std::vector<std::string> by_level(levels.size());
    for (size_t number = 0; number < kept.size(); ++number) by_level[kept[number]] = names[number];
    return by_level;
  }

  void share_out_depth() {
    const int64_t each = scheduler_.likely_extent(scheduler_.site(id_), k_.inner.back()) / tiles_.groups;
    const int64_t together = tiles_.rows.depth_last || tiles_.columns.depth_last ? vector_ : 1;
    const int64_t most_unrolled =
        scheduler_.knob("unroll", tiles_.rows.elements * tiles_.columns.elements > 128 ? 8 : 16);
    int64_t steps = std::clamp<int64_t>(most_unrolled / together, 2, each / together);
    while (each / together % steps != 0) --steps;
    const bool through_shared =
        tiles_.groups > 1 || scheduler_.knob("store_through_shared", tiles_.columns.depth_last ? 1 : 0) != 0;
    scheduler_.explain(
        tiles_.groups > 1 ? fmt::format("{} groups of warps share each tile's terms.", tiles_.groups) : "");
    const std::vector<std::string> names = cut(
        k_.inner.back(), nest_.depth.back().loop,
        {{"group", tiles_.groups}, {"run", each / together / steps}, {"step", steps}, {"element", together}},
        through_shared);
    depth_ = {.warp = names[0], .run = names[1], .lane = names[2], .element = names[3]};
    k_.inner.pop_back();
    if (!through_shared) return;

    merge_ = fresh_name(id_ + "_merge", statement_ids(scheduler_.program()));
    scheduler_.add("rfactor {} {} as {}[{},{},{}] shared", id_, names[0], scheduler_.unused_name("partial"),
                   names[0], i_[1], j_[1]);
    if (sink_epilogue(scheduler_, nest_, merge_, j_[1]).empty()) {
      scheduler_.add("stage {} at {} as {} register", scheduler_.site(merge_).statement->array,
                     scheduler_.reference(merge_, j_[1]), scheduler_.unused_name("total"));
    }
  }

  SideLoops cut_side(const std::string& loop, const std::string& base, const GpuSide& side) {
    const int64_t run = side.depth_last ? 1 : std::min(vector_, side.elements);
    const auto names =
        cut(loop, base,
            {{"warp", side.warps}, {"run", side.elements / run}, {"lane", side.lanes}, {"element", run}});
    return {names[0], names[1], names[2], names[3]};
  }

  void tile_for_threads() {
    scheduler_.explain(
        fmt::format("A thread computes {} x {} of them.", tiles_.rows.elements, tiles_.columns.elements));
    rows_ = cut_side(i_[1], nest_.row.loop, tiles_.rows);
    columns_ = cut_side(j_[1], nest_.column.loop, tiles_.columns);
    threads_ = present({depth_.warp, rows_.warp, columns_.warp, rows_.lane, columns_.lane});
    const std::vector<std::string> elements =
        scheduler_.knob("columns_outermost", 0) != 0
            ? std::vector{columns_.run, columns_.element, rows_.run, rows_.element}
            : std::vector{rows_.run, rows_.element, columns_.run, columns_.element};
    const std::vector<std::string> terms = concat(k_.inner, {depth_.run, depth_.lane, depth_.element});
    scheduler_.add("reorder {}",
                   scheduler_.references(id_, present(concat(concat(threads_, terms), elements))));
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
          side_of(operand).depth_last || depth_.element.empty() ? depth_.lane : depth_.element;
      const std::string& name = fragments_.emplace_back(scheduler_.unused_name(operand.array + "_fragment"));
      scheduler_.add("stage {} at {} as {} register", shared_[number], scheduler_.reference(id_, loop), name);
      scheduler_.try_add("vectorize {}",
                         scheduler_.reference(name, scheduler_.site(name).loops.back()->name));
    }
  }

  void mark() {
    scheduler_.explain("Blocks, threads and unrolling; the next tiles arrive while this one is used.");
    scheduler_.add("grid {} group={}", join(grid_, " "), scheduler_.knob("band", 8));
    scheduler_.add("bind {}", join(threads_, " "));
    for (const std::string& loop :
         present({rows_.run, rows_.element, columns_.run, columns_.element, depth_.element})) {
      scheduler_.add("unroll {}", loop);
    }
    scheduler_.add("unroll {}", scheduler_.reference(id_, depth_.lane));
    if (!merge_.empty()) {
      scheduler_.add("parallel {}", scheduler_.references(merge_, {i_[1], j_[1]}));
      scheduler_.add("vectorize {} {}", scheduler_.reference(merge_, j_[1]), vector_);
      scheduler_.add("unroll {}", scheduler_.reference(merge_, depth_.warp));
    }
    if (scheduler_.knob("wide_stores", 1) != 0 && !columns_.element.empty()) {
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
  SideLoops rows_, columns_, depth_;
  std::vector<std::string> shared_, fragments_;
  std::string merge_, write_back_;
};

}  // namespace

void schedule_gpu_contraction(Scheduler& scheduler, const ContractionNest& nest) {
  GpuContraction(scheduler, nest).schedule();
}

}  // namespace tw
