#include "steps/marks.h"

#include <array>

#include "analysis/footprint.h"
#include "ir/reductions.h"
#include "steps/gpu_marks.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

bool is_freed_by_fission(const Program& program, const Conflict& conflict, const std::string& loop) {
  const std::string& id = conflict.first.site.statement->id;
  const auto parted = try_schedule(program, {{.words = {"fission", id + "." + loop}}});
  const Program* result = std::get_if<Program>(&parted);
  return result != nullptr &&
         std::ranges::none_of(std::array{&conflict.first, &conflict.second}, [&](const Access* access) {
           const Site site = site_of(*result, access->site.statement->id);
           const size_t depth = site.depth_of(loop).value_or(0);
           return carried_conflict(*result, *site.loops[depth], slice(site.loops, 0, depth)).has_value();
         });
}

std::string remedy_for(const Program& program, const Conflict& conflict, const Loop& loop,
                       const Nest& outer) {
  const Site& site = conflict.first.site;
  const std::string& id = site.statement->id;
  std::vector<std::string> independent;
  for (size_t depth = 0; depth < site.loops.size(); ++depth) {
    const Loop& other = *site.loops[depth];
    if (&other != &loop && constant_extent(other) != 1 &&
        !carried_conflict(program, other, slice(site.loops, 0, depth)))
      independent.push_back(other.name);
  }
  const auto or_others = [&](std::string_view link) {
    return independent.empty() ? "" : fmt::format(", {} use {} instead", link, listing(independent, "or"));
  };
  if (conflict.commutes() && contains(site.statement->reduced, loop.name)) {
    const bool is_tile =
        constant_extent(loop) || (largest_extent(loop, outer) && site.statement->reduced.size() > 1);
    return fmt::format("Try `{0}rfactor {1} {2}` first and name the loop `{1}.{2}`{3}",
                       is_tile ? "" : fmt::format("split {} 8; ", loop.name), id,
                       loop.name + (is_tile ? "" : "1"), or_others("or"));
  }
  if (conflict.commutes() && atomic_form(*site.statement) && atomic_form(*conflict.second.site.statement)) {
    const Statement& plain = *(site.statement->is_atomic ? conflict.second.site : site).statement;
    return fmt::format("Try `atomic {}` first{}", plain.id, or_others("or"));
  }
  if (site.statement != conflict.second.site.statement && is_freed_by_fission(program, conflict, loop.name))
    return fmt::format("Try `fission {}.{}` first{}", id, loop.name, or_others("or"));
  return fmt::format("Leave {} sequential{}", loop.name, or_others("and"));
}

// Bounds, and the cells of a reduction, are worked out before their loop starts.
void require_settled(const Loop& loop, const std::vector<Expr>& exprs, const std::string& what) {
  for (const Expr& expr : exprs) {
    for (const Expr& cell : loads_in(expr)) {
      const auto writes_it = [&](const Site& site) { return site.statement->array == cell->name; };
      if (std::ranges::any_of(sites_in(loop.body), writes_it)) {
        refuse(fmt::format("{} depend on {}, which would be written inside loop {}", what, cell->name,
                           loop.name),
               fmt::format("Keep the statement that writes {} before that loop", cell->name));
      }
    }
  }
}

void recheck_loop(const Program& program, const Loop& loop, const Nest& outer) {
  require_settled(loop, {loop.begin, loop.end}, "the bounds of " + loop.name);
  if (loop.marks.mapping == Mapping::Thread) require_constant_extent(loop, "bound to threads");
  if (loop.marks.cluster) require_constant_extent(loop, "a cluster");
  if (loop.marks.unroll == Marks::kWhole) require_constant_extent(loop, "unrolled");
  if (loop.marks.mapping != Mapping::Sequential || loop.marks.lanes > 1) {
    const Mapping mapping = loop.marks.lanes > 1 ? Mapping::Parallel : loop.marks.mapping;
    if (const auto conflict = find_race(program, loop, outer, mapping)) {
      refuse(fmt::format("loop {} would no longer be free to run in parallel: {}", loop.name,
                         conflict->describe({loop.name})),
             fmt::format("Leave loop {} unmarked, or leave this step out", loop.name));
    }
  }
  for (const std::string& local : loop.locals) {
    if (program.temporaries.at(local).ring > 1) require_ring(program, loop, outer, local);
  }
}

