// ring sa sb 3: keeps three versions of each buffer, and fills them two iterations before they are used.
// Right if nothing that the fill overtakes writes what it reads.
#include "steps/marks.h"
#include "support/algorithm.h"

namespace tw {

void steps::ring(Program& program, StepArguments& arguments) {
  constexpr int64_t kDeepestRing = 16;
  std::vector<std::string> buffers;
  do {
    buffers.push_back(arguments.temporary());
  } while (!arguments.at_last());
  const auto depth = static_cast<int>(arguments.number("the depth", 2, kDeepestRing));
  for (const std::string& buffer : buffers) {
    program.temporaries.at(buffer).ring = depth;
    bool owned = false;
    for_each_loop(program.body, [&](const Loop& loop, const Nest& outer) {
      if (!contains(loop.locals, buffer)) return;
      owned = true;
      require_ring(program, loop, outer, buffer);
    });
    if (!owned) refuse(buffer + " belongs to no loop", "Use `ring` on a copy that `stage` made for reading");
  }
}

}  // namespace tw
