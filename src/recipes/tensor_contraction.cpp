// A product on tensor cores. With wgmma:
//
//   grid i0, j0, persistent, perhaps in clusters
//     for k0:
//       a loading role fills both operands' rings by TMA
//       warp groups add their product to a tile of registers
//     for each chunk of columns:
//       the epilogue, from rings of its other inputs into a ring that TMA stores
//
// With mma.sync, all warps fill the rings by cp.async, and the epilogue works on global memory.
#include <numeric>

#include "analysis/conflicts.h"
#include "analysis/footprint.h"
#include "recipes/gpu_habits.h"
#include "recipes/shared_tiles.h"
#include "recipes/tensor_operands.h"
#include "recipes/tensor_tiles.h"
#include "support/algorithm.h"
#include "support/text.h"
#include "targets/atoms.h"

namespace tw {
namespace {

constexpr int64_t kLoaderRegisters = 40;
constexpr int64_t kCopyingRegisters = 72;  // where the loader's threads copy, and not TMA
constexpr int64_t kEpilogueStages = 2;
constexpr int64_t kSignalBytes = 1 << 10;
// Tiles beyond these, in or out, are left in global memory, so that the operands keep a ring.
constexpr size_t kMostEpilogueTiles = 3;

// A chunk of the widest type fills one line of shared memory.
int64_t chunk_columns(const std::vector<Expr>& cells) {
  int64_t widest = 2;
  for (const Expr& cell : cells) widest = std::max<int64_t>(widest, bytes_of(cell->type));
  return kGpuLineBytes / widest;
}

// One access to each array.
std::vector<Expr> first_cells(const std::vector<Access>& accesses) {
  std::vector<Expr> cells;
  for (const Access& access : accesses) {
    if (std::ranges::none_of(cells, [&](const Expr& cell) { return cell->name == access.cell->name; }))
      cells.push_back(access.cell);
  }
  return cells;
}

class TensorContraction {
 public:
  TensorContraction(Scheduler& scheduler, ContractionNest nest)
      : scheduler_(scheduler),
        nest_(std::move(nest)),
        id_(nest_.statement),
        type_(nest_.tensor_type.value_or(Type::F32)),
        in_registers_(route_operands(scheduler, nest_)),
        needs_(needs()),
        tiles_(choose_tensor_tiles(scheduler, nest_, needs_)) {}

  void schedule() {
    if (tiles_.pieces > 1) split_depth_over_blocks(scheduler_, nest_, tiles_.pieces, tiles_.depth);
    tile();
    keep_sums_in_registers();
    stage_operands();
    if (tiles_.by_warp_groups) stage_epilogue();
    mark();
    scheduler_.require_lowerable(id_);
  }

 private:
  // The tiles that the epilogue will move if all of it sinks, or else that of the sum itself.
  [[nodiscard]] std::vector<Expr> epilogue_tiles() const {
    std::vector<Expr> cells;
    const Statement& sum = *scheduler_.site(id_).statement;
    if (nest_.epilogue.empty()) return {target_of(sum)};
    for (const std::string& reader : nest_.epilogue) {
      for (const Access& access : accesses_of(scheduler_.site(reader))) {
        if (access.cell->name != sum.array && variables_in(access.cell).size() >= 2)
          append_unique(cells, access.cell);
      }
    }
    cells.resize(std::min(cells.size(), kMostEpilogueTiles));
    return cells;
  }

  [[nodiscard]] std::vector<Expr> row_inputs() const {
    const Operand& rows = nest_.operands.front();
    std::vector<Expr> inputs;
    for (const Expr& cell :
         in_registers_ ? loads_in(scheduler_.site(rows.array).statement->value) : std::vector{rows.cell})
      append_unique(inputs, cell);
    return inputs;
  }

  [[nodiscard]] TensorNeeds needs() const {
    TensorNeeds needs{.sums = nest_.parts_loop.empty() ? 1 : 2};
    for (const Expr& cell : row_inputs()) {
      if (mentions(cell, nest_.row.loop) && mentions(cell, nest_.depth.back().loop))
        needs.row_operand_bytes += bytes_of(scheduler_.program().type_of(cell->name));
    }
    if (!is_contiguous(nest_.operands.back().cell, nest_.depth.back().loop)) needs.column_multiple = 16;
    const Operand& rows = nest_.operands.front();
    needs.gathers_rows = !in_registers_ && (is_gathered(scheduler_, nest_, rows) ||
                                            std::ranges::any_of(rows.cell->operands, [&](const Expr& index) {
                                              return linear_form(index).hides(nest_.row.loop);
                                            }));
    const std::vector<Expr> tiles = epilogue_tiles();
    for (const Expr& cell : tiles)
      needs.epilogue_row_bytes += kEpilogueStages * chunk_columns(tiles) * bytes_of(cell->type);
    for (const Operand& operand : nest_.operands) {
      const ArrayArgument* argument = scheduler_.program().argument(operand.array);
      needs.has_ragged_lines =
          needs.has_ragged_lines ||
          (argument != nullptr &&
           as_integer(argument->shape.back()).value_or(0) * bytes_of(type_) % kGpuLineBytes != 0);
    }
    return needs;
  }

