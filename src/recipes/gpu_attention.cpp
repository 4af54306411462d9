// Attention on a GPU, and its recipe for threads without tensor cores. A block takes a tile of rows:
//
//   q, k and v are staged in shared memory
//   both products sum in each thread's tile of registers
//   the scores and the weights pass through shared memory, where a thread takes a row's maximum and sum
//
// Where the features are not one loop of known length, or that does not fit, a thread takes a whole row.
#include "analysis/conflicts.h"
#include "recipes/attention.h"
#include "recipes/gpu_habits.h"
#include "recipes/split_attention.h"
#include "recipes/tensor_attention.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr int64_t kRows = 64;
constexpr int64_t kKeys = 64;
constexpr int64_t kKeysOfARow = 16;  // if a thread takes a whole row
constexpr int64_t kWarps = 4;
constexpr int64_t kMostBytesOfSums = 512;  // in a thread's registers
constexpr int64_t kWidestThreadHead = 512;

int64_t block_threads(const Scheduler& scheduler) {
  const GpuMachine& machine = scheduler.target().gpu;
  return std::min<int64_t>(kWarps * machine.warp_size, machine.threads_per_block);
}

AttentionNest tile_for_blocks(Scheduler& scheduler, const AttentionPattern& pattern, AttentionTiles tiles) {
  tiles.pieces = scheduler.knob(
      "pieces",
      pieces_for(pattern, tiles, kBlocksOfAMultiprocessor * scheduler.target().gpu.multiprocessors));
  AttentionNest nest = tile_attention(scheduler, pattern, tiles);
  sum_weights_by_tile(scheduler, nest);
  scheduler.add("grid {}", scheduler.references(nest.values.statement, nest.tasks()));
  return nest;
}

AttentionNest schedule_whole_rows(Scheduler& scheduler, const AttentionPattern& pattern) {
  AttentionNest nest = tile_for_blocks(
      scheduler, pattern,
      {.rows = scheduler.knob("block_rows", std::min({pattern.row.extent, kRows, block_threads(scheduler)})),
       .keys = scheduler.knob("block_keys", kKeysOfARow)});
  if (!nest.merge.empty())
    scheduler.add("grid {}", scheduler.references(nest.merge.front(), concat(nest.batch, {nest.row_tiles})));
  scheduler.add("bind {}", nest.rows);
  return nest;
}

class ThreadTiles {
 public:
  ThreadTiles(Scheduler& scheduler, const AttentionPattern& pattern)
      : scheduler_(scheduler),
        pattern_(pattern),
        vector_(scheduler.target().gpu.vector_bytes / bytes_of(pattern.type)),
        columns_(pattern.columns.back().extent) {}

  AttentionNest schedule() {
    choose_tiles();
    nest_ = tile_for_blocks(scheduler_, pattern_, tiles_);
    scheduler_.explain("The operands and the scores go through shared memory.");
    stage(nest_.scores, nest_.scores.row_operand, nest_.tasks().back());
    const std::string keys = stage(nest_.scores, nest_.scores.key_operand, nest_.key_tiles);
    const std::string values = stage(nest_.values, nest_.values.key_operand, nest_.key_tiles);
    if (const int64_t stages = scheduler_.knob("stages", 1); stages > 1)
      scheduler_.add("ring {} {} {}", keys, values, stages);
    for (const std::string& tile : nest_.tiles) {
      if (scheduler_.program().shape_of(tile).size() == 2 && tile != nest_.values.result)
        scheduler_.add("storage {} shared pad={}", tile, vector_);
    }
    scheduler_.explain("Each thread sums a tile of each product. The other statements are shared out.");
    for (const std::string& id : concat(concat(nest_.before, nest_.inside), nest_.after)) share_out(id);
    scheduler_.add("storage {} register", nest_.values.result);
    share_out_merge(scheduler_, nest_);
    scheduler_.require_lowerable(nest_.values.statement);
    return nest_;
  }

 private:
  void choose_tiles() {
    const int64_t depth = pattern_.depth.back().extent;
    const int64_t bytes = bytes_of(pattern_.type);
    const int64_t threads = block_threads(scheduler_);
    column_threads_ = scheduler_.knob("column_threads", columns_ % 32 == 0 || columns_ > 128 ? 16 : 8);
    row_threads_ = scheduler_.knob("row_threads", std::max<int64_t>(threads / column_threads_, 1));
    // The keys and the values take turns in one place.
    const auto fits = [&](int64_t rows, int64_t keys) {
      const int64_t cells = rows * (depth + vector_) + keys * (std::max(depth, columns_) + vector_) +
                            2 * rows * (keys + 2 * vector_);
      return cells * bytes <= scheduler_.target().gpu.shared_bytes_per_block &&
             rows * columns_ * bytes <= threads * kMostBytesOfSums;
    };
    int64_t rows = std::min(kRows, threads);
    int64_t keys = kKeys;
    while (rows > row_threads_ && (rows >= 2 * pattern_.row.extent || !fits(rows, kKeys / 2))) rows /= 2;
    while (keys > column_threads_ && !fits(rows, keys)) keys /= 2;
    tiles_.rows = scheduler_.knob("block_rows", rows);
    tiles_.keys = scheduler_.knob("block_keys", keys);
    if (tiles_.rows % row_threads_ != 0 || tiles_.keys % column_threads_ != 0)
      Scheduler::abandon("its threads do not divide its tiles");
  }

