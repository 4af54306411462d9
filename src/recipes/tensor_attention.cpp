#include "recipes/tensor_attention.h"

#include "analysis/conflicts.h"
#include "recipes/shared_tiles.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "targets/atoms.h"

namespace tw {
namespace {

constexpr int64_t kWidestHead = 256;
constexpr int64_t kHeadMultiple = 16;

constexpr int64_t kMostHalfSlack = 15;

class TensorAttention {
 public:
  TensorAttention(Scheduler& scheduler, const AttentionPattern& pattern)
      : scheduler_(scheduler),
        pattern_(pattern),
        machine_(scheduler.target().gpu),
        type_(pattern.operand_types.value_or(std::array<Type, 3>{})[2]),
        depth_(pattern.depth.back().extent),
        columns_(pattern.columns.back().extent) {}

  AttentionNest schedule() {
    choose_tiles();
    nest_ = tile_attention(scheduler_, pattern_, tiles_);
    stage_operands();
    if (machine_.has_wgmma) stage_result();
    mark();
    share_out_merge(scheduler_, nest_);
    scheduler_.require_lowerable(nest_.values.statement);
    return nest_;
  }

 private:
  // Rows are stored in whole lines.
  [[nodiscard]] int64_t bytes(int64_t rows, int64_t length) const {
    return rows * round_up(length * bytes_of(type_), 128);
  }
  [[nodiscard]] int64_t shared_bytes(int64_t query_stages) const {
    return query_stages * bytes(tiles_.rows, depth_) +
           stages_ * (bytes(tiles_.keys, depth_) + bytes(tiles_.keys, columns_));
  }
  [[nodiscard]] bool fits(int64_t shared) const {
    return shared + kSharedReserve <= machine_.shared_bytes_per_block;
  }

  // Narrow heads have few products for each exponential, so more warp groups take turns. Wide ones fill the
  // registers.
  void choose_tiles() {
    const int64_t width = std::max(depth_, columns_);
    const int64_t most_groups =
        pattern_.row.is_known && pattern_.key.is_known ? 4 : 3;  // sizes take registers too
    const int64_t groups = machine_.has_wgmma ? (width <= 64 ? most_groups : 2) : (width <= 96 ? 2 : 1);
    const int64_t rows = std::min(groups, ceil_div(pattern_.row.extent, kGroupRows)) * kGroupRows;
    tiles_.rows = scheduler_.knob("block_rows", rows);
    const int64_t keys = machine_.has_wgmma && width <= 128 && tiles_.rows <= 2 * kGroupRows ? 128 : 64;
    tiles_.keys = scheduler_.knob("block_keys", machine_.has_wgmma || width <= 128 ? keys : 32);
    warps_ = scheduler_.knob(
        "row_warps", machine_.has_wgmma ? tiles_.rows / Atom::kWarpRows : kGroupRows / Atom::kWarpRows);
    stages_ = scheduler_.knob("stages", machine_.has_wgmma && tiles_.keys * width <= 4096 ? 4 : 2);
    tiles_.slack = scheduler_.knob("slack", kSlack, 0);
    tiles_.is_optimistic = scheduler_.knob("optimistic", 0, 0) != 0;
    if (type_ == Type::F16 && (tiles_.is_optimistic || tiles_.slack > kMostHalfSlack))
      fail("f16 cannot hold weights above 2^{}, so it takes no larger slack and no optimistic shift",
           kMostHalfSlack);
    tiles_.pieces = scheduler_.knob(
        "pieces",
        pieces_for(pattern_, tiles_, int64_t{machine_.multiprocessors} * (machine_.has_wgmma ? 1 : 2)));
  }

  void stage_operands() {
    const std::string& scores = nest_.scores.statement;
    const std::string& values = nest_.values.statement;
    scheduler_.explain(
        "The operands go through shared memory, and the weights are rounded to the values' type.");
    queries_ = stage_swizzled(scheduler_, scores, nest_.scores.row_operand, nest_.tasks().back(), true);
    keys_ = stage_swizzled(scheduler_, scores, nest_.scores.key_operand, nest_.key_tiles, true);
    const std::string narrow = scheduler_.unused_name(nest_.values.row_operand + "_narrow");
    scheduler_.add("stage {} at {} in {} as {} register", nest_.values.row_operand,
                   scheduler_.reference(values, nest_.key_tiles), values, narrow);
    scheduler_.add("narrow {} {}", narrow, name_of(type_));
    values_ = stage_swizzled(scheduler_, values, nest_.values.key_operand, nest_.key_tiles, true);
  }