  // Gives the loop inside a block's tile, and adds the others to the grid and the cluster.
  std::string cut(const std::string& loop, int64_t tile, int64_t blocks) {
    const std::vector<std::string> parts =
        scheduler_.split(id_, loop, blocks > 1 ? std::vector{blocks * tile, tile} : std::vector{tile});
    grid_.push_back(parts.front());
    if (blocks > 1) cluster_.push_back(parts[1]);
    return parts.back();
  }

  void tile() {
    scheduler_.explain(fmt::format("A block computes {} x {} elements, {} terms at a time.", tiles_.rows,
                                   tiles_.columns, tiles_.depth));
    grid_ = loops_of(nest_.batch);
    row_ = cut(nest_.row.loop, tiles_.rows, tiles_.cluster_rows);
    column_ = cut(nest_.column.loop, tiles_.columns, tiles_.cluster_columns);
    block_ = concat(grid_, cluster_).back();
    k_ = scheduler_.split(id_, nest_.depth.back().loop, {tiles_.depth});
    std::vector<std::string> stages = loops_of(nest_.depth);
    stages.back() = k_[0];
    std::ranges::stable_partition(stages, [&](const std::string& loop) { return loop != nest_.parts_loop; });
    stage_ = stages.back();
    scheduler_.add("reorder {}", scheduler_.references(id_, concat(concat(concat(grid_, cluster_), stages),
                                                                   {row_, column_, k_[1]})));
    if (tiles_.by_warp_groups && nest_.parts_loop.empty() && stages.size() > 1) collapse_stages(stages);
  }

  // The CUDA compiler would keep a loader's addresses once for each loop, and spill them.
  void collapse_stages(const std::vector<std::string>& stages) {
    const std::string name = scheduler_.unused_name(join(stages, "_"));
    scheduler_.explain("In one loop over the stages, the products never drain.");
    if (scheduler_.try_add("collapse {} {} -> {}", scheduler_.reference(id_, stages.front()),
                           join({stages.begin() + 1, stages.end()}, " "), name))
      stage_ = name;
  }

  std::string stage_sums(const std::string& loop, const std::string& wanted) {
    const std::string name = scheduler_.unused_name(wanted);
    std::string write_back = fresh_name(name + "_out", statement_ids(scheduler_.program()));
    scheduler_.add("stage {} at {} in {} as {}[{},{}] register", scheduler_.site(id_).statement->array,
                   scheduler_.reference(id_, loop), id_, name, row_, column_);
    return write_back;
  }

  void keep_sums_in_registers() {
    write_back_ = stage_sums(block_, "sums");
    sink_epilogue(scheduler_, nest_, write_back_, scheduler_.site(write_back_).loops.back()->name);
    if (nest_.parts_loop.empty()) return;
    scheduler_.explain(
        "Tensor cores truncate their sums, so each run of terms starts from 0 and is added in f32.");
    stage_sums(k_[0], "recent");
  }

  void stage_operand(const std::string& reader, const std::string& array) {
    rings_.push_back(type_ == Type::F64 ? stage_padded(scheduler_, reader, array, stage_)
                                        : stage_swizzled(scheduler_, reader, array, stage_, true));
  }

  void stage_operands() {
    const Operand& rows = nest_.operands.front();
    std::string reader = id_;
    const std::vector<Expr> inputs = row_inputs();
    if (in_registers_) {
      reader = scheduler_.unused_name(rows.array + "_tile");
      scheduler_.add("stage {} at {} as {}[{},{}] register", rows.array, scheduler_.reference(id_, stage_),
                     reader, row_, k_[1]);
      scheduler_.add("inline {}", rows.array);
    }
    scheduler_.explain("The operands go through rings in shared memory.");
    for (const Expr& cell : inputs) stage_operand(reader, cell->name);
    stage_operand(id_, nest_.operands.back().array);
    for (const Operand& operand : nest_.operands) {
      if ((operand.is_column || !in_registers_) && is_gathered(scheduler_, nest_, operand))
        scheduler_.add("inline {}", operand.array);
    }
  }

