// Maps and stencils on a GPU. Memory is only kept busy if every thread asks for 16 bytes of each array before
// it waits for any: as one vector where that is aligned, and otherwise as several elements, with neighbouring
// threads on neighbouring ones.
//
// A stencil's thread takes several points across the rows, and keeps their common neighbours in registers.
// Neighbours along a row meet in L1.
#include <numeric>

#include "analysis/footprint.h"
#include "recipes/gpu_habits.h"
#include "recipes/plain.h"
#include "support/algorithm.h"

namespace tw::plain {
namespace {

constexpr int64_t kMostItems = 8;
// An iteration with more statement instances has enough loads of its own.
constexpr double kMostWorkOfAnItem = 32;
// A stencil's thread takes a line of 8 points, or in three dimensions a square of up to 4 x 4.
constexpr int64_t kStencilLine = 8;
constexpr int64_t kStencilSquare = 4;
// What a stencil can count on keeping in a GPU's L2, whose halves hold copies and which its results pass
// through.
constexpr int64_t kCacheBytesOfAMultiprocessor = 64 << 10;
constexpr int64_t kUnrolledTerms = 4;

// How many elements into a line the stores start, if that is the same in every row.
int64_t lead_of_stores(const Scheduler& scheduler, const Sweep& sweep) {
  const Loop& dense = LoopView(scheduler, sweep.last()).loop();
  if (sweep.writes.empty() || !is_contiguous(sweep.writes.front(), dense.name)) return 0;
  const Expr& cell = sweep.writes.front();
  const int64_t row = scheduler.likely(scheduler.program().shape_of(cell->name).back()).value_or(1);
  const int64_t elements =
      std::gcd(kGpuLineBytes / bytes_of(cell->type), cell->operands.size() > 1 ? row : 0);
  const auto first = as_integer(simplify(substitute(cell->operands.back(), {{dense.name, dense.begin}})));
  return floor_mod(first.value_or(0), elements);
}

class GpuMap {
 public:
  GpuMap(Scheduler& scheduler, const Sweep& sweep)
      : scheduler_(scheduler),
        sweep_(sweep),
        machine_(scheduler.target().gpu),
        windows_(window_levels(sweep)),
        dense_(sweep.loops.size() - 1),
        lanes_(scheduler.knob("vector", choose_lanes())),
        items_(scheduler.knob("thread_items", choose_items())),
        item_level_(choose_item_level()) {}

  void schedule(Report& report) {
    const auto at = [&](size_t level, int64_t length) {
      std::vector<int64_t> lengths(sweep_.loops.size(), 1);
      lengths[level] = length;
      return lengths;
    };
    const bool takes_turns = item_level_ == dense_;
    const std::vector<int64_t> threads =
        is_tiled() ? tile_of_threads() : at(dense_, takes_turns && items_ > 1 ? block_threads(machine_) : 1);
    const auto loops = split_sweep(scheduler_, sweep_,
                                   {{"turn", at(dense_, takes_turns ? items_ : 1)},
                                    {"thread", threads},
                                    {"item", item_lengths()},
                                    {"lane", at(dense_, lanes_)}},
                                   lanes_ == 1 ? lead_of_stores(scheduler_, sweep_) : 0);
    const auto& [tiles, in_block, lanes] = std::tie(loops[0], loops[2], loops[4]);
    const std::vector<std::string> items = concat(loops[1], loops[3]);
    nest_in_order(scheduler_, sweep_.statement, concat(concat(tiles, in_block), concat(items, lanes)));

    if (is_tiled() && !in_block.empty()) {
      scheduler_.add("grid {}", scheduler_.references(sweep_.statement, tiles));
      scheduler_.add("bind {}", scheduler_.references(sweep_.statement, in_block));
      append_unique(report.blocks, tiles);
      append_unique(report.threads, in_block);
    } else {
      scheduler_.add("parallel {}", scheduler_.references(sweep_.statement, concat(tiles, in_block)));
      append_unique(report.threads, loops_of(sweep_.loops));
    }
    for (const std::string& loop : items) scheduler_.add("unroll {}", loop);
    for (const std::string& loop : lanes) {
      scheduler_.add("vectorize {}", loop);
      append_unique(report.vectors, sweep_.loops.back().loop);
    }
    unroll_terms({sweep_.statement, sweep_.depth + tiles.size() + in_block.size() - 1});
  }