  void stage_result() {
    for (const std::string& id : nest_.after) {
      const Site site = scheduler_.site(id);
      const std::string array = site.statement->array;
      const int64_t tile = tiles_.rows * round_up(columns_ * bytes_of(site.statement->value->type), 128);
      if (scheduler_.program().argument(array) == nullptr || site.loops.size() != nest_.tasks().size() + 2 ||
          !fits(shared_bytes(1) + result_bytes_ + tile))
        continue;
      const bool is_staged = !scheduler_.attempt([&] {
        scheduler_.add("tma {}", stage_swizzled(scheduler_, id, array, nest_.tasks().back(), true));
      });
      result_bytes_ += is_staged ? tile : 0;
    }
  }

  void tensorize(const std::string& statement, int64_t columns) {
    const Atom* atom = widest_atom(machine_.has_wgmma, type_, columns);
    if (atom == nullptr) Scheduler::abandon("no atom divides its tile");
    scheduler_.add("tensorize {} {} row_warps={}", statement, atom->name, warps_);
  }

  void mark() {
    scheduler_.explain("Blocks, tensor cores, and who fills the rings.");
    mark_balanced_grid(scheduler_, nest_);
    tensorize(nest_.scores.statement, tiles_.keys);
    tensorize(nest_.values.statement, columns_);
    if (!machine_.has_wgmma) {
      scheduler_.add("ring {} {} {}", keys_, values_, stages_);
      return;
    }
    const int64_t query_stages =
        scheduler_.knob("query_stages", fits(shared_bytes(2) + result_bytes_) ? 2 : 1);
    if (!feed_by_role(scheduler_, queries_, query_stages) || !feed_by_role(scheduler_, keys_, stages_) ||
        !feed_by_role(scheduler_, values_, stages_))
      Scheduler::abandon("its own kernel writes an operand");
    const auto is_by_tma = [&](const std::string& buffer) {
      return scheduler_.program().temporaries.at(buffer).by_tma;
    };
    const bool all_by_tma = std::ranges::all_of(std::array{queries_, keys_, values_}, is_by_tma);
    scheduler_.add("role load {} {} {} registers={}", queries_, keys_, values_,
                   !all_by_tma    ? 56
                   : warps_ == 12 ? 32
                                  : 24);
    scheduler_.explain("The tensor cores work on one product while threads prepare the other.");
    if (scheduler_.knob("lag", 1, 0) != 0)
      scheduler_.try_add("lag {} after {}", nest_.values.statement, nest_.scores.statement);
    if (warps_ > 4 && scheduler_.knob("turns", 1, 0) != 0)
      scheduler_.add("turns {} {}", nest_.scores.statement, nest_.values.statement);
  }

  Scheduler& scheduler_;
  const AttentionPattern& pattern_;
  const GpuMachine& machine_;
  const Type type_;
  const int64_t depth_, columns_;
  AttentionTiles tiles_;
  int64_t warps_ = 0;
  int64_t stages_ = 0;
  int64_t result_bytes_ = 0;
  AttentionNest nest_;
  std::string queries_, keys_, values_;  // in shared memory
};

}  // namespace

void require_known_features(const AttentionPattern& pattern, int64_t most) {
  for (const std::vector<Dimension>* features : {&pattern.depth, &pattern.columns}) {
    if (features->size() != 1 || !features->front().is_known ||
        features->front().extent % kHeadMultiple != 0 || features->front().extent > most)
      Scheduler::abandon(
          fmt::format("its features are not one loop whose length is a known multiple of {}, up to {}",
                      kHeadMultiple, most));
  }
}

AttentionNest schedule_tensor_attention(Scheduler& scheduler, const AttentionPattern& pattern) {
  const std::array<Type, 3> types = pattern.operand_types.value_or(std::array<Type, 3>{});
  if (!is_half(types[2]) || types[0] != types[2] || types[1] != types[2])
    Scheduler::abandon("its queries, keys and values are not plain arrays of one 16-bit type");
  require_known_features(pattern, kWidestHead);
  return TensorAttention(scheduler, pattern).schedule();
}

}  // namespace tw
