// vectorize j 8: lanes run in lockstep, statement by statement, which is right if no two iterations conflict.
#include <bit>

#include "steps/marks.h"
#include "support/algorithm.h"

namespace tw {

void steps::vectorize(Program& program, StepArguments& arguments) {
  constexpr int64_t kMostLanes = 64;
  const std::vector<Path> paths = arguments.loops();
  const int64_t asked = arguments.empty() ? 0 : arguments.number("the number of lanes", 1, kMostLanes);
  for (const Path& path : paths) {
    const Place place = place_of(program, path);
    Loop& loop = place.loop();
    if (asked == 0 && !constant_extent(loop)) {
      refuse(fmt::format("loop {} has {} iterations, which is no number of lanes", loop.name,
                         to_string(extent_of(loop))),
             fmt::format("Try `vectorize {} 8`", loop.name));
    }
    const int64_t lanes = asked > 0 ? asked : constant_extent(loop).value_or(0);
    if (lanes > kMostLanes || !std::has_single_bit(static_cast<uint64_t>(lanes))) {
      refuse(fmt::format("a vector has a power of two of lanes, up to {}, not {}", kMostLanes, lanes),
             fmt::format("Try `vectorize {} 4`; the length of the loop need not be a multiple", loop.name));
    }
    const auto is_vector = [](const Loop& other) { return other.marks.lanes > 1; };
    if (has_loop(loop.body, is_vector) ||
        std::ranges::any_of(place.outer, [&](const Loop* other) { return is_vector(*other); })) {
      refuse(fmt::format("a loop inside or around {} is vectorized already", loop.name),
             "Vectorize one loop of a nest, and unroll the others");
    }
    require_independent(program, loop, place.outer);
    loop.marks.lanes = static_cast<int>(lanes);
    for (const std::string& local : loop.locals) {
      if (program.temporaries.at(local).ring > 1) require_ring(program, loop, place.outer, local);
    }
  }
}

}  // namespace tw
