#include "recipes/split_attention.h"

#include <bit>
#include <numeric>

#include "analysis/box_copy.h"
#include "analysis/matrix_product.h"
#include "recipes/shared_tiles.h"
#include "recipes/softmax.h"
#include "recipes/tensor_attention.h"
#include "support/algorithm.h"
#include "support/text.h"
#include "targets/atoms.h"

namespace tw {
namespace {

constexpr int64_t kWidestSplitHead = 128;

constexpr int64_t kMostSplitStages = 4;
constexpr int64_t kElementsOfASplittingThread = 32;
constexpr int64_t kSplittingLanes = 4;

// A block for each tile, which it reads once, into registers. The threads' maxima meet in two rounds.
void schedule_splitting(Scheduler& scheduler, const std::string& part) {
  const std::vector<Site> sites = sites_beside(scheduler, part);
  const Site site = scheduler.site(part);
  const std::vector<std::string> blocks = names_of(slice(site.loops, 0, site.loops.size() - 2));
  const Loop row = *site.loops[blocks.size()];
  const Loop column = *site.loops.back();
  const std::string whole = sites[0].statement->id;
  const std::string largest = sites[1].statement->id;
  std::vector<std::string> elementwise;
  for (const Site& other : sites) {
    if (other.loops.size() == site.loops.size() && other.statement->id != largest)
      elementwise.push_back(other.statement->id);
  }
  const auto cut = [&](const Loop& loop, int64_t size) {
    const std::array names{scheduler.unused_name(loop.name + "0"), scheduler.unused_name(loop.name + "1")};
    scheduler.add("split {} {} -> {} {}", loop.name, size, names[0], names[1]);
    return names;
  };
  const int64_t threads =
      std::clamp<int64_t>(row.end->integer * column.end->integer / kElementsOfASplittingThread, 128, 512);
  const auto rows_at_once = static_cast<int64_t>(std::bit_floor(
      static_cast<uint64_t>(std::max<int64_t>(threads * kSplittingLanes / column.end->integer, 1))));
  scheduler.explain("A block splits each tile.");
  const auto [round, down] = cut(row, std::gcd(rows_at_once, row.end->integer));
  const auto [across, lane] = cut(column, kSplittingLanes);
  scheduler.add("reorder {} {} {}", down, across, round);
  scheduler.add("unroll {}", round);
  scheduler.add("unroll {}.{}", largest, lane);
  const std::string of_rows = scheduler.unused_name(largest + "_of_row");
  const std::string of_threads = scheduler.unused_name(largest + "_of_thread");
  const std::string own = scheduler.unused_name(largest + "_own");
  scheduler.add("rfactor {0} {0}.{1} as {2} shared", largest, down, of_rows);
  const std::string merge = fresh_name(largest + "_merge", statement_ids(scheduler.program()));
  scheduler.add("rfactor {0} {0}.{1} as {2} shared", largest, across, of_threads);
  scheduler.add("fission {}.{}", largest, down);
  scheduler.add("stage {0} at {1}.{2} in {1} as {3}", of_threads, largest, across, own);
  scheduler.add("grid {}", join(blocks, " "));
  scheduler.add("bind {}.{} {}", largest, down, across);
  scheduler.add("bind {}.{}", merge, down);
  for (const std::string& id : elementwise) {
    scheduler.add("bind {}.{} {}", id, down, across);
    scheduler.add("vectorize {}.{}", id, lane);
  }
  scheduler.add("storage {} register", whole);
}

class SplitAttention {
 public:
  SplitAttention(Scheduler& scheduler, const AttentionPattern& pattern)
      : scheduler_(scheduler),
        pattern_(pattern),
        machine_(scheduler.target().gpu),
        depth_(pattern.depth.back().extent),
        columns_(pattern.columns.back().extent) {}

  AttentionNest schedule() {
    choose_tiles();
    nest_ = tile_attention(scheduler_, pattern_, tiles_);
    sum_weights_by_tile(scheduler_, nest_);
    scheduler_.explain("Each product becomes three, of f16 parts.");
    stage(nest_.scores, nest_.scores.row_operand, nest_.tasks().back());
    stage(nest_.scores, nest_.scores.key_operand, nest_.key_tiles);
    stage(nest_.values, nest_.values.key_operand, nest_.key_tiles);
    const std::vector<std::string> scores = split(nest_.scores.statement);
    const std::vector<std::string> values = split(nest_.values.statement);
    const std::vector<std::string> queries = share_parts(scores, &MatrixProduct::a);
    const std::vector<std::string> rings =
        concat(share_parts(scores, &MatrixProduct::b), share_parts(values, &MatrixProduct::b));

    scheduler_.explain("Blocks, tensor cores, and who fills the rings.");
    mark_balanced_grid(scheduler_, nest_);
    tensorize(scores, tiles_.keys);
    tensorize(values, columns_);
    feed(queries, rings);
    if (machine_.has_wgmma && warps_ > 4 && scheduler_.knob("turns", 0, 0) != 0)
      scheduler_.add("turns {}", join(concat(scores, values), " "));
    share_out_merge(scheduler_, nest_);
    scheduler_.require_lowerable(nest_.values.statement);
    return nest_;
  }

