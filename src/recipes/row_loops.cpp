#include "recipes/row_loops.h"

#include "support/algorithm.h"

namespace tw {
namespace {

// Neighbours along a shorter loop do not fill a sector of memory, and every thread may as well run all of it.
constexpr int64_t kLeastSharedLoop = 8;
// A shorter loop would leave many of a group's threads idle.
constexpr int64_t kLongEnough = 256;
constexpr int64_t kShortestStuckLoop = 32;

bool can_share(const LoopView& view) {
  const auto merges = [&](const Site& site) {
    return !contains(site.statement->reduced, view.loop().name) || can_merge_threads(site);
  };
  return view.freedom() != Freedom::Ordered && std::ranges::all_of(view.sites(), merges);
}

bool is_better(const RowLoops& a, const RowLoops& b) {
  const auto merit = [](const RowLoops& it) {
    return std::tuple(it.length >= kLeastSharedLoop, -it.strided, std::min(it.length, kLongEnough));
  };
  return merit(a) > merit(b);
}

std::optional<RowLoops> find_in_pass(const Scheduler& scheduler, const Path& at) {
  const LoopView view(scheduler, at);
  if (view.work() < static_cast<double>(kLeastSharedLoop * std::ssize(view.sites()))) return RowLoops{};
  std::optional<RowLoops> inner = find_row_loops(scheduler, view.children());
  if (inner && inner->loops.empty()) inner.reset();
  if (inner)
    inner->is_nested = inner->is_nested || view.loop().body.size() > 1 || !constant_extent(view.loop());
  if (!can_share(view)) return inner;
  const RowLoops own{{at}, view.strides().other, view.extent()};
  // A short loop that cannot be collapsed with this one would leave most threads idle, however dense it is.
  const bool is_stuck =
      inner && view.loop().body.size() > 1 && inner->length < std::min(own.length, kShortestStuckLoop);
  return inner && !is_stuck && is_better(*inner, own) ? inner : own;
}

}  // namespace

std::optional<RowLoops> find_row_loops(const Scheduler& scheduler, const std::vector<Path>& passes) {
  RowLoops all;
  for (const Path& pass : passes) {
    const std::optional<RowLoops> found = find_in_pass(scheduler, pass);
    if (!found) return std::nullopt;
    append(all.loops, found->loops);
    all.strided += found->strided;
    all.length = std::max(all.length, found->length);
    all.is_nested = all.is_nested || found->is_nested;
  }
  return all;
}

void lengthen_row_loops(Scheduler& scheduler, const RowLoops& found, size_t depth) {
  for (Path path : found.loops) {
    while (path.depth > depth && LoopView(scheduler, path).extent() < kLongEnough) {
      const std::string inner = LoopView(scheduler, path).loop().name;
      --path.depth;
      const LoopView outer(scheduler, path);
      if (!can_share(outer) || !scheduler.try_add("collapse {} {} -> {}", outer.reference(), inner,
                                                  scheduler.unused_name(outer.loop().name + "_" + inner))) {
        break;
      }
    }
  }
}

}  // namespace tw
