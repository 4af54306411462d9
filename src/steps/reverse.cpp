// reverse i:   for i in 0..n: S(i)   becomes   for i in 0..n: S(n - 1 - i)
//
// Every pair of iterations swaps, so it is right if none conflict, except for updates by one operator.
#include "steps/edit.h"

namespace tw {

void steps::reverse(Program& program, StepArguments& arguments) {
  for (const Path& path : arguments.loops()) {
    const Place place = place_of(program, path);
    Loop& loop = place.loop();
    const std::vector<Site> sites = sites_in(place.node(), place.outer);
    const Question question{
        .equal_loops = path.depth,
        .relation = [&](const Site&, const Site&) { return less(var(loop.name), second(loop.name)); },
        .updates_commute = true};
    if (const auto conflict = find_conflict(program, sites, sites, question)) {
      refuse(conflict->describe({loop.name}) + ", and the new order would swap the two",
             fmt::format("Leave {} counting upwards", loop.name));
    }
    substitute(loop.body, {{loop.name, loop.begin + loop.end - 1 - var(loop.name)}});
  }
}

}  // namespace tw
