// tma sa sc: the tensor memory accelerator makes the copies that fill or empty these buffers. A fill is
// started by the loading role, so it needs what `role` needs. Where an array's alignment does not suit,
// threads copy.
#include "analysis/box_copy.h"
#include "steps/gpu_marks.h"

namespace tw {

void require_box_copy(const Program& program, const std::string& buffer) {
  const std::optional<Site> copy = copy_of(program, buffer);
  if (program.temporaries.at(buffer).memory != Memory::Shared || !copy) {
    refuse(fmt::format("{} is no buffer in shared memory with one copy, in or out", buffer),
           "Make one with `stage ARRAY at LOOP shared`");
  }
  const auto box = as_box_copy(program, *copy, buffer);
  if (const auto* reason = std::get_if<std::string>(&box)) {
    refuse(*reason + ", and TMA only moves boxes",
           copy->statement->array == buffer
               ? fmt::format("Use `role load {}` alone, and threads copy it", buffer)
               : "Leave this step out");
  }
  if (copy->statement->array == buffer) return;
  // Nothing waits for the store to reach global memory before the kernel ends.
  const std::string& array = copy->statement->array;
  for (const Site& site : sites_in(copy->loops.front()->body)) {
    if (site.statement == copy->statement || (site.statement->array != array && !reads(site, array)))
      continue;
    refuse(fmt::format("{} uses {} too, and would not wait for TMA to store it", site.statement->id, array),
           "Leave this step out");
  }
  const Nest around = slice(copy->loops, 0, scope_depth(buffer, copy->loops));
  if (const auto conflict =
          find_conflict(program, {*copy}, {*copy}, {.relation = differ_in(names_of(around))}))
    refuse(conflict->describe(names_of(around)) + ", and TMA keeps no order", "Leave this step out");
}

void steps::tma(Program& program, StepArguments& arguments) {
  do {
    const std::string buffer = arguments.temporary();
    require_box_copy(program, buffer);
    Temporary& temporary = program.temporaries.at(buffer);
    temporary.by_tma = true;
    if (copy_of(program, buffer).value_or(Site{}).statement->array != buffer) continue;
    require_loadable(program, buffer);
    temporary.by_loader = true;
  } while (!arguments.empty());
}

}  // namespace tw
