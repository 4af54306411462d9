// Advice against bank conflicts. It works out the first warp's addresses from the loop tree, since the
// simulator's count, which the hover shows, can take longer than a click may.
#include "insight/memory_rules.h"
#include "ir/simplify.h"
#include "server/coach.h"

namespace tw::server {
namespace {

// Milder conflicts often vanish when the compiler merges neighbouring loads, which padding can prevent.
constexpr int64_t kLeastWaysWorthPadding = 8;
constexpr int64_t kBankBytes = 4;

/// Nothing if it depends on data. Other loops and sizes only move all lanes alike, so they count as 0.
std::optional<int64_t> subscript_of_lane(const Expr& subscript, const Nest& threads, int lane) {
  Substitution values;
  for (const std::string& name : variables_in(subscript)) values[name] = integer(0);
  for (const Loop* loop : threads)
    values[loop->name] = integer(lane / loop->marks.thread_stride % constant_extent(*loop).value_or(1));
  return as_integer(simplify(substitute(subscript, values)));
}

/// The most words that one bank has to serve; 0 if that is not known.
int64_t conflict_ways(const Expr& cell, const Temporary& buffer, const Nest& threads, int64_t padding) {
  const int64_t bytes = bytes_of(buffer.type);
  std::vector<census::Lane> lanes;
  for (int lane = 0; lane < kWarpThreads; ++lane) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < buffer.shape.size(); ++axis) {
      const std::optional<int64_t> length = as_integer(buffer.shape[axis]);
      const std::optional<int64_t> subscript = subscript_of_lane(cell->operands[axis], threads, lane);
      if (!length || !subscript) return 0;
      offset = offset * (*length + (axis + 1 == buffer.shape.size() ? padding : 0)) + *subscript;
    }
    lanes.push_back({.number = lane, .address = offset * bytes, .bytes = bytes});
  }
  return insight::banks_of(lanes, {.cell = cell}).ways;
}

}  // namespace

void advise_on_padding(Coach& coach) {
  const Nest threads = coach.mapped_to(Mapping::Thread);
  if (std::ranges::any_of(coach.loops(), [](const Loop* loop) { return loop->marks.lanes > 1; })) return;
  for (const Expr& cell : coach.cells()) {
    if (coach.memory_of(cell->name) != Memory::Shared) continue;
    const Temporary& buffer = coach.program().temporaries.at(cell->name);
    const auto ways_with = [&](int64_t padding) { return conflict_ways(cell, buffer, threads, padding); };
    const int64_t ways = ways_with(buffer.padding);
    // Padding that is there already may be for another access's sake.
    if (buffer.padding != 0 || buffer.swizzle != 0 || ways < kLeastWaysWorthPadding) continue;
    // With part of a word, only some columns would be as good as the first.
    const auto is_whole = [&](int64_t padding) { return padding * bytes_of(buffer.type) % kBankBytes == 0; };
    const auto first = std::ranges::find_if(kUsualPaddings, is_whole);
    const int64_t best = *std::ranges::min_element(first, kUsualPaddings.end(), {}, ways_with);
    if (ways_with(best) == ways) continue;
    coach.propose(
        kPaddingKind, fmt::format("storage {} shared pad={}", cell->name, best),
        fmt::format("A warp asks one bank for {} words of {}, and gets them one by one. Longer rows "
                    "spread them over the banks.",
                    ways, cell->name),
        {cell->name});
  }
}

}  // namespace tw::server
