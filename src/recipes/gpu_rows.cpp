// Rows on a GPU: reductions, softmax, layer norm, sparse products. A group of threads takes each row, and
// shares every pass over it in the same way:
//
//   grid i_tile
//     bind i_thread                         several short rows to a block
//       for each pass:  for j_round
//         unroll j_turn, bind j_thread, vectorize j_lane
//
// A reduction's threads merge their results, so all of them know a row's maximum or mean for the next pass.
// A row that several passes read is fetched once and kept in registers, if need be those of a cluster
// of blocks, or else in shared memory.
#include <cmath>

#include "analysis/footprint.h"
#include "analysis/indices.h"
#include "recipes/fusion.h"
#include "recipes/gpu_habits.h"
#include "recipes/plain.h"
#include "recipes/row_loops.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::plain {
namespace {

// The vectors that a thread has in flight.
constexpr int64_t kTurns = 4;
// Of a row, in a thread's registers: in a full block, which has 64 for each, and in one of half the size.
constexpr int64_t kKeptWords = 32;
constexpr int64_t kMostKeptWords = 100;
constexpr int64_t kRegisterBytes = 4;
// This many neighbouring vectors fill a cache line.
constexpr int64_t kFewestThreads = 8;
constexpr int64_t kMergeReserve = 2 << 10;  // for the threads' merges

enum class Home : uint8_t { Memory, Registers, Shared };

bool has_data_bounds(const Loop& loop) {
  return !loads_in(less(loop.begin, loop.end)).empty();
}

// Whether neighbouring threads should take neighbouring rows, as for the sums of columns. Abandons if there
// are enough of those for a thread each.
bool goes_across(const Scheduler& scheduler, const Sweep& sweep, const RowLoops& row) {
  if (sweep.loops.empty()) return false;
  const auto fastest = std::find_if(sweep.loops.rbegin(), sweep.loops.rend() - 1,
                                    [](const Dimension& it) { return it.extent >= kFewestThreads; });
  std::set<std::string> shared;
  for (const Path& path : row.loops) {
    if (has_data_bounds(LoopView(scheduler, path).loop())) return false;
    shared.insert(LoopView(scheduler, path).loop().name);
  }
  const auto strided = std::ranges::count_if(sweep.cells(), [&](const Expr& cell) {
    return mentions(cell, fastest->loop) && !is_contiguous(cell, fastest->loop) && mentions_any(cell, shared);
  });
  if (strided >= std::max(row.strided, 1)) return false;
  if (sweep.iterations() >= kLeastOccupancy * resident_threads(scheduler.target().gpu))
    Scheduler::abandon("");
  return row.strided > 0 && fastest == sweep.loops.rbegin() && fastest->extent >= kFewestThreads;
}

class GpuRows {
 public:
  GpuRows(Scheduler& scheduler, Sweep sweep, RowLoops row, bool is_across)
      : scheduler_(scheduler),
        machine_(scheduler.target().gpu),
        sweep_(std::move(sweep)),
        row_(std::move(row)),
        is_across_(is_across) {
    sweep_.statement = row_.loops.back().statement;
    for (const Path& path : row_.loops) {
      const LoopView view(scheduler, path);
      is_sparse_ = is_sparse_ || has_data_bounds(view.loop());
      is_known_ = is_known_ && constant_extent(view.loop()) == row_.length && path.depth == row_depth();
    }
    if (is_sparse_) row_.length = sparse_length();
    find_kept_arrays();
  }

  /// Whether the row's own arrays outgrow the registers of a block.
  [[nodiscard]] bool spills() const { return !local_arrays_.empty() && !(is_known_ && fits_registers_of(1)); }

  void schedule(Report& report) {
    choose_group();
    const std::vector<std::string> rows = split_rows(report);
    split_passes(report);
    scheduler_.add("bind {}", join(is_across_ ? concat({thread_}, rows) : concat(rows, {thread_}), " "));
    for (const std::string& pass : passes_) mark_pass(pass);
    for (const std::string& array : home_ == Home::Memory ? std::vector<std::string>{} : reread_) keep(array);
    for (const std::string& pass : passes_) load_vectors(pass);
    // A barrier cannot stand in a loop whose length differs between the rows of a block.
    const bool is_ragged = has_loop(scheduler_.site(sweep_.statement).loops.front()->body,
                                    [](const Loop& loop) { return !loads_in(extent_of(loop)).empty(); });
    if (row_.is_nested || is_ragged || !local_arrays_.empty() || threads_ > most_threads())
      scheduler_.require_lowerable(sweep_.statement);
  }

