// parallel i j: right if no two iterations conflict. Lowering runs directly nested parallel loops as one.
#include "steps/marks.h"

namespace tw {

void steps::parallel(Program& program, StepArguments& arguments) {
  const bool dynamic = arguments.trailing_flag("dynamic");
  for (const std::vector<Place>& nest : named_nests(program, arguments)) {
    for (const Place& place : nest) {
      set_mapping(program, place, Mapping::Parallel);
      place.loop().marks.dynamic = dynamic;
    }
  }
}

}  // namespace tw
