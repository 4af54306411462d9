// The model counts the instructions that a multiprocessor's schedulers issue, in units of one multiply-add,
// for the blocks that the busiest multiprocessor gets. Its costs are a least-squares fit to the times of
// 2,000 schedules of 23 shapes on an H100, with a residual of 8%; docs/performance.md says how well it
// chooses.
#include "recipes/gpu_tiles.h"

#include <cmath>

#include "analysis/footprint.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr double kSchedulers = 4;
constexpr double kSharedRead = 7.4;  // of 16 bytes
constexpr double kNarrowCopy = 16;   // of one element
constexpr double kWideCopy = 13.4;   // of 16 bytes
constexpr double kGuard = 0.8;       // on a copy of a ragged tile
constexpr double kUnevenCopy = 42;   // an operand that the threads cannot share evenly
constexpr double kBarrier = 75;      // and the rest of what each stage of the ring costs a warp
constexpr double kL2Byte = 0.054;    // the least time in which a byte of a tile arrives
constexpr double kStore = 0.43;      // for each element of the result
constexpr double kMerge = 0.26;      // for each partial sum that goes through shared memory
constexpr double kLoneWarp =
    0.19;  // stalls of a scheduler with one warp; they fall in proportion to its warps
constexpr double kLoneLongLoop = 0.55;  // more of them, if the loop also overflows the instruction cache
constexpr double kDepthLast = 0.27;     // fragments read along the depth meet in register banks more often
constexpr double kUnevenWave =
    0.19;  // blocks that finish together are not always replaced one to a multiprocessor

// Multiply-adds in the unrolled loop: what fits the 32 KB instruction cache, and what still runs well beyond
// it.
constexpr int64_t kCachedLoop = 1536;
constexpr int64_t kLongestLoop = 2048;
constexpr int64_t kMostThreads = 512;
constexpr int64_t kReservedShared = 1024;  // for each block (CUDA C++ Programming Guide, "Shared Memory")

// What the choice needs to know of the operands on one side.
struct SideFacts {
  int64_t operands = 0;
  int64_t strided = 0;  // those that are not dense along this side
  bool dense_in_depth = true;
};

class TileModel {
 public:
  TileModel(const GpuMachine& machine, const ContractionNest& nest)
      : machine_(machine), nest_(nest), bytes_(bytes_of(nest.type)) {
    for (const Operand& operand : nest.operands) {
      SideFacts& facts = operand.is_column ? columns_ : rows_;
      ++facts.operands;
      facts.strided += is_contiguous(operand.cell, (operand.is_column ? nest.column : nest.row).loop) ? 0 : 1;
      facts.dense_in_depth = facts.dense_in_depth && is_contiguous(operand.cell, nest.depth.back().loop);
      bytes_ = std::max<int64_t>(bytes_, bytes_of(operand.cell->type));
    }
    vector_ = machine.vector_bytes / bytes_;
  }

  [[nodiscard]] int64_t vector() const { return vector_; }

  [[nodiscard]] int64_t shared_bytes(const GpuTiles& tiles) const {
    const auto stage = [&](const GpuSide& side, const SideFacts& facts) {
      const int64_t elements =
          side.depth_last ? side.block() * (tiles.depth + vector_) : (side.block() + vector_) * tiles.depth;
      return facts.operands * round_up(elements * bytes_, 128);
    };
    const int64_t partial =
        tiles.merges() ? tiles.groups * tiles.rows.block() * tiles.columns.block() * bytes_ : 0;
    return std::max(tiles.stages * (stage(tiles.rows, rows_) + stage(tiles.columns, columns_)), partial);
  }

  [[nodiscard]] bool fits(const GpuTiles& tiles) const {
    return shared_bytes(tiles) <= machine_.shared_bytes_per_block &&
           threads(tiles) <= machine_.threads_per_block;
  }

