// fuse i j:   for i: A;  for j: B   becomes   for i: {A; B}
//
// The inverse of fission, and wrong in the same case. The fused loop covers both ranges, with guards where
// they differ. Temporaries that now live for one iteration shrink.
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

void require_clear_way(const Program& program, const Place& first, const Place& later) {
  std::vector<Site> between;
  for (size_t i = first.index + 1; i < later.index; ++i)
    append(between, sites_in((*first.siblings)[i], first.outer));
  const Question any{.equal_loops = first.outer.size(), .updates_commute = true};
  if (const auto conflict = find_conflict(program, between, sites_in(later.node(), later.outer), any)) {
    refuse(conflict->describe() + ", and it stands between the two loops",
           fmt::format("Fuse or inline {} first", conflict->first.site.statement->id));
  }
}

void fuse_pair(Program& program, const Path& one, const Path& other) {
  Place first = place_of(program, one);
  Place later = place_of(program, other);
  if (&first.node() == &later.node()) refuse("both names mean one loop", "Name two, as in `fuse s.i t.i`");
  if (first.siblings != later.siblings) {
    const bool nested = contains(later.outer, &first.loop()) || contains(first.outer, &later.loop());
    refuse(
        fmt::format("loops {} and {} are not side by side in one body", first.loop().name, later.loop().name),
        nested ? "To share out nested loops as one, list them in `parallel` or `grid`"
               : "Fuse the loops around them first");
  }
  if (later.index < first.index) std::swap(first, later);
  require_clear_way(program, first, later);

  Loop moved = std::move(later.loop());
  later.siblings->erase(later.siblings->begin() + static_cast<ptrdiff_t>(later.index));
  Loop& fused = first.loop();
  if (has_loop(moved.body, [&](const Loop& inner) { return inner.name == fused.name; })) {
    refuse(fmt::format("loop {} already holds a loop called {}", moved.name, fused.name),
           fmt::format("Try `reorder {} {}` on the second nest first", fused.name, moved.name));
  }
  if (fused.marks.mapping == Mapping::Thread || moved.marks.mapping == Mapping::Thread) {
    refuse("a loop that is bound to threads cannot be fused", "Fuse first, then bind");
  }
  rename_loop(moved, fused.name);
  const Expr begin = simplify(minimum(fused.begin, moved.begin));
  const Expr end = simplify(maximum(fused.end, moved.end));
  widen(fused, begin, end);
  widen(moved, begin, end);
  const size_t seam = fused.body.size();
  append(fused.locals, std::move(moved.locals));
  append(fused.body, std::move(moved.body));
  if (const auto conflict = backward_conflict(program, first, seam)) {
    refuse(conflict->describe({fused.name}) + ", and fusing would swap the two",
           "Keep the loops apart, or try `compute_at`, which recomputes what each iteration needs");
  }
}

}  // namespace

void steps::fuse(Program& program, StepArguments& arguments) {
  std::vector<Path> paths = arguments.loops();
  if (!arguments.empty()) append(paths, arguments.loops());
  if (paths.size() < 2) arguments.refuse_usage("there is only one such loop");
  for (size_t i = 1; i < paths.size(); ++i) fuse_pair(program, paths.front(), paths[i]);
  shrink_all(program, paths.front());
}

}  // namespace tw
