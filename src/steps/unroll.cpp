// unroll: the order of iterations stays, so only the size of the code has to be checked.
#include "steps/marks.h"

namespace tw {

void steps::unroll(Program& program, StepArguments& arguments) {
  const std::vector<Path> paths = arguments.loops();
  const int64_t factor = arguments.empty() ? Marks::kWhole : arguments.number("the factor", 1, kMostUnrolled);
  for (const Path& path : paths) {
    Loop& loop = place_of(program, path).loop();
    if (factor == Marks::kWhole) require_constant_extent(loop, "unrolled");
    loop.marks.unroll = factor;
  }
  require_bounded_unrolling(program);
}

}  // namespace tw