  // Leaves out what is slow for reasons that the model does not have, or would spill.
  [[nodiscard]] bool is_sensible(const GpuTiles& tiles) const {
    const int64_t steps = tiles.depth / tiles.groups;
    const bool is_smallest = tiles.elements() == vector_ * vector_ && steps == 8;
    const auto can_be_depth_last = [&](const GpuSide& side, const SideFacts& facts) {
      return !side.depth_last ||
             (facts.dense_in_depth && tiles.elements() * bytes_ <= 256 && steps == 16 && tiles.depth >= 32);
    };
    const Copies copies = copies_of(tiles);
    const bool many_addresses = copies.narrow + copies.wide > (has_constant_strides() ? 28 : 16);
    // LLVM, which builds HIP and most OpenCL, reads fragments so early that larger tiles spill.
    if (machine_.dialect != Dialect::Cuda && tiles.elements() * bytes_ > 256) return false;
    return fills_schedulers(tiles) && threads(tiles) <= kMostThreads &&
           can_be_depth_last(tiles.rows, rows_) && can_be_depth_last(tiles.columns, columns_) &&
           (is_smallest || (loop_length(tiles) <= kLongestLoop && registers(tiles) <= register_limit(tiles) &&
                            !(many_addresses && 2 * registers(tiles) > register_limit(tiles))));
  }

  [[nodiscard]] double time(const GpuTiles& tiles) const {
    const double blocks =
        nest_.batches() * static_cast<double>(ceil_div(nest_.row.extent, tiles.rows.block()) *
                                              ceil_div(nest_.column.extent, tiles.columns.block()));
    const double each = std::ceil(blocks / machine_.multiprocessors);
    const double resident = std::clamp(static_cast<double>(most_resident(tiles)), 1.0, each);
    const double idle_slots = std::ceil(each / resident) * resident - each;
    const int64_t depth = nest_.depth.back().extent;
    const double stages =
        nest_.terms() / static_cast<double>(depth) * static_cast<double>(ceil_div(depth, tiles.depth));
    // Blocks that share a multiprocessor hide one another's start and end, in part.
    const double ending = static_cast<double>(tiles.rows.block() * tiles.columns.block() * bytes_) / 4 *
                          (kStore + (tiles.merges() ? kMerge * static_cast<double>(tiles.groups) : 0)) /
                          std::sqrt(resident);
    // Measured, and not explained: tall thread tiles and wide warps are a little faster.
    const double shape =
        (tiles.rows.elements > tiles.columns.elements ? 0.975 : 1) * (tiles.rows.lanes > 4 ? 1.015 : 1);
    return (each + kUnevenWave * idle_slots / std::max(resident - 1, 1.0)) *
           (stages * stage_time(tiles, resident) + ending) * shape;
  }

 private:
  struct Copies {
    double narrow = 0;  // of each thread, for one stage
    double wide = 0;
    double uneven = 0;
  };

  [[nodiscard]] bool has_constant_strides() const {
    return nest_.row.is_known && nest_.column.is_known && nest_.depth.back().is_known;
  }
  [[nodiscard]] int64_t threads(const GpuTiles& tiles) const { return tiles.warps() * machine_.warp_size; }
  [[nodiscard]] bool fills_schedulers(const GpuTiles& tiles) const {
    return tiles.warps() % 4 == 0 ||
           (tiles.warps() < 4 && 4 * machine_.warp_size > machine_.threads_per_block);
  }
  [[nodiscard]] int64_t loop_length(const GpuTiles& tiles) const {
    return tiles.depth / tiles.groups * tiles.elements() * nest_.term_cost;
  }

  [[nodiscard]] Copies copies_of(const GpuTiles& tiles) const {
    Copies copies;
    const auto add = [&](const GpuSide& side, const SideFacts& facts, const Dimension& along) {
      const int64_t elements = side.block() * tiles.depth;
      const bool aligned = (side.depth_last ? nest_.depth.back() : along).extent % vector_ == 0;
      const int64_t narrow = !aligned ? facts.operands : side.depth_last ? 0 : facts.strided;
      copies.narrow += static_cast<double>(narrow * ceil_div(elements, threads(tiles)));
      copies.wide +=
          static_cast<double>((facts.operands - narrow) * ceil_div(elements / vector_, threads(tiles)));
      copies.uneven += elements / (narrow > 0 ? 1 : vector_) % threads(tiles) != 0 ? 1 : 0;
    };
    add(tiles.rows, rows_, nest_.row);
    add(tiles.columns, columns_, nest_.column);
    return copies;
  }

