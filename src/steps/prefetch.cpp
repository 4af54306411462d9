// prefetch c at j1: a hint, so always right. Lowering touches one element in each cache line.
#include "steps/edit.h"

namespace tw {

void steps::prefetch(Program& program, StepArguments& arguments) {
  const std::string array = arguments.array();
  arguments.expect("at");
  const Path path = arguments.loop([&](const Site& site) { return !accesses_to(array, {site}).empty(); });
  const int64_t distance = arguments.option("distance", 0, 0, 1 << 20);
  const Place place = place_of(program, path);
  if (accesses_to(array, sites_in(place.node(), place.outer)).empty()) {
    refuse(fmt::format("nothing in loop {} uses {}", place.loop().name, array),
           "Name a loop around an access to it");
  }
  place.loop().marks.prefetches.push_back({array, distance});
}

}  // namespace tw
