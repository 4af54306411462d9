// rename i row: only the name changes. With `c.i`, one of several loops gets a name of its own.
#include "steps/split.h"

namespace tw {

void steps::rename(Program& program, StepArguments& arguments) {
  const std::vector<Path> paths = arguments.loops();
  const std::string name = arguments.word("the new name");
  for (const Path& path : paths) {
    const Place place = place_of(program, path);
    require_free_names(program, place, {name}, "Choose another; to merge two loops, use `fuse`");
    rename_loop(place.loop(), name);
  }
}

}  // namespace tw