  [[nodiscard]] int64_t registers(const GpuTiles& tiles) const {
    const auto fragments = [&](const GpuSide& side, const SideFacts& facts) {
      return facts.operands * side.elements * (side.depth_last ? 8 : 3);
    };
    // With symbolic sizes each copy has its own address, and the kernel for any size copies single elements.
    const int64_t elements =
        (rows_.operands * tiles.rows.block() + columns_.operands * tiles.columns.block()) * tiles.depth;
    const int64_t addresses = has_constant_strides() ? 10 : 24 + 2 * elements / threads(tiles);
    return (tiles.elements() + fragments(tiles.rows, rows_) + fragments(tiles.columns, columns_)) * bytes_ /
               4 +
           addresses;
  }

  [[nodiscard]] int64_t register_limit(const GpuTiles& tiles) const {
    return std::min<int64_t>(machine_.registers_per_thread,
                             machine_.registers_per_multiprocessor / threads(tiles) / 8 * 8);
  }

  [[nodiscard]] int64_t most_resident(const GpuTiles& tiles) const {
    // ptxas takes more registers than it needs, when it may.
    const int64_t taken = std::min(registers(tiles) + 20, register_limit(tiles));
    return std::min({machine_.registers_per_multiprocessor / (taken * threads(tiles)),
                     machine_.threads_per_multiprocessor / threads(tiles),
                     machine_.shared_bytes_per_multiprocessor / (shared_bytes(tiles) + kReservedShared)});
  }

  [[nodiscard]] double stage_time(const GpuTiles& tiles, double resident) const {
    const Copies copies = copies_of(tiles);
    const bool ragged = !has_constant_strides() || nest_.row.extent % tiles.rows.block() != 0 ||
                        nest_.column.extent % tiles.columns.block() != 0 ||
                        nest_.depth.back().extent % tiles.depth != 0;
    const double slowness = kSchedulers * machine_.warp_size /
                            (nest_.type == Type::F64 ? machine_.f64_lanes : machine_.f32_lanes);
    const double banks =
        1 + (tiles.rows.depth_last ? kDepthLast : 0) + (tiles.columns.depth_last ? kDepthLast : 0);
    const int64_t words = rows_.operands * tiles.rows.elements + columns_.operands * tiles.columns.elements;
    const int64_t reads = tiles.depth / tiles.groups * words / vector_;
    const double instructions = static_cast<double>(loop_length(tiles)) * slowness * banks +
                                static_cast<double>(reads) * kSharedRead + copies.narrow * kNarrowCopy +
                                copies.wide * kWideCopy + copies.uneven * kUnevenCopy +
                                (ragged ? (copies.narrow + copies.wide) * kGuard : 0) + kBarrier;
    const double warps = static_cast<double>(tiles.warps()) / kSchedulers;
    const bool starves = warps * resident < 2 && loop_length(tiles) > kCachedLoop;
    const double issuing =
        warps * instructions * (1 + (kLoneWarp + (starves ? kLoneLongLoop : 0)) / (warps * resident));
    const int64_t bytes = (rows_.operands * tiles.rows.block() + columns_.operands * tiles.columns.block()) *
                          tiles.depth * bytes_;
    // A soft maximum: the two overlap, but not perfectly.
    return std::sqrt(std::hypot(issuing * issuing, std::pow(kL2Byte * static_cast<double>(bytes), 2)));
  }

  const GpuMachine& machine_;
  const ContractionNest& nest_;
  SideFacts rows_, columns_;
  int64_t bytes_;
  int64_t vector_;
};

struct Choice {
  std::string knob;
  std::vector<int64_t> values;
  std::function<void(GpuTiles&, int64_t)> set;
};

