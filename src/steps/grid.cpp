// grid i0 j0 group=8: one block for each iteration, which is right if no two conflict. With a group, blocks
// sweep bands of that many iterations of the last loop but one, so that those running together share
// operands. Persistent blocks stay on the device and take one iteration after another. With `descending`, the
// last loop starts from its end, and persistent blocks take its iterations in pairs, one from each end, which
// evens out iterations that grow.
#include "steps/marks.h"

namespace tw {

void steps::grid(Program& program, StepArguments& arguments) {
  const int64_t group = arguments.option("group", 0, 1, 1024);
  const bool descending = arguments.trailing_flag("descending");
  const bool persistent = arguments.trailing_flag("persistent");
  for (const std::vector<Place>& nest : named_nests(program, arguments)) {
    for (const Place& place : nest) set_mapping(program, place, Mapping::Grid);
    if (persistent) nest.front().loop().marks.persistent = true;
    if (descending) nest.back().loop().marks.descending = true;
    if (group == 0) continue;
    if (nest.size() < 2) arguments.refuse_usage("a group needs two loops");
    nest[nest.size() - 2].loop().marks.group = group;
  }
}

}  // namespace tw