  void stage_epilogue() {
    const Site site = scheduler_.site(write_back_);
    std::vector<Access> vectors;
    std::vector<Access> tiles;
    for (const Site& finisher : sites_in(site.loops.back()->body, site.loops)) {
      for (const Access& access : accesses_of(finisher)) {
        const bool is_local = scope_depth(access.cell->name, finisher.loops) > nest_.outer_loops;
        const int sides = (mentions(access.cell, row_) ? 1 : 0) + (mentions(access.cell, column_) ? 1 : 0);
        if (!is_local && sides > 0) (sides == 1 ? vectors : tiles).push_back(access);
      }
    }
    // Steps move the statements that these accesses point to.
    std::vector<Expr> cells = first_cells(tiles);
    cells.resize(std::min(cells.size(), kMostEpilogueTiles));
    stage_vectors(first_cells(vectors));

    scheduler_.explain("The result leaves a chunk at a time, while the next tile's operands arrive.");
    const int64_t chunk = std::gcd(chunk_columns(cells), tiles_.columns);
    const std::string chunks =
        scheduler_.split(write_back_, column_, {chunk}, {column_ + "_chunk", column_ + "_in_chunk"}).front();
    if (scheduler_.site(write_back_).depth_of(row_) < scheduler_.site(write_back_).depth_of(chunks))
      scheduler_.add("reorder {}", scheduler_.references(write_back_, {chunks, row_}));
    // Where a reader could not sink, the sum is stored too, and the operands' rings have left no room for it.
    int64_t row_bytes = 0;
    for (const Expr& cell : cells) {
      row_bytes += kEpilogueStages * chunk * bytes_of(cell->type);
      if (row_bytes <= needs_.epilogue_row_bytes) stage_by_tma(cell->name, chunks);
    }
  }

  // In the room that is left. A thread needs few elements of one along the rows, so those give way first.
  void stage_vectors(std::vector<Expr> cells) {
    int64_t room = scheduler_.target().gpu.shared_bytes_per_block - kSignalBytes -
                   tiles_.rows * needs_.epilogue_row_bytes;
    for (const std::string& ring : rings_) {
      const Temporary& buffer = scheduler_.program().temporaries.at(ring);
      room -= tiles_.stages * constant_size(buffer.shape).value_or(0) * bytes_of(buffer.type);
    }
    const auto bytes_for = [&](const Expr& cell) {
      return kEpilogueStages * (mentions(cell, column_) ? tiles_.columns : tiles_.rows) *
             bytes_of(cell->type);
    };
    for (const Expr& cell : cells) room -= bytes_for(cell);
    while (room < 0 && !cells.empty()) {
      const auto left_out =
          std::ranges::min_element(cells, {}, [&](const Expr& cell) { return mentions(cell, column_); });
      room += bytes_for(*left_out);
      cells.erase(left_out);
    }
    for (const Expr& cell : cells) stage_by_tma(cell->name, block_);
  }

  // Where TMA cannot move it, the threads use global memory directly.
  void stage_by_tma(const std::string& array, const std::string& loop) {
    scheduler_.attempt([&] {
      const std::string buffer = stage_swizzled(scheduler_, write_back_, array, loop);
      scheduler_.add("tma {}", buffer);
      scheduler_.add("ring {} {}", buffer, kEpilogueStages);
    });
  }

  void mark() {
    scheduler_.explain("Blocks, tensor cores, and who fills the rings.");
    const bool is_persistent =
        scheduler_.knob("persistent", tiles_.by_warp_groups && tiles_.has_waves ? 1 : 0, 0) != 0;
    scheduler_.add("grid {} group={}{}", scheduler_.references(id_, grid_),
                   scheduler_.knob("band", 16 / tiles_.cluster_rows / tiles_.cluster_columns),
                   is_persistent ? " persistent" : "");
    if (!cluster_.empty()) scheduler_.add("cluster {}", join(cluster_, " "));
    const Atom* atom = widest_atom(tiles_.by_warp_groups, type_, tiles_.columns / tiles_.column_warps);
    if (atom == nullptr) Scheduler::abandon("no atom divides its tile");
    scheduler_.add("tensorize {} {} row_warps={}{}", id_, atom->name, tiles_.row_warps,
                   tiles_.column_warps > 1 ? fmt::format(" column_warps={}", tiles_.column_warps) : "");
    if (!tiles_.by_warp_groups) {
      scheduler_.add("ring {} {}", join(rings_, " "), tiles_.stages);
      return;
    }
    for (const std::string& ring : rings_) {
      if (!feed_by_role(scheduler_, ring, tiles_.stages))
        Scheduler::abandon("its own kernel writes an operand");
    }
    const bool all_by_tma = std::ranges::all_of(
        rings_, [&](const std::string& ring) { return scheduler_.program().temporaries.at(ring).by_tma; });
    scheduler_.add("role load {} registers={}", join(rings_, " "),
                   all_by_tma ? kLoaderRegisters : kCopyingRegisters);
  }

  Scheduler& scheduler_;
  ContractionNest nest_;
  const std::string id_;
  const Type type_;
  const bool in_registers_;
  const TensorNeeds needs_;
  const TensorTiles tiles_;
  std::vector<std::string> grid_, cluster_, k_, rings_;
  std::string row_, column_;  // the loops inside a tile
  std::string block_;         // the innermost loop around a tile
  std::string stage_;         // the loop whose iterations take the rings' stages in turn
  std::string write_back_;
};

}  // namespace

void schedule_tensor_contraction(Scheduler& scheduler, const ContractionNest& nest) {
  TensorContraction(scheduler, nest).schedule();
}

}  // namespace tw