std::vector<Choice> choices_for(int64_t vector, int64_t warp_size) {
  const std::vector<int64_t> elements{vector, 2 * vector, 3 * vector, 4 * vector};
  return {
      {"row_lanes",
       {4, 8},
       [=](GpuTiles& tiles, int64_t lanes) {
         tiles.rows.lanes = lanes;
         tiles.columns.lanes = std::max<int64_t>(warp_size / lanes, 1);
       }},
      {"row_warps", {1, 2, 3, 4}, [](GpuTiles& tiles, int64_t warps) { tiles.rows.warps = warps; }},
      {"column_warps", {1, 2, 3, 4}, [](GpuTiles& tiles, int64_t warps) { tiles.columns.warps = warps; }},
      {"groups", {1, 2, 4, 8}, [](GpuTiles& tiles, int64_t groups) { tiles.groups = groups; }},
      {"thread_rows", elements, [](GpuTiles& tiles, int64_t rows) { tiles.rows.elements = rows; }},
      {"thread_columns", elements,
       [](GpuTiles& tiles, int64_t columns) { tiles.columns.elements = columns; }},
      {"thread_depth", {8, 16}, [](GpuTiles& tiles, int64_t steps) { tiles.depth = steps * tiles.groups; }},
      {"rows_depth_last", {0, 1}, [](GpuTiles& tiles, int64_t flag) { tiles.rows.depth_last = flag != 0; }},
      {"columns_depth_last",
       {0, 1},
       [](GpuTiles& tiles, int64_t flag) { tiles.columns.depth_last = flag != 0; }},
  };
}

}  // namespace

bool has_knobs_of_threads(const Scheduler& scheduler) {
  return std::ranges::any_of(
      std::array{"row_lanes", "groups", "thread_rows", "thread_columns", "thread_depth", "rows_depth_last",
                 "columns_depth_last", "columns_outermost", "fragments_ahead"},
      [&](const char* knob) { return scheduler.given(knob, 0).has_value(); });
}

GpuTiles choose_gpu_tiles(Scheduler& scheduler, const ContractionNest& nest) {
  const GpuMachine& machine = scheduler.target().gpu;
  const TileModel model(machine, nest);
  std::vector<Choice> choices = choices_for(model.vector(), machine.warp_size);
  bool all_free = true;
  for (Choice& choice : choices) {
    const auto given = scheduler.given(choice.knob, std::min<int64_t>(choice.values.front(), 1));
    if (given) choice.values = {*given};
    all_free = all_free && !given;
  }

  std::optional<std::pair<GpuTiles, std::vector<size_t>>> best;
  double least = INFINITY;
  bool has_few_enough_threads = false;
  for (std::vector<size_t> picks(choices.size()); picks.front() < choices.front().values.size();) {
    GpuTiles tiles{.vector = model.vector(), .stages = 4};
    for (size_t i = 0; i < choices.size(); ++i) choices[i].set(tiles, choices[i].values[picks[i]]);
    // What the user asks for is tried even if it is unwise.
    const double handicap = model.is_sensible(tiles) ? 1 : all_free ? INFINITY : 100;
    if (handicap < INFINITY) {
      if (2 * (model.shared_bytes(tiles) + kReservedShared) > machine.shared_bytes_per_multiprocessor)
        tiles.stages = 3;
      // Without asynchronous copies, a deeper ring only takes memory from other blocks.
      if (machine.dialect != Dialect::Cuda) tiles.stages = 2;
      tiles.stages = scheduler.given("stages").value_or(tiles.stages);
      has_few_enough_threads =
          has_few_enough_threads || tiles.warps() * machine.warp_size <= machine.threads_per_block;
      const double time = model.fits(tiles) ? handicap * model.time(tiles) : INFINITY;
      if (time < least) {
        least = time;
        best = {tiles, picks};
      }
    }
    size_t digit = picks.size() - 1;
    for (; ++picks[digit] == choices[digit].values.size() && digit > 0; --digit) picks[digit] = 0;
  }
  if (!best) {
    Scheduler::abandon(has_few_enough_threads
                           ? "no tile fits in shared memory"
                           : fmt::format("a block has at most {} threads", machine.threads_per_block));
  }
  for (size_t i = 0; i < choices.size(); ++i)
    scheduler.knob(choices[i].knob, choices[i].values[best->second[i]], 0);
  scheduler.knob("stages", best->first.stages);
  return best->first;
}

}  // namespace tw