// In all that the proofs of marks depend on.
bool is_same(const Node& a, const Node& b) {
  if (a.content.index() != b.content.index()) return false;
  if (a.statement() != nullptr) {
    const auto parts = [](const Statement& it) {
      return std::tie(it.array, it.subscripts, it.value, it.reducer, it.reduced, it.conditions,
                      it.term_conditions);
    };
    return parts(*a.statement()) == parts(*b.statement());
  }
  const auto parts = [](const Loop& it) {
    return std::tie(it.name, it.begin, it.end, it.locals, it.marks.mapping, it.marks.lanes, it.marks.unroll);
  };
  return parts(*a.loop()) == parts(*b.loop()) && std::ranges::equal(a.loop()->body, b.loop()->body, is_same);
}

// The nests from the first one that differs to the last.
Body changed_nests(const Body& before, const Body& after) {
  const auto [old_first, first] = std::ranges::mismatch(before, after, is_same);
  const auto last = std::mismatch(before.rbegin(), std::reverse_iterator(old_first), after.rbegin(),
                                  std::reverse_iterator(first), is_same)
                        .second.base();
  return {first, last};
}

}  // namespace

void require_independent(const Program& program, const Loop& loop, const Nest& outer, Mapping mapping) {
  if (const auto conflict = find_race(program, loop, outer, mapping)) {
    refuse(conflict->describe({loop.name}), remedy_for(program, *conflict, loop, outer));
  }
}

int64_t require_constant_extent(const Loop& loop, std::string_view mark) {
  const auto extent = constant_extent(loop);
  if (!extent) {
    refuse(fmt::format("loop {} has {} iterations, and only a constant number can be {}", loop.name,
                       to_string(extent_of(loop)), mark),
           fmt::format("Try `split {0} 4` and use {0}1, or fix the size with -D", loop.name));
  }
  return *extent;
}

void require_bounded_unrolling(const Program& program) {
  for (const Site& site : sites_in(program.body)) {
    int64_t copies = 1;
    for (const Loop* loop : site.loops) {
      const Marks& marks = loop->marks;
      const int64_t factor = marks.unroll == Marks::kWhole
                                 ? ceil_div(constant_extent(*loop).value_or(1), marks.lanes)
                                 : marks.unroll;
      copies *= std::clamp<int64_t>(factor, 1, kMostUnrolled + 1);
      if (copies > kMostUnrolled) {
        refuse(
            fmt::format("statement {} would be copied more than {} times", site.statement->id, kMostUnrolled),
            fmt::format("Try `unroll {} 4`, or unroll fewer loops", loop->name));
      }
    }
  }
}

