// The plain recipe's blocks and threads on a GPU. Neighbouring threads should touch neighbouring elements, so
// the outer independent loops go to threads if they are the dense ones, and otherwise to blocks whose threads
// share the loops inside.
#include <bit>
#include <cmath>

#include "recipes/plain.h"
#include "support/algorithm.h"

namespace tw::plain {
namespace {

// A shorter loop is left to one thread.
constexpr int64_t kLeastSharedLoop = 64;
// Neighbours along a shorter loop do not fill a sector of memory.
constexpr int64_t kLeastDenseLoop = 8;
constexpr int64_t kBlockThreads = 256;

// The loop at or under `at` that a block's threads could share.
std::optional<Path> loop_for_threads(const Scheduler& scheduler, const Path& at) {
  const LoopView view(scheduler, at);
  if (view.work() < kLeastSharedLoop) return std::nullopt;
  switch (view.freedom()) {
    case Freedom::Independent: return independent_chain(scheduler, at).back();
    case Freedom::Reduced: return last_reduced_loop(scheduler, at, kLeastSharedLoop);
    case Freedom::Ordered: break;
  }
  return std::nullopt;
}

// for k: t += x[k]   becomes   for k1 @thread, k0: partial[k1] += x[k];   for k1: t += partial[k1]
void share_reduction(Scheduler& scheduler, const Path& first, const Path& at) {
  const LoopView view(scheduler, at);
  // Every thread adds up all the partial results, so there should be about as many as it has terms.
  const auto balanced =
      std::bit_ceil(static_cast<uint64_t>(std::sqrt(std::min(LoopView(scheduler, first).work(), 1e9))));
  const int64_t threads = std::clamp<int64_t>(
      static_cast<int64_t>(std::min(balanced, std::bit_floor(static_cast<uint64_t>(view.extent())))),
      scheduler.target().gpu.warp_size, kBlockThreads);
  const std::vector<std::string> around = names_of(slice(view.outer(), first.depth));
  const std::vector<std::string> reductions = view.reductions();
  const std::string name = view.loop().name;
  const std::vector<std::string> parts =
      scheduler.split(at.statement, name, {threads}, {name + "_round", name + "_lane"});
  const std::string& lane = parts[1];
  scheduler.add("reorder {}", scheduler.references(at.statement, concat(concat({lane}, around), {parts[0]})));
  for (const std::string& id : reductions) {
    const std::string partial = scheduler.unused_name(id + "_lanes");
    scheduler.add("rfactor {} {} as {} shared", id, scheduler.reference(id, lane), partial);
    scheduler.add("stage {} at {} in {} as {}", partial, scheduler.reference(id, lane), id,
                  scheduler.unused_name(id + "_own"));
  }
  scheduler.add("bind {}", scheduler.reference(at.statement, lane));
}

std::vector<std::string> names_along(const Scheduler& scheduler, const std::vector<Path>& chain) {
  return names_of(
      slice(scheduler.site(chain.back().statement).loops, chain.front().depth, chain.back().depth + 1));
}

void mark(Scheduler& scheduler, std::string_view step, const std::vector<Path>& chain,
          std::vector<std::string>& marked) {
  const std::vector<std::string> names = names_along(scheduler, chain);
  if (!scheduler.try_add("{} {}", step, scheduler.references(chain.back().statement, names))) return;
  for (const std::string& name : names) append_unique(marked, name);
}

void share_in_block(Scheduler& scheduler, const Path& at, Report& report) {
  const std::optional<Path> shared = loop_for_threads(scheduler, at);
  if (!shared) return;
  if (LoopView(scheduler, at).reductions().empty()) {
    mark(scheduler, "parallel", independent_chain(scheduler, at), report.threads);
    return;
  }
  const std::string name = LoopView(scheduler, *shared).loop().name;
  if (!scheduler.attempt([&] { share_reduction(scheduler, at, *shared); }))
    append_unique(report.threads, name);
}

bool deserves_blocks(const Scheduler& scheduler, const std::vector<Path>& chain) {
  std::optional<int> strided_inside;
  for (const Path& child : LoopView(scheduler, chain.back()).children()) {
    if (const std::optional<Path> shared = loop_for_threads(scheduler, child)) {
      strided_inside = strided_inside.value_or(0) + LoopView(scheduler, *shared).strides().other;
    } else if (LoopView(scheduler, child).work() >= kLeastSharedLoop) {
      return false;  // all but one of the block's threads would idle through it
    }
  }
  if (!strided_inside) return false;
  if (iterations_of(scheduler, chain) < kBlockThreads) return true;
  const auto fastest = std::find_if(chain.rbegin(), chain.rend(), [&](const Path& path) {
    return LoopView(scheduler, path).extent() >= kLeastDenseLoop;
  });
  return fastest == chain.rend() ||
         LoopView(scheduler, *fastest).strides().other >= std::max(*strided_inside, 1);
}

// Numbering all iterations of several loops of unknown length takes 64 bits, and a division of that width in
// every thread. A block for each stretch of the last loop divides in 32.
bool share_by_stretches(Scheduler& scheduler, const std::vector<Path>& chain, Report& report) {
  const LoopView last(scheduler, chain.back());
  const Nest loops = concat(slice(last.outer(), chain.front().depth), {&last.loop()});
  const auto is_known = [](const Loop* loop) { return constant_extent(*loop).has_value(); };
  const auto is_slanted = [&](const Loop* loop) { return mentions(less(loop->begin, loop->end), loops); };
  if (chain.size() == 1 || last.extent() < 2 * kBlockThreads || std::ranges::all_of(loops, is_known) ||
      std::ranges::any_of(loops, is_slanted)) {
    return false;
  }
  const std::vector<std::string> names = names_of(loops);
  const std::string& id = chain.back().statement;
  if (scheduler.attempt([&] { scheduler.split(id, names.back(), {kBlockThreads}); })) return false;
  mark(scheduler, "grid", chain, report.blocks);
  mark(scheduler, "parallel", {{id, chain.back().depth + 1}}, report.threads);
  return true;
}

}  // namespace

void schedule_on_gpu(Scheduler& scheduler, const Path& at, Report& report) {
  const LoopView view(scheduler, at);
  if (view.freedom() == Freedom::Independent) {
    const std::vector<Path> chain = independent_chain(scheduler, at);
    if (deserves_blocks(scheduler, chain)) {
      for (const Path& child : LoopView(scheduler, chain.back()).children())
        share_in_block(scheduler, child, report);
      mark(scheduler, "grid", chain, report.blocks);
    } else if (!share_by_stretches(scheduler, chain, report)) {
      mark(scheduler, "parallel", chain, report.threads);
    }
    return;
  }
  if (report.why_sequential.empty()) {
    const auto conflict = carried_conflict(scheduler.program(), view.loop(), view.outer());
    report.why_sequential = conflict ? conflict->describe({view.loop().name}) : "it has one iteration";
  }
  if (loop_for_threads(scheduler, at)) {
    share_in_block(scheduler, at, report);
  } else {
    for (const Path& child : view.children()) schedule_on_gpu(scheduler, child, report);
  }
}

}  // namespace tw::plain
