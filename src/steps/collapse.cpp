// collapse y x -> p:   for y in 0..7, x in 0..7: S(y, x)   becomes   for p in 0..49: S(p // 7, p % 7)
//
// The order of iterations stays, so there is nothing to prove. Tiles of the new loop run on from one row into
// the next, so short rows fill them. The lengths are constants, which keeps the subscripts quasi-affine.
#include "steps/marks.h"
#include "steps/split.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

void require_plain(const Loop& loop) {
  const Marks& marks = loop.marks;
  if (marks.mapping != Mapping::Sequential || marks.lanes > 1 || marks.unroll != 1 ||
      !marks.prefetches.empty())
    refuse(fmt::format("loop {} has a mark", loop.name), "Collapse it first, then mark the new loop");
}

// `outer` becomes the loop over both, and takes the given name.
void collapse_pair(Loop& outer, const std::string& inner_name, const std::string& name) {
  Loop* inner = outer.body.front().loop();
  if (outer.body.size() > 1 || inner == nullptr || inner->name != inner_name || !outer.locals.empty()) {
    refuse(fmt::format("loop {} is not all that the loop before it holds", inner_name),
           "Use `reorder` or `fission` to nest the loops directly, and list them outermost first");
  }
  require_plain(*inner);
  const int64_t rows = std::max<int64_t>(require_constant_extent(outer, "collapsed"), 0);
  const int64_t columns = std::max<int64_t>(require_constant_extent(*inner, "collapsed"), 0);
  if (columns > 0 && rows > kLargestSize / columns)
    refuse(fmt::format("a loop has at most {} iterations", kLargestSize), "Collapse fewer loops");

  for_each_statement(inner->body, [&](Statement& statement) {
    if (contains(statement.reduced, outer.name) != contains(statement.reduced, inner_name)) {
      refuse(fmt::format("{} reduces over {} and not over the loop beside it", statement.id,
                         contains(statement.reduced, inner_name) ? inner_name : outer.name),
             "Collapse reduced loops, or loops that are not, but not both kinds");
    }
    std::erase(statement.reduced, inner_name);
    std::ranges::replace(statement.reduced, outer.name, name);
  });
  const int64_t divisor = std::max<int64_t>(columns, 1);
  substitute(inner->body, {{inner_name, inner->begin + floor_mod(var("#"), divisor)}});
  substitute(inner->body, {{outer.name, outer.begin + floor_div(var("#"), divisor)}});
  substitute(inner->body, {{"#", var(name)}});
  outer = Loop{.name = name,
               .begin = integer(0),
               .end = integer(rows * columns),
               .locals = std::move(inner->locals),
               .body = std::move(inner->body)};
}

}  // namespace

void steps::collapse(Program& program, StepArguments& arguments) {
  const std::vector<Path> paths = arguments.loops();
  std::vector<std::string> names{place_of(program, paths.front()).loop().name};
  do {
    names.push_back(arguments.word("the next loop inside"));
  } while (!arguments.empty() && !arguments.at("->"));
  const std::string name =
      arguments.accept("->") ? arguments.word("a name for the new loop") : join(names, "_");

  for (const Path& path : paths) {
    const Place place = place_of(program, path);
    require_free_names(program, place, {name}, "Name the new loop yourself, with `-> NAME`");
    require_plain(place.loop());
    for (size_t level = 1; level < names.size(); ++level) collapse_pair(place.loop(), names[level], name);
  }
}

}  // namespace tw
