// skew j by i:   for i, j in 0..n: S(i, j)   becomes   for i, j in i..n + i: S(i, j - i)
//
// The order of iterations stays, so there is nothing to prove. After `reorder j i`, each j is a wavefront.
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {

void steps::skew(Program& program, StepArguments& arguments) {
  constexpr int64_t kLargestFactor = 64;
  const std::vector<Path> paths = arguments.loops();
  arguments.expect("by");
  const std::string outer = arguments.word("a loop");
  const int64_t factor =
      arguments.empty() ? 1 : arguments.number("the factor", -kLargestFactor, kLargestFactor);
  for (const Path& path : paths) {
    const Place place = place_of(program, path);
    Loop& loop = place.loop();
    if (!contains(names_of(place.outer), outer)) {
      refuse(fmt::format("there is no loop {} around {}.{}", outer, path.statement, loop.name),
             "Skew an inner loop by an outer one");
    }
    if (loop.marks.mapping != Mapping::Sequential || loop.marks.lanes > 1) {
      refuse(fmt::format("loop {} is shared out or vectorized already", loop.name),
             "Skew it first, then mark it");
    }
    const Expr shift = var(outer) * factor;
    loop.begin = simplify(loop.begin + shift);
    loop.end = simplify(loop.end + shift);
    substitute(loop.body, {{loop.name, var(loop.name) - shift}});
  }
}

}  // namespace tw