  // The padding puts a vector of each of eight rows into banks of its own.
  std::string stage(const AttentionNest::Product& product, const std::string& array,
                    const std::string& loop) {
    std::string name = scheduler_.unused_name(array + "_shared");
    scheduler_.add("stage {} at {} in {} as {} shared{} pad={}", array,
                   scheduler_.reference(product.statement, loop), product.statement, name,
                   is_half(scheduler_.program().type_of(array)) ? " f32" : "", vector_);
    return name;
  }

  void share_out(const std::string& id) {
    const Site site = scheduler_.site(id);
    const std::optional<size_t> rows = site.depth_of(nest_.rows);
    if (!rows) return;
    const std::vector<std::string> loops = names_of(slice(site.loops, *rows));
    if (id == nest_.scores.statement) {
      tile(id, nest_.keys, 1, loops.back());
      scheduler_.add("stage {} at {} in {} as {} register", nest_.scores.result,
                     scheduler_.reference(id, nest_.key_tiles), id,
                     scheduler_.unused_name(nest_.scores.result + "_own"));
    } else if (!accesses_to(nest_.values.result, {site}).empty()) {
      int64_t lanes = vector_;
      while (lanes > 1 && columns_ % (lanes * column_threads_) != 0) lanes /= 2;
      tile(id, loops.back(), lanes, id == nest_.values.statement ? nest_.keys : "");
    } else if (loops.size() == 1 || !scheduler_.try_add("parallel {}", scheduler_.references(id, loops))) {
      scheduler_.add("bind {}", scheduler_.reference(id, nest_.rows));
      if (loops.back() == nest_.keys) scheduler_.add("unroll {}", scheduler_.reference(id, nest_.keys));
    }
  }

  // Neighbouring threads take neighbouring rows, and neighbouring runs of `lanes` columns. Terms are taken a
  // vector at a time.
  void tile(const std::string& id, const std::string& column, int64_t lanes, const std::string& term) {
    const auto split = [&](const std::string& loop, const std::vector<int64_t>& sizes) {
      std::vector<std::string> names{id + "_" + loop + "_own", id + "_" + loop + "_thread"};
      if (sizes.size() > 1) names.push_back(id + "_" + loop + "_lane");
      return scheduler_.split(id, loop, sizes, names);
    };
    const std::vector<std::string> rows = split(nest_.rows, {row_threads_});
    const std::vector<std::string> columns = split(column, {column_threads_ * lanes, lanes});
    std::vector<std::string> terms;
    if (!term.empty())
      terms = scheduler_.split(id, term, {vector_}, {id + "_" + term + "_step", id + "_" + term + "_lane"});
    const std::vector<std::string> own{rows[0], columns[0], columns[2]};
    scheduler_.add("reorder {} {} {}", rows[1], columns[1], join(concat(terms, own), " "));
    scheduler_.add("bind {} {}", rows[1], columns[1]);
    if (!term.empty()) {
      scheduler_.add("unroll {} {}", terms[0], scheduler_.knob("unroll", 4));
      scheduler_.add("unroll {}", terms[1]);
    }
    const bool stores = scheduler_.site(id).statement->array != nest_.values.result && lanes > 1;
    for (const std::string& loop : own)
      scheduler_.add("{} {}", stores && loop == own.back() ? "vectorize" : "unroll", loop);
  }

  Scheduler& scheduler_;
  const AttentionPattern& pattern_;
  const int64_t vector_;  // elements in the widest load
  const int64_t columns_;
  AttentionTiles tiles_;
  int64_t row_threads_ = 0, column_threads_ = 0;
  AttentionNest nest_;
};

AttentionNest schedule_thread_tiles(Scheduler& scheduler, const AttentionPattern& pattern) {
  const auto is_one_loop = [](const std::vector<Dimension>& features) {
    return features.size() == 1 && features.front().is_known && features.front().extent <= kWidestThreadHead;
  };
  if (!pattern.operand_types || !is_one_loop(pattern.depth) || !is_one_loop(pattern.columns))
    Scheduler::abandon("");
  return ThreadTiles(scheduler, pattern).schedule();
}

}  // namespace

AttentionNest schedule_gpu_attention(Scheduler& scheduler, const AttentionPattern& pattern) {
  AttentionNest nest;
  const auto works = [&](const auto& recipe, std::string_view where) {
    const auto abandoned = scheduler.attempt([&] { nest = recipe(scheduler, pattern); });
    if (abandoned && !abandoned->empty())
      scheduler.note(fmt::format("{}: not scheduled {}, since {}.", pattern.maximum, where, *abandoned));
    return !abandoned;
  };
  const bool has_halves = pattern.operand_types && is_half(pattern.operand_types->back());
  const bool may_split = pattern.type == Type::F32 && scheduler.program().precision == Precision::Split;
  if (scheduler.target().gpu.has_mma && (has_halves || may_split) &&
      works(has_halves ? schedule_tensor_attention : schedule_split_attention, "on tensor cores"))
    return nest;
  return works(schedule_thread_tiles, "in tiles of registers") ? nest
                                                               : schedule_whole_rows(scheduler, pattern);
}

}  // namespace tw