 private:
  // The most elements that a thread can take and still leave enough threads.
  [[nodiscard]] int64_t spare_elements() const {
    return power_of_two_below(static_cast<int64_t>(
        std::min(sweep_.iterations() / (kLeastOccupancy * resident_threads(machine_)), 1e6)));
  }

  [[nodiscard]] int64_t choose_lanes() const {
    return std::min(aligned_lanes(scheduler_, LoopView(scheduler_, sweep_.last())), spare_elements());
  }

  [[nodiscard]] bool marches() const { return !windows_.empty() && windows_.front() != dense_; }

  [[nodiscard]] bool has_breadth() const { return marches() && windows_.size() > 1 && windows_[1] != dense_; }

  [[nodiscard]] int64_t choose_items() const {
    if (sweep_.work_of_iteration > kMostWorkOfAnItem) return 1;
    int64_t widest = 1;
    for (const Expr& cell : sweep_.cells()) {
      if (mentions(cell, sweep_.loops.back().loop)) widest = std::max<int64_t>(widest, bytes_of(cell->type));
    }
    const int64_t wanted = !marches()      ? machine_.vector_bytes / widest
                           : has_breadth() ? std::min(kStencilSquare, machine_.vector_bytes / widest)
                                           : kStencilLine;
    return std::clamp<int64_t>(std::min(wanted, spare_elements()) / lanes_, 1, kMostItems);
  }

  // Turns along a short row would leave most of them idle, so an outer loop is better if it is long enough.
  [[nodiscard]] size_t choose_item_level() const {
    if (marches()) return windows_.front();
    for (size_t level = dense_; level-- > 0;) {
      const Dimension& outer = sweep_.loops[level];
      if (outer.extent >= items_ * kMostItems || (outer.is_known && outer.extent % items_ == 0)) return level;
    }
    return dense_;
  }

  // Numbering all iterations of several loops of unknown length would take a 64-bit division in every thread.
  [[nodiscard]] bool is_tiled() const {
    return sweep_.loops.size() > 1 && (marches() || !std::ranges::all_of(sweep_.loops, &Dimension::is_known));
  }

  // For each loop, the neighbouring iterations that one thread takes.
  std::vector<int64_t> item_lengths() {
    std::vector<int64_t> lengths(sweep_.loops.size(), 1);
    if (item_level_ != dense_) lengths[item_level_] = items_;
    if (has_breadth())
      lengths[windows_[1]] = scheduler_.knob(
          "thread_breadth", std::clamp<int64_t>(spare_elements() / items_ / lanes_, 1, items_));
    return lengths;
  }

  std::vector<int64_t> tile_of_threads() {
    std::vector<int64_t> extents;
    for (const Dimension& dimension : sweep_.loops) extents.push_back(dimension.extent);
    extents[dense_] = ceil_div(extents[dense_], lanes_);
    extents[item_level_] = ceil_div(extents[item_level_], items_);

    return deal_out_threads(extents, scheduler_.knob("block_threads", block_threads(machine_)));
  }

  // A thread's own long reductions get several loads in flight too.
  void unroll_terms(const Path& at) {
    const LoopView view(scheduler_, at);
    const std::vector<Path> children = view.children();
    if (children.empty() && !view.reductions().empty() && view.extent() >= kMostItems * kUnrolledTerms)
      scheduler_.try_add("unroll {} {}", view.reference(), kUnrolledTerms);
    for (const Path& child : children) unroll_terms(child);
  }

  Scheduler& scheduler_;
  const Sweep& sweep_;
  const GpuMachine& machine_;
  const std::vector<size_t> windows_;
  const size_t dense_;  // the level of the last loop
  const int64_t lanes_;
  const int64_t items_;
  const size_t item_level_;
};

}  // namespace

void schedule_map_on_gpu(Scheduler& scheduler, const Sweep& sweep, Report& report) {
  if (!sweep.is_slanted &&
      try_recipe(scheduler, window_levels(sweep).empty() ? "a map" : "a stencil", report, [&] {
        scheduler.attempt([&] {
          block_stencil(scheduler, sweep,
                        kCacheBytesOfAMultiprocessor * scheduler.target().gpu.multiprocessors);
        });
        const Sweep blocked = sweep_at(scheduler, sweep.path(0));
        GpuMap(scheduler, blocked).schedule(report);
      })) {
    return;
  }
  const std::vector<std::string> loops = loops_of(sweep.loops);
  if (scheduler.try_add("parallel {}", scheduler.references(sweep.statement, loops)))
    append_unique(report.threads, loops);
}

}  // namespace tw::plain
