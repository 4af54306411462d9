// role load sa sb: warps of their own fill these buffers, and signals hand each version over and back. They
// run ahead of the others by as much as the rings allow, even into the next tile, which is right if nothing
// in the kernel writes what they read.
#include "analysis/box_copy.h"
#include "steps/gpu_marks.h"
#include "support/algorithm.h"

namespace tw {

void require_loadable(const Program& program, const std::string& buffer) {
  const std::optional<Site> fill = copy_of(program, buffer);
  const auto is_writer = [&](const Site& site) { return site.statement->array == buffer; };
  if (program.temporaries.at(buffer).memory != Memory::Shared || !fill || !is_writer(*fill) ||
      std::ranges::count_if(sites_in(program.body), is_writer) != 1) {
    refuse(fmt::format("{} is no copy in shared memory that is only read", buffer),
           "Make one with `stage ARRAY at LOOP shared`");
  }
  const auto grid = std::ranges::find_if(fill->loops, [](const Loop* loop) {
    return loop->marks.mapping == Mapping::Grid || loop->marks.mapping == Mapping::Parallel;
  });
  const Loop& kernel = **(grid != fill->loops.end() ? grid : fill->loops.begin());
  for (const Site& site : sites_in(kernel.body)) {
    if (!reads(*fill, site.statement->array)) continue;
    refuse(fmt::format("filling {} needs {}, which {} writes inside loop {}", buffer, site.statement->array,
                       site.statement->id, kernel.name),
           "Leave " + buffer + " to the warps that use it, or mark the grid first");
  }
}

void steps::role(Program& program, StepArguments& arguments) {
  constexpr int64_t kFewestRegisters = 24;  // PTX ISA, "setmaxnreg"
  constexpr int64_t kMostRegisters = 128;
  const int64_t registers = arguments.option("registers", 0, kFewestRegisters, kMostRegisters);
  if (registers % 8 != 0) arguments.refuse_usage("registers come in multiples of 8");
  arguments.expect("load");
  do {
    const std::string buffer = arguments.temporary();
    require_loadable(program, buffer);
    program.temporaries.at(buffer).by_loader = true;
    program.temporaries.at(buffer).loader_registers = static_cast<int>(registers);
  } while (!arguments.empty());
}

}  // namespace tw
