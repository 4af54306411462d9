// reorder: a sequence of swaps of neighbouring loops.
//
// Each loop moves outward to its place in turn, outermost first. If the final order is legal, so is every
// order on the way. A swap is wrong exactly when a conflict goes forward in the outer loop and backward in
// the inner one. Statements that stand between the two loops are first cut off into loops of their own.
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// A triangle becomes its bounding rectangle with a guard, which lowering turns back into a bound.
void make_rectangular(const Loop& outer, Loop& inner) {
  const Expr begin = lower_bound(inner.begin, {&outer});
  const Expr end = upper_bound(inner.end, {&outer});
  if (!begin || !end) {
    refuse(fmt::format("the bounds of {}, {}..{}, depend on {} in a way that has no limit", inner.name,
                       to_string(inner.begin), to_string(inner.end), outer.name),
           fmt::format("Keep {} inside {}", inner.name, outer.name));
  }
  widen(inner, begin, end);
}

// Swaps the loop at `path` with the next one on the way to its statement.
void swap_loops(Program& program, const Path& path) {
  isolate(program, path, path.depth + 1);
  const Place place = place_of(program, path);
  Loop& outer = place.loop();
  Loop& inner = *outer.body.front().loop();
  for (const std::string& local : std::vector(outer.locals)) expand_local(program, place, local);

  const std::vector<Site> sites = sites_in(place.node(), place.outer);
  const Expr reversed =
      conjunction({less(var(outer.name), second(outer.name)), less(second(inner.name), var(inner.name))});
  const Question question{.equal_loops = path.depth,
                          .relation = [&](const Site&, const Site&) { return reversed; },
                          .updates_commute = true};
  if (const auto conflict = find_conflict(program, sites, sites, question)) {
    refuse(conflict->describe({outer.name, inner.name}) + ", and the new order would swap the two",
           fmt::format("Keep {} outside {}", outer.name, inner.name));
  }
  make_rectangular(outer, inner);
  std::swap(outer.name, inner.name);
  std::swap(outer.begin, inner.begin);
  std::swap(outer.end, inner.end);
  std::swap(outer.marks, inner.marks);
}

}  // namespace

void steps::reorder(Program& program, StepArguments& arguments) {
  const auto [names, statements] = arguments.nested_loops();
  if (names.size() < 2) arguments.refuse_usage("an order needs two loops or more");
  for (const std::string& statement : statements) {
    // The named loops trade places among themselves; the others stay where they are.
    std::vector<std::string> wanted = names_of(site_of(program, statement).loops);
    size_t next = 0;
    for (std::string& name : wanted) {
      if (contains(names, name)) name = names[next++];
    }
    std::optional<size_t> first_changed;
    for (size_t depth = 0; depth < wanted.size(); ++depth) {
      for (size_t at = site_of(program, statement).depth_of(wanted[depth]).value_or(0); at > depth; --at) {
        swap_loops(program, {statement, at - 1});
        first_changed = first_changed.value_or(depth);
      }
    }
    if (first_changed) shrink_all(program, {statement, *first_changed});
  }
}

}  // namespace tw