 private:
  [[nodiscard]] size_t row_depth() const { return sweep_.depth + sweep_.loops.size(); }

  [[nodiscard]] bool has_passes() const { return !reread_.empty() || !local_arrays_.empty(); }

  // The entries of the array that the rows are cut from, shared equally.
  [[nodiscard]] int64_t sparse_length() const {
    const std::string loop = LoopView(scheduler_, row_.loops.front()).loop().name;
    for (const Expr& cell : sweep_.reads) {
      if (cell->operands.size() != 1 || !is_contiguous(cell, loop)) continue;
      const int64_t entries =
          scheduler_.likely(scheduler_.program().shape_of(cell->name).front()).value_or(0);
      const double length = static_cast<double>(entries) / sweep_.iterations();
      if (length > 1) return std::llround(length);
    }
    return row_.length;
  }

  // The arrays that several passes read, and the row's own temporaries.
  void find_kept_arrays() {
    std::map<std::string, int> readers;
    for (const Path& path : row_.loops) {
      const LoopView view(scheduler_, path);
      std::set<std::string> arrays;
      for (const Site& site : view.sites()) {
        for (const Expr& cell : cells_of(site)) {
          if (!mentions(cell, view.loop().name)) continue;
          if (scope_depth(cell->name, site.loops) > sweep_.depth) {
            append_unique(local_arrays_, cell->name);
          } else if (contains(sweep_.reads, cell) && is_contiguous(cell, view.loop().name)) {
            arrays.insert(cell->name);
          }
        }
      }
      for (const std::string& array : arrays) {
        if (++readers[array] == 2) reread_.push_back(array);
      }
    }
  }

  // Of the kept arrays, if each element takes whole `unit`s of bytes.
  [[nodiscard]] int64_t row_size(int64_t unit) const {
    int64_t size = 0;
    for (const std::string& array : concat(reread_, local_arrays_))
      size += row_.length * ceil_div(bytes_of(scheduler_.program().type_of(array)), unit);
    return size;
  }

  [[nodiscard]] bool fits_registers_of(int64_t blocks) const {
    return row_size(kRegisterBytes) <= blocks * kMostKeptWords * most_threads() / 2;
  }

  [[nodiscard]] bool takes_cluster() const {
    return !is_across_ && !fits_registers_of(1) && fits_registers_of(machine_.blocks_per_cluster());
  }

  // Few words to a thread leave room for a second block on each multiprocessor.
  [[nodiscard]] int64_t cluster_threads() const {
    return std::min(power_of_two_above(ceil_div(row_size(kRegisterBytes), kKeptWords)),
                    machine_.blocks_per_cluster() * most_threads() / 2);
  }

  [[nodiscard]] Home choose_home() const {
    if (row_size(1) == 0 || !is_known_) return Home::Memory;
    if (fits_registers_of(1) || takes_cluster()) return Home::Registers;
    return !is_across_ && row_size(1) + kMergeReserve <= machine_.shared_bytes_per_block ? Home::Shared
                                                                                         : Home::Memory;
  }

  [[nodiscard]] int64_t most_threads() const {
    return std::max<int64_t>(power_of_two_below(machine_.threads_per_block) / rows_across(), 1);
  }

  [[nodiscard]] int64_t rows_across() const {
    return is_across_ ? std::min<int64_t>(machine_.warp_size, power_of_two_above(sweep_.loops.back().extent))
                      : 1;
  }

  [[nodiscard]] int64_t choose_threads(int64_t vectors) const {
    if (home_ == Home::Registers && takes_cluster()) return cluster_threads();
    const int64_t warp = machine_.warp_size;
    const int64_t usual =
        is_sparse_ && lanes_ == 1 ? warp : std::min(block_threads(machine_), most_threads());
    int64_t threads = std::max(power_of_two_above(ceil_div(vectors, kTurns)),
                               std::min(power_of_two_above(vectors), is_across_ ? 1 : kFewestThreads));
    // Between passes, one warp needs no barrier. A longer row has to fit its threads' registers, or a cache.
    const int64_t keepers = has_passes() ? power_of_two_above(ceil_div(vectors * lanes_, kKeptWords)) : 1;
    threads = std::max(std::min(threads, has_passes() && keepers <= warp ? warp : usual), keepers);
    if (home_ == Home::Registers && keepers > most_threads()) return std::max<int64_t>(most_threads() / 2, 1);
    while (threads < vectors &&
           static_cast<double>(threads) * sweep_.iterations() < resident_threads(machine_) / 2)
      threads *= 2;
    return std::min(threads, most_threads());
  }