void require_ring(const Program& program, const Loop& loop, const Nest& outer, const std::string& local) {
  // These need no loop to run ahead in, and have proofs of their own.
  if (program.temporaries.at(local).by_loader || program.temporaries.at(local).by_tma) return;
  const Nest inner = concat(outer, {&loop});
  const std::vector<Site> sites = sites_in(loop.body, inner);
  const auto writes_it = [&](const Site& site) { return site.statement->array == local; };
  std::vector<Site> fill;
  for (const Node& child : loop.body) {
    if (std::ranges::any_of(sites_in(child), writes_it)) append(fill, sites_in(child, inner));
  }
  if (fill.size() != 1 || fill.front().statement->reducer != Reducer::None) {
    refuse(fmt::format("{} is not filled by one assignment in loops of its own", local),
           "Use `ring` on a copy that `stage` made for reading");
  }
  if (loop.marks.mapping != Mapping::Sequential || loop.marks.lanes > 1) {
    refuse(
        fmt::format("{} belongs to loop {}, whose iterations do not run one after another", local, loop.name),
        "Stage it at a sequential loop");
  }
  for (const Expr& input : loads_of(fill.front())) {
    if (contains(loop.locals, input->name)) {
      refuse(fmt::format("{} is filled from {}, which does not exist before its iteration of {}", local,
                         input->name, loop.name),
             fmt::format("Inline the statement that writes {}", input->name));
    }
  }
  const int ahead = program.temporaries.at(local).ring - 1;
  const Expr overtaken = conjunction(
      {less_equal(var(loop.name), second(loop.name)), less_equal(second(loop.name), var(loop.name) + ahead)});
  const Question question{.equal_loops = outer.size(),
                          .relation = [&](const Site&, const Site&) { return overtaken; },
                          .filter = [&](const Access& a, const Access&) { return a.cell->name != local; }};
  if (const auto conflict = find_conflict(program, sites, fill, question)) {
    refuse(conflict->describe({loop.name}) + ", so the copy cannot run ahead",
           "Leave " + local + " without a ring");
  }
}

std::vector<std::vector<Place>> named_nests(Program& program, StepArguments& arguments) {
  const auto [names, statements] = arguments.nested_loops();
  std::vector<std::vector<Place>> nests;
  std::vector<Nest> seen;
  for (const std::string& statement : statements) {
    std::vector<Place> places;
    Nest loops;
    for (const std::string& name : names) {
      places.push_back(
          place_of(program, {statement, site_of(program, statement).depth_of(name).value_or(0)}));
      loops.push_back(&places.back().loop());
    }
    if (!contains(seen, loops)) nests.push_back(std::move(places));
    seen.push_back(std::move(loops));
  }
  return nests;
}

void set_mapping(const Program& program, const Place& place, Mapping mapping) {
  Loop& loop = place.loop();
  if (loop.marks.mapping == mapping) return;
  if (loop.marks.mapping != Mapping::Sequential) {
    refuse(fmt::format("loop {} is shared out already", loop.name),
           fmt::format("Split {}, and mark each part once", loop.name));
  }
  require_independent(program, loop, place.outer, mapping);
  loop.marks.mapping = mapping;
  for (const std::string& local : loop.locals) {
    if (program.temporaries.at(local).ring > 1) require_ring(program, loop, place.outer, local);
  }
}

void recheck_marks(const Program& program, const Body& before) {
  const Body changed = changed_nests(before, program.body);
  for_each_loop(changed, [&](const Loop& loop, const Nest& outer) { recheck_loop(program, loop, outer); });
  require_bounded_unrolling(program);
  for (const auto& [name, temporary] : program.temporaries) {
    if (temporary.by_loader) require_loadable(program, name);
    if (temporary.by_tma) require_box_copy(program, name);
  }
  for (const Site& site : sites_in(changed)) {
    const Statement& statement = *site.statement;
    if (statement.tensorized) require_atoms_fit(site);
    if (!statement.lags_after.empty()) require_lag(program, site_of(program, statement.id));
    if (!statement.is_reduction()) continue;
    const size_t depth = reduction_depth(site);
    std::vector<Expr> cells = concat(statement.subscripts, statement.conditions);
    for (const Loop* loop : slice(site.loops, depth)) {
      if (!contains(statement.reduced, loop->name)) append(cells, {loop->begin, loop->end});
    }
    for (const std::string& loop : statement.reduced) {
      if (std::ranges::none_of(cells, [&](const Expr& expr) { return mentions(expr, loop); })) continue;
      refuse(fmt::format("which elements {} writes would depend on {}, over which it reduces", statement.id,
                         loop),
             "Leave this step out");
    }
    require_settled(*site.loops[depth], cells, "the elements that " + statement.id + " writes");
  }
}

}  // namespace tw
