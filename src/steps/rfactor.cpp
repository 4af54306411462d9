// rfactor s k1:   for k0, k1: s: t = sum((k0,k1), f)   becomes   for k0, k1: s: part[k1] = sum(k0, f)
//                                                                for k1: s_merge: t = sum(k1, part[k1])
//
// The iterations of k1 no longer share a cell, so they can be threads or lanes. Only the order of terms
// changes.
#include <utility>

#include "ir/reductions.h"
#include "steps/edit.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {

void steps::rfactor(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  const Site site = site_of(program, id);
  const Path path = arguments.loop([&](const Site& other) { return other.statement == site.statement; });
  const BufferName buffer = arguments.new_buffer(site.statement->array + "_partial");
  const Memory memory = arguments.memory().value_or(Memory::Automatic);
  const int64_t padding = arguments.option("pad", 0, 0, kMostPadding);

  Statement& reduction = statement_of(program, id);
  const Loop& factored = place_of(program, path).loop();
  if (!site.is_inside(factored) || !contains(reduction.reduced, factored.name)) {
    refuse(fmt::format("{} is no reduction over {}", id, factored.name),
           reduction.is_reduction() ? "It reduces over " + listing(reduction.reduced, "and")
                                    : "Write it with `sum`, `max` or the like in the kernel");
  }
  const size_t depth = reduction_depth(site);
  const Place place = place_of(program, {id, depth});
  for (const Access& access : accesses_to(reduction.array, sites_in(place.node(), place.outer))) {
    if (access.site.statement == &reduction) continue;
    refuse(fmt::format("{} uses {} inside loop {}, before the merge would finish it",
                       access.site.statement->id, reduction.array, place.loop().name),
           "Use `rfactor` before `sink`");
  }
  std::vector<std::string> remaining = reduction.reduced;
  std::erase(remaining, factored.name);
  for (const std::string& other : remaining) {
    if (mentions(factored.begin, other) || mentions(factored.end, other)) {
      refuse(fmt::format("the bounds of {} depend on {}, which is reduced too", factored.name, other),
             fmt::format("Try `reorder {} {}` first", factored.name, other));
    }
  }

  Nest axes = slice(site.loops, depth);
  std::erase_if(axes, [&](const Loop* loop) { return contains(remaining, loop->name); });
  const LoopIndexed indexed = index_by_loops(site, arrange(axes, buffer.layout));
  Statement merge = reduction;
  merge.id = fresh_name(id + "_merge", statement_ids(program));
  merge.value = load(buffer.name, reduction.value->type, indexed.subscripts);
  merge.reduced = {factored.name};
  merge.is_copy = merge.takes_turn = false;
  merge.tensorized.reset();
  merge.lags_after.clear();

  reduction.array = buffer.name;
  reduction.subscripts = indexed.subscripts;
  reduction.reduced = remaining;
  reduction.is_copy = false;
  if (remaining.empty()) {
    append(reduction.conditions, std::exchange(reduction.term_conditions, {}));
    reduction.reducer = Reducer::None;
  } else {
    merge.term_conditions.clear();
  }

  // The merge sums innermost, and starts with no marks: its loops are scheduled on their own.
  std::ranges::stable_partition(axes, [&](const Loop* loop) { return loop != &factored; });
  add_temporary(program, buffer.name,
                {.type = merge.value->type, .shape = indexed.shape, .memory = memory, .padding = padding},
                place.parent);
  Body nest{wrap(axes, std::move(merge))};
  for_each_loop(nest, [](Loop& loop) { loop.marks = {}; });
  place.insert_after(std::move(nest.front()));
}

}  // namespace tw