  void choose_group() {
    int64_t lanes = is_across_ ? 1 : machine_.vector_bytes;
    for (const Path& path : row_.loops)
      lanes = std::min(lanes, aligned_lanes(scheduler_, LoopView(scheduler_, path)));
    lanes_ = scheduler_.knob("vector", lanes);
    const int64_t vectors = ceil_div(row_.length, lanes_);
    if (has_passes()) {
      const int64_t home = scheduler_.knob("keep_row", static_cast<int64_t>(choose_home()), 0);
      home_ = static_cast<Home>(std::min(home, static_cast<int64_t>(Home::Shared)));
    }
    threads_ = scheduler_.knob("row_threads", choose_threads(vectors));
    turns_ = ceil_div(vectors, threads_);
    if (home_ == Home::Registers) return;
    const int64_t rounds = ceil_div(turns_, lanes_ == 1 ? 2 * kTurns : kTurns);
    turns_ = scheduler_.knob("thread_items", is_sparse_ ? kTurns : ceil_div(turns_, rounds));
  }

  // Gives the loops over the rows of one block.
  std::vector<std::string> split_rows(Report& report) {
    if (sweep_.loops.empty()) return {};
    std::vector<int64_t> extents;
    for (const Dimension& dimension : sweep_.loops)
      extents.push_back(sweep_.is_slanted ? 1 : dimension.extent);
    const int64_t threads =
        scheduler_.knob("block_threads", std::max(block_threads(machine_), threads_ * rows_across()));
    const auto loops =
        split_sweep(scheduler_, sweep_, {{"thread", deal_out_threads(extents, threads / threads_)}});
    nest_in_order(scheduler_, sweep_.statement, concat(loops[0], loops[1]));
    scheduler_.add("grid {}", scheduler_.references(sweep_.statement, loops[0]));
    append_unique(report.blocks, loops[0]);
    append_unique(report.threads, loops[1]);
    for (Path& path : row_.loops) path.depth += loops[1].size();
    row_loop_ = concat(loops[0], loops[1]).back();
    return loops[1];
  }

  // All passes get the same names, so that one `bind` and one `stage` serve them all.
  void split_passes(Report& report) {
    const std::string base = LoopView(scheduler_, row_.loops.front()).loop().name;
    round_ = scheduler_.unused_name(base + "_round");
    turn_ = scheduler_.unused_name(base + "_turn");
    thread_ = scheduler_.unused_name(base + "_thread");
    lane_ = scheduler_.unused_name(base + "_lane");
    std::string sizes = std::to_string(threads_ * lanes_) + (lanes_ > 1 ? fmt::format(" {}", lanes_) : "");
    std::string names = turn_ + " " + thread_ + (lanes_ > 1 ? " " + lane_ : "");
    if (home_ != Home::Registers) {
      sizes = fmt::format("{} {}", turns_ * threads_ * lanes_, sizes);
      names = round_ + " " + names;
    }
    scheduler_.explain(fmt::format("{} threads share each pass over a row.", threads_));
    for (const Path& path : row_.loops) {
      const LoopView view(scheduler_, path);
      append_unique(report.threads, view.loop().name);
      if (lanes_ > 1) append_unique(report.vectors, view.loop().name);
      passes_.push_back(path.statement);
      scheduler_.add("split {} {} -> {}", view.reference(), sizes, names);
    }
  }

  void mark_pass(const std::string& pass) {
    scheduler_.add("unroll {}", scheduler_.reference(pass, turn_));
    if (lanes_ == 1) return;
    const std::string lane = scheduler_.reference(pass, lane_);
    if (!scheduler_.try_add("vectorize {}", lane)) scheduler_.add("unroll {}", lane);
  }

