// split i 4:   for i in 0..n: S(i)   becomes   for i0 in 0..(n+3)//4, i1 in 0..4: S(4*i0 + i1) where 4*i0 +
// i1 < n
//
// The order of iterations stays, so there is nothing to prove. Tiles are always whole, and a guard on each
// statement covers the ragged end; lowering turns guards into loop bounds or removes them.
#include "steps/split.h"

#include "analysis/footprint.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// A guard is evaluated up to a tile beyond the end, which kLargestSize leaves room for in 32 bits.
constexpr int64_t kLargestTile = int64_t{1} << 22;

// Tiles of tiles multiply.
void require_small_overhang(const Loop& loop, int64_t size) {
  for (const Site& site : sites_in(loop.body)) {
    for (const Expr& guard : concat(site.statement->conditions, site.statement->term_conditions)) {
      const auto slack = slack_of(guard);
      const int64_t stride = slack ? std::abs(slack->coefficient(loop.name)) : 0;
      if (stride <= kLargestTile / size) continue;
      refuse(fmt::format("an iteration of {} covers {} elements, and a tile covers at most {}", loop.name,
                         stride, kLargestTile),
             "Use smaller tiles");
    }
  }
}

}  // namespace

void require_free_names(const Program& program, const Place& place, const std::vector<std::string>& names,
                        const std::string& remedy) {
  std::set<std::string> taken = names_in(program);
  for_each_loop(program.body, [&](const Loop& loop, const Nest&) { taken.erase(loop.name); });
  for (const Loop* loop : place.outer) taken.insert(loop->name);
  for_each_loop(place.loop().body, [&](const Loop& loop, const Nest&) { taken.insert(loop.name); });
  for (const std::string& name : names) {
    if (!is_identifier(name))
      refuse(fmt::format("`{}` is not a name", name), "Use letters, digits and underscores");
    if (!taken.insert(name).second) {
      refuse(fmt::format("the name {} is taken", name), remedy);
    }
  }
}

void split_loop(Loop& loop, int64_t size, const std::string& outer_name, const std::string& inner_name,
                const std::function<bool(const Expr&)>& divides) {
  const Expr extent = extent_of(loop);
  const Expr position = var(outer_name) * size + var(inner_name);
  Loop inner{.name = inner_name,
             .begin = integer(0),
             .end = integer(size),
             .locals = std::move(loop.locals),
             .body = std::move(loop.body)};
  substitute(inner.body, {{loop.name, loop.begin + position}});
  const bool ragged = !is_integer(simplify(floor_mod(extent, size)), 0) && !(divides && divides(extent));
  for_each_statement(inner.body, [&](Statement& statement) {
    const auto reduced = std::ranges::find(statement.reduced, loop.name);
    if (reduced != statement.reduced.end()) {
      *reduced = inner_name;
      statement.reduced.insert(reduced, outer_name);
    }
  });
  if (ragged) guard_body(inner.body, less(position, extent));
  loop = {.name = outer_name, .begin = integer(0), .end = simplify(ceil_div(extent, size))};
  loop.body.emplace_back(std::move(inner));
}

void steps::split(Program& program, StepArguments& arguments) {
  constexpr size_t kDeepestNest = 64;
  const std::vector<Path> paths = arguments.loops();
  std::vector<int64_t> sizes;
  do {
    sizes.push_back(arguments.number("a tile size", 1, sizes.empty() ? kLargestTile : sizes.back()));
  } while (arguments.at_number());

  const int64_t lead = arguments.option("lead", 0, 0, sizes.front() - 1);
  const std::string old_name = place_of(program, paths.front()).loop().name;
  const bool named = arguments.accept("->");
  std::vector<std::string> names;
  for (size_t level = 0; level <= sizes.size(); ++level) {
    names.push_back(named ? arguments.word("a name for each new loop") : old_name + std::to_string(level));
  }

  for (const Path& path : paths) {
    const Place place = place_of(program, path);
    require_free_names(program, place, names, "Name the new loops yourself, with `-> OUTER INNER`");
    require_small_overhang(place.loop(), sizes.front());
    const Marks marks = place.loop().marks;
    if (marks.mapping == Mapping::Thread || marks.lanes > 1 || marks.unroll != 1 ||
        !marks.prefetches.empty()) {
      refuse(fmt::format("loop {} is already bound, vectorized, unrolled or prefetched", old_name),
             "Split it first, then mark the new loops");
    }
    for (const Site& site : sites_in(place.node(), place.outer)) {
      if (site.loops.size() + sizes.size() > kDeepestNest) {
        refuse(fmt::format("loops nest at most {} deep", kDeepestNest), "Use fewer levels of tiles");
      }
    }
    Loop* loop = &place.loop();
    if (lead > 0) widen(*loop, simplify(loop->begin - lead), Expr(loop->end));
    for (size_t level = 0; level < sizes.size(); ++level) {
      const auto assumed_to_divide = [&](const Expr& extent) {
        return !program.signature.assumptions.empty() &&
               implies(program.signature.assumptions, equal(floor_mod(extent, sizes[level]), integer(0)));
      };
      // The loop in between is split again at once, under a name that nothing else can have.
      const bool last = level + 1 == sizes.size();
      split_loop(*loop, sizes[level], names[level], last ? names.back() : "#" + std::to_string(level),
                 assumed_to_divide);
      loop = loop->body.front().loop();
    }
    place.loop().marks = marks;
  }
}

}  // namespace tw
