// cluster i1 j1: as `grid`, and the blocks of these innermost loops of the grid run at the same time. A TMA
// fill that is the same in several of them is then loaded once, a part by each.
#include "steps/marks.h"

namespace tw {

void steps::cluster(Program& program, StepArguments& arguments) {
  constexpr int64_t kLargestCluster = 8;  // CUDA C++ Programming Guide, "Thread Block Clusters"
  for (const std::vector<Place>& nest : named_nests(program, arguments)) {
    for (const Place& place : nest) {
      require_constant_extent(place.loop(), "a cluster");
      set_mapping(program, place, Mapping::Grid);
      place.loop().marks.cluster = true;
    }
  }
  for (const Site& site : sites_in(program.body)) {
    int64_t blocks = 1;
    for (const Loop* loop : site.loops) {
      if (loop->marks.cluster) blocks *= constant_extent(*loop).value_or(1);
      if (blocks <= kLargestCluster) continue;
      refuse(fmt::format("a cluster has at most {} blocks, and these loops have more iterations",
                         kLargestCluster),
             fmt::format("Try `split {0} 2` and use {0}1", loop->name));
    }
  }
}

}  // namespace tw