  // A copy in registers, of which each thread has its own elements.
  void stage_in_registers(const std::string& array, const std::string& loop, const std::string& suffix) {
    const std::string copy = scheduler_.unused_name(array + suffix);
    scheduler_.add("stage {} at {} as {} register", array, loop, copy);
    if (!scheduler_.site(copy).depth_of(thread_)) Scheduler::abandon("");
    if (lanes_ > 1) scheduler_.try_add("vectorize {}", scheduler_.reference(copy, lane_));
  }

  [[nodiscard]] bool is_written(const std::string& array) const {
    return std::ranges::any_of(sweep_.writes, [&](const Expr& cell) { return cell->name == array; });
  }

  void keep(const std::string& array) {
    if (row_loop_.empty() || is_written(array)) return;
    scheduler_.explain(fmt::format("The row of {} is read once.", array));
    scheduler_.attempt([&] {
      const std::string loop = scheduler_.reference(sweep_.statement, row_loop_);
      if (home_ == Home::Registers) {
        stage_in_registers(array, loop, "_row");
      } else {
        const std::string copy = scheduler_.unused_name(array + "_row");
        scheduler_.add("stage {} at {} as {} shared", array, loop, copy);
        scheduler_.require_lowerable(copy);  // the last round's padding may not fit
      }
    });
  }

  // A reduction adds up its lanes one by one, so a copy has to make its wide loads.
  void load_vectors(const std::string& pass) {
    const Site site = scheduler_.site(pass);
    const std::optional<size_t> depth = site.depth_of(lane_);
    if (!depth || site.loops[*depth]->marks.lanes > 1) return;
    std::vector<std::string> arrays;
    for (const Site& inside : LoopView(scheduler_, {pass, *depth}).sites()) {
      for (const Expr& cell : loads_of(inside)) {
        const bool is_in_memory = scope_depth(cell->name, inside.loops) == 0 ||
                                  scheduler_.program().temporaries.at(cell->name).memory == Memory::Shared;
        if (is_in_memory && mentions(cell, lane_) && !is_written(cell->name))
          append_unique(arrays, cell->name);
      }
    }
    const std::string loop = home_ == Home::Registers ? thread_ : round_;
    for (const std::string& array : arrays)
      scheduler_.attempt([&] { stage_in_registers(array, scheduler_.reference(pass, loop), "_vectors"); });
  }

  Scheduler& scheduler_;
  const GpuMachine& machine_;
  Sweep sweep_;
  RowLoops row_;
  const bool is_across_;
  bool is_sparse_ = false;  // data decides the length of a row
  bool is_known_ = true;    // all passes are one loop of one constant length
  std::vector<std::string> reread_, local_arrays_;
  Home home_ = Home::Memory;
  int64_t lanes_ = 1;
  int64_t threads_ = 1;  // of a row
  int64_t turns_ = 1;
  std::string row_loop_;  // the innermost loop around a row
  std::string round_, turn_, thread_, lane_;
  std::vector<std::string> passes_;  // a statement of each
};

}  // namespace

int64_t longest_kept_row(const GpuMachine& machine, Type type) {
  return std::max(
      kMostKeptWords * machine.threads_per_cluster() / 2 / ceil_div(bytes_of(type), kRegisterBytes),
      (machine.shared_bytes_per_block - kMergeReserve) / bytes_of(type));
}

void schedule_rows_on_gpu(Scheduler& scheduler, const Sweep& sweep, Report& report) {
  // Inlining may take away any statement but the last.
  const Path top{LoopView(scheduler, sweep.path(0)).sites().back().statement->id, sweep.depth};
  const Path row{top.statement, sweep.depth + sweep.loops.size() - 1};
  const auto find = [&] {
    const auto found = find_row_loops(
        scheduler, sweep.loops.empty() ? std::vector{top} : LoopView(scheduler, row).children());
    if (!found || found->loops.empty()) Scheduler::abandon("");
    return *found;
  };
  if (!window_levels(sweep).empty()) Scheduler::abandon("");
  const bool is_across = goes_across(scheduler, sweep, find());
  const auto make = [&] {
    Sweep now = sweep;
    find_accesses(scheduler, sweep.loops.empty() ? top : row, now);
    return GpuRows(scheduler, std::move(now), find(), is_across);
  };
  if (!sweep.loops.empty() && make().spills()) inline_local_arrays(scheduler, row);
  lengthen_row_loops(scheduler, find(), sweep.depth + sweep.loops.size());
  if (find().length < kFewestThreads) Scheduler::abandon("");
  make().schedule(report);
}

}  // namespace tw::plain