 private:
  // Of both parts, whose rows are stored in whole panels.
  [[nodiscard]] static int64_t bytes(int64_t rows, int64_t length) {
    const int64_t row = length * bytes_of(Type::F16);
    return 2 * rows * round_up(row, row > 64 ? 128 : 32);
  }
  // How many tiles of keys and values fit beside those of the queries.
  [[nodiscard]] int64_t room(int64_t query_stages) const {
    return (machine_.shared_bytes_per_block - kSharedReserve - query_stages * bytes(tiles_.rows, depth_)) /
           (bytes(tiles_.keys, depth_) + bytes(tiles_.keys, columns_));
  }

  // A thread holds the result twice, and a tile of scores or of their parts.
  void choose_tiles() {
    const int64_t width = std::max(depth_, columns_);
    // Sizes that are not known take the registers that a fourth warp group, or twice the keys, would need.
    const bool is_known = pattern_.row.is_known && pattern_.key.is_known;
    const int64_t groups = !machine_.has_wgmma ? 1 : width > 64 ? 2 : is_known ? 4 : 3;
    const int64_t rows = std::min(groups, ceil_div(pattern_.row.extent, kGroupRows)) * kGroupRows;
    tiles_.rows = scheduler_.knob("block_rows", rows);
    const int64_t keys =
        width <= 64 && tiles_.rows <= (is_known ? 3 : 2) * kGroupRows && pattern_.key.extent > 64 ? 128 : 64;
    tiles_.keys = scheduler_.knob("block_keys", machine_.has_wgmma ? keys : width <= 64 ? 64 : 32);
    warps_ = scheduler_.knob("row_warps", tiles_.rows / Atom::kWarpRows);
    tiles_.slack = scheduler_.knob("slack", kSlack, 0);
    tiles_.pieces = scheduler_.knob(
        "pieces",
        pieces_for(pattern_, tiles_, int64_t{machine_.multiprocessors} * (machine_.has_wgmma ? 1 : 2)));
  }

  void stage(const AttentionNest::Product& product, const std::string& array, const std::string& loop) {
    scheduler_.add("stage {} at {} in {} as {}", array, scheduler_.reference(product.statement, loop),
                   product.statement, scheduler_.unused_name(array + "_tile"));
  }

  // Gives the three products.
  std::vector<std::string> split(const std::string& statement) {
    scheduler_.add("split_operands {}", statement);
    std::vector<std::string> products;
    for (const Site& site : sites_beside(scheduler_, statement)) {
      if (site.statement->array == scheduler_.site(statement).statement->array)
        products.push_back(site.statement->id);
    }
    return products;
  }

  // Puts the parts of one operand into shared memory, and schedules the nest that makes them.
  std::vector<std::string> share_parts(const std::vector<std::string>& products, Expr MatrixProduct::*side) {
    std::vector<std::string> buffers;
    for (const std::string& id : products)
      append_unique(buffers, (std::get<MatrixProduct>(as_matrix_product(scheduler_.site(id))).*side)->name);
    const std::optional<Site> copy = copy_of(scheduler_.program(), buffers.front());
    if (!copy) Scheduler::abandon("an operand is not read in aligned tiles of an array");
    nest_.preparations.push_back(loads_in(copy->statement->value).front()->name);
    schedule_splitting(scheduler_, nest_.preparations.back());
    for (const std::string& buffer : buffers) swizzle(scheduler_, buffer);
    return buffers;
  }

  void tensorize(const std::vector<std::string>& products, int64_t columns) {
    const Atom* atom = widest_atom(machine_.has_wgmma, Type::F16, columns);
    if (atom == nullptr) Scheduler::abandon("no atom divides its tile");
    for (const std::string& id : products)
      scheduler_.add("tensorize {} {} row_warps={}", id, atom->name, warps_);
  }

  void feed(const std::vector<std::string>& queries, const std::vector<std::string>& rings) {
    if (!machine_.has_wgmma) {
      const int64_t stages = scheduler_.knob("stages", std::clamp<int64_t>(room(1), 1, 2));
      if (stages > 1) scheduler_.add("ring {} {}", join(rings, " "), stages);
      return;
    }
    const int64_t query_stages = scheduler_.knob("query_stages", room(2) >= 2 ? 2 : 1);
    const int64_t stages =
        scheduler_.knob("stages", std::clamp<int64_t>(room(query_stages), 1, kMostSplitStages));
    bool all_by_tma = true;
    for (const std::string& buffer : concat(queries, rings)) {
      if (!feed_by_role(scheduler_, buffer, contains(queries, buffer) ? query_stages : stages))
        Scheduler::abandon("its own kernel writes an operand");
      all_by_tma = all_by_tma && scheduler_.program().temporaries.at(buffer).by_tma;
    }
    scheduler_.add("role load {} registers={}", join(concat(queries, rings), " "),
                   !all_by_tma    ? 56
                   : warps_ == 16 ? 24
                                  : 32);
  }

  Scheduler& scheduler_;
  const AttentionPattern& pattern_;
  const GpuMachine& machine_;
  const int64_t depth_, columns_;
  AttentionTiles tiles_;
  int64_t warps_ = 0;
  AttentionNest nest_;
};

}  // namespace

AttentionNest schedule_split_attention(Scheduler& scheduler, const AttentionPattern& pattern) {
  if (pattern.operand_types != std::array{Type::F32, Type::F32, Type::F32})
    Scheduler::abandon("its queries, keys and values are not plain arrays of f32");
  require_known_features(pattern, kWidestSplitHead);
  return SplitAttention(scheduler, pattern).schedule();
}

}  // namespace tw
