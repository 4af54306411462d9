#include "steps/edit.h"

#include "analysis/footprint.h"
#include "analysis/indices.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// Appends the way from `node` to the statement, if it is there.
bool find_indices(const Node& node, const std::string& statement, std::vector<size_t>& indices) {
  if (node.statement() != nullptr) return node.statement()->id == statement;
  const Body& body = node.loop()->body;
  for (size_t i = 0; i < body.size(); ++i) {
    indices.push_back(i);
    if (find_indices(body[i], statement, indices)) return true;
    indices.pop_back();
  }
  return false;
}

std::vector<size_t> indices_of(const Program& program, const std::string& statement) {
  // Passes go through a long program's statements in order, so the search starts where the last one ended.
  thread_local size_t last_nest = 0;
  std::vector<size_t> indices{0};
  for (size_t tried = 0; tried < program.body.size(); ++tried) {
    indices.front() = (last_nest + tried) % program.body.size();
    if (!find_indices(program.body[indices.front()], statement, indices)) continue;
    last_nest = indices.front();
    return indices;
  }
  bug("statement " + statement + " is lost");
}

Expr require_extent(const Loop& loop, const Nest& outer, const std::string& purpose) {
  Expr extent = largest_extent(loop, outer);
  if (!extent) {
    refuse(fmt::format("{} needs an element for each iteration of {}, whose length depends on data", purpose,
                       loop.name),
           fmt::format("Split {} first, and work on the inner loop", loop.name));
  }
  return extent;
}

std::vector<Site> sites_between(const Place& place, size_t from, size_t to) {
  std::vector<Site> sites;
  for (size_t child = from; child < to; ++child)
    append(sites, sites_in(place.loop().body[child], place.inner()));
  return sites;
}

}  // namespace

Nest Place::inner() const {
  return concat(outer, {&loop()});
}

void Place::insert_before(Node added) const {
  siblings->insert(siblings->begin() + static_cast<ptrdiff_t>(index), std::move(added));
}

void Place::insert_after(Node added) const {
  siblings->insert(siblings->begin() + static_cast<ptrdiff_t>(index) + 1, std::move(added));
}

Place place_of(Program& program, const Path& path) {
  const std::vector<size_t> indices = indices_of(program, path.statement);
  Place place{.siblings = &program.body, .index = indices.front()};
  for (size_t depth = 1; depth <= path.depth; ++depth) {
    place = {place.inner(), &place.loop(), &place.loop().body, indices.at(depth)};
  }
  return place;
}

Site site_of(const Program& program, const std::string& statement) {
  Site site;
  for (const size_t index : indices_of(program, statement)) {
    const Node& node = (site.loops.empty() ? program.body : site.loops.back()->body)[index];
    site.statement = node.statement();
    if (node.loop() != nullptr) site.loops.push_back(node.loop());
  }
  return site;
}

Statement& statement_of(Program& program, const std::string& statement) {
  return *place_of(program, {statement, site_of(program, statement).loops.size()}).node().statement();
}

void add_temporary(Program& program, const std::string& name, Temporary temporary, Loop* owner) {
  if (temporary.memory == Memory::Register || temporary.memory == Memory::Shared) {
    const auto symbolic =
        std::ranges::find_if(temporary.shape, [](const Expr& length) { return !as_integer(length); });
    if (symbolic != temporary.shape.end()) {
      refuse(fmt::format("{} would have the length {}, but registers and shared memory need a constant one",
                         name, to_string(*symbolic)),
             "Work on a tile that `split` has made, fix the size with -D, or use `heap`");
    }
  }
  program.temporaries[name] = std::move(temporary);
  if (owner != nullptr) owner->locals.push_back(name);
}

void disown(Program& program, const std::string& temporary) {
  for_each_loop(program.body, [&](Loop& loop) { std::erase(loop.locals, temporary); });
}

void guard_body(Body& body, const Expr& condition) {
  for_each_statement(body, [&](Statement& statement) { add_guard(statement, condition); });
  for_each_loop(body, [&](Loop& loop) {
    if (loads_in(less(loop.begin, loop.end)).empty()) return;
    // The cells of a reduction exist whatever becomes of its terms.
    const auto holds_cells = [&](const Site& site) {
      const std::vector<std::string>& reduced = site.statement->reduced;
      return !contains(reduced, loop.name) &&
             std::ranges::any_of(reduced, [&](const std::string& name) { return mentions(condition, name); });
    };
    if (std::ranges::any_of(sites_in(loop.body), holds_cells)) return;
    for (Expr* bound : {&loop.begin, &loop.end}) {
      if (!loads_in(*bound).empty()) *bound = simplify(select(condition, *bound, integer(0)));
    }
  });
}

void widen(Loop& loop, const Expr& begin, const Expr& end) {
  if (begin != loop.begin) guard_body(loop.body, less_equal(loop.begin, var(loop.name)));
  if (end != loop.end) guard_body(loop.body, less(var(loop.name), loop.end));
  loop.begin = begin;
  loop.end = end;
}

LoopIndexed index_by_loops(const Site& site, const Nest& layout) {
  LoopIndexed indexed;
  for (const Loop* loop : layout) {
    indexed.shape.push_back(
        require_extent(*loop, slice(site.loops, 0, site.depth_of(loop->name).value_or(0)), "the buffer"));
    indexed.subscripts.push_back(simplify(var(loop->name) - loop->begin));
  }
  return indexed;
}

Nest arrange(const Nest& loops, const std::optional<std::vector<std::string>>& layout) {
  if (!layout) return loops;
  const std::vector<std::string> names = names_of(loops);
  if (!std::ranges::is_permutation(*layout, names)) {
    refuse(fmt::format("the layout [{}] does not list the loops that index the buffer", join(*layout, ",")),
           fmt::format("Write [{}], in any order", join(names, ",")));
  }
  Nest arranged;
  for (const std::string& name : *layout) arranged.push_back(*std::ranges::find(loops, name, &Loop::name));
  return arranged;
}

void expand_local(Program& program, const Place& place, const std::string& local) {
  Loop& loop = place.loop();
  Temporary temporary = program.temporaries.at(local);
  if (temporary.ring > 1) {
    refuse(fmt::format("{} has a ring, so it has to stay inside loop {}", local, loop.name),
           "Use `ring` after this step");
  }
  temporary.shape.insert(temporary.shape.begin(), require_extent(loop, place.outer, "temporary " + local));
  const Expr position = simplify(var(loop.name) - loop.begin);
  change_accesses(loop.body, local, [&](const Expr& cell) {
    return load(local, cell->type, concat({position}, cell->operands));
  });
  add_temporary(program, local, std::move(temporary), place.parent);
  std::erase(loop.locals, local);
}

void shrink(Program& program, const std::string& temporary) {
  const std::vector<Access> accesses = accesses_to(temporary, sites_in(program.body));
  if (accesses.empty() || program.temporaries.at(temporary).ring > 1) return;
  const Nest& loops = accesses.front().site.loops;
  size_t common = loops.size();
  for (const Access& access : accesses) common = std::min(common, shared_depth(loops, access.site.loops));

  const size_t old_depth = scope_depth(temporary, loops);
  const auto can_own = [&](const Loop& loop, size_t depth) {
    const auto names_it = [&](const Expr& cell) { return cell->name == temporary; };
    const auto reduces_here = [&](const Access& access) {
      return access.kind == Access::Kind::Update && contains(access.site.statement->reduced, loop.name);
    };
    return std::ranges::none_of(concat(loads_in(loop.begin), loads_in(loop.end)), names_it) &&
           std::ranges::none_of(accesses, reduces_here) &&
           !carried_conflict(program, loop, slice(loops, 0, depth), temporary);
  };
  size_t depth = old_depth;
  while (depth < common && can_own(*loops[depth], depth)) ++depth;
  if (depth == old_depth) return;

  const Box box = footprint(program, accesses, depth);
  Loop& owner = place_of(program, {accesses.front().site.statement->id, depth - 1}).loop();
  change_accesses(owner.body, temporary, [&](const Expr& cell) {
    return load(temporary, cell->type, without_unit_axes(box.offsets(cell), box.extent));
  });
  program.temporaries.at(temporary).shape = without_unit_axes(box.extent, box.extent);
  disown(program, temporary);
  owner.locals.push_back(temporary);
}

void shrink_all(Program& program, const Path& path) {
  std::vector<std::string> written;
  for (const Site& site : sites_in(place_of(program, path).node()))
    append_unique(written, site.statement->array);
  for (const std::string& array : written) {
    if (program.temporaries.contains(array)) shrink(program, array);
  }
}

std::optional<Conflict> backward_conflict(const Program& program, const Place& place, size_t position) {
  const std::string& name = place.loop().name;
  return find_conflict(program, sites_between(place, position, place.loop().body.size()),
                       sites_between(place, 0, position),
                       {.equal_loops = place.outer.size(),
                        .relation = [&](const Site&, const Site&) { return less(var(name), second(name)); },
                        .updates_commute = true});
}

void cut_loop(Program& program, const Path& path, size_t position) {
  const Place place = place_of(program, path);
  Loop& loop = place.loop();
  if (position == 0 || position == loop.body.size()) return;
  if (const auto conflict = backward_conflict(program, place, position)) {
    refuse(fmt::format("statements {} and {} cannot get a loop {} each: {} afterwards",
                       conflict->second.site.statement->id, conflict->first.site.statement->id, loop.name,
                       conflict->describe({loop.name})),
           fmt::format("Leave them together in {}, and work on the loops inside it", loop.name));
  }
  Loop rest{.name = loop.name, .begin = loop.begin, .end = loop.end, .marks = loop.marks};
  for (const std::string& local : std::vector(loop.locals)) {
    if (accesses_to(local, sites_between(place, position, loop.body.size())).empty()) continue;
    if (accesses_to(local, sites_between(place, 0, position)).empty()) {
      std::erase(loop.locals, local);
      rest.locals.push_back(local);
    } else {
      expand_local(program, place, local);
    }
  }
  const auto cut = loop.body.begin() + static_cast<ptrdiff_t>(position);
  rest.body.assign(std::make_move_iterator(cut), std::make_move_iterator(loop.body.end()));
  loop.body.erase(cut, loop.body.end());
  place.insert_after(std::move(rest));
}

void isolate(Program& program, const Path& path, size_t to) {
  for (size_t depth = std::min(to, site_of(program, path.statement).loops.size()); depth-- > path.depth;) {
    const size_t position = place_of(program, {path.statement, depth + 1}).index;
    cut_loop(program, {path.statement, depth}, position + 1);
    cut_loop(program, {path.statement, depth}, position);
  }
}

void require_sole_definition(const Program& program, const Site& producer, std::string_view purpose) {
  const Statement& statement = *producer.statement;
  if (!program.temporaries.contains(statement.array)) {
    refuse(fmt::format("{} writes the argument {}, and only a temporary can be {}", statement.id,
                       statement.array, purpose),
           "Use `fuse` to bring the statements together");
  }
  for (const Site& other : sites_in(program.body)) {
    if (other.statement != &statement && other.statement->array == statement.array) {
      refuse(fmt::format("{} is written by both {} and {}, so it has no single definition", statement.array,
                         statement.id, other.statement->id),
             "Use `fuse` to bring the statements together");
    }
  }
  if (reads(producer, statement.array) || (statement.reducer != Reducer::None && !statement.is_reduction())) {
    refuse(fmt::format("{} uses earlier values of {}, so its elements cannot be computed apart", statement.id,
                       statement.array),
           "Use `fuse` to bring the statements together");
  }
}

void require_stable_inputs(const Program& program, const Site& producer, const std::vector<Site>& readers,
                           size_t equal_loops) {
  const std::string& id = producer.statement->id;
  for (const Expr& input : loads_of(producer)) {
    const size_t depth = scope_depth(input->name, producer.loops);
    if (depth > equal_loops) {
      refuse(fmt::format("{} reads {}, which exists only inside loop {}", id, input->name,
                         producer.loops[depth - 1]->name),
             fmt::format("Try `inline` on the statement that writes {}, or `fission {}.{}`", input->name, id,
                         producer.loops[depth - 1]->name));
    }
  }
  const std::vector<Site> all = sites_in(program.body);
  std::vector<Site> writers;
  bool past_readers = false;
  for (const Site& site : all) {
    // The last reader itself takes its operands before it stores.
    past_readers = past_readers || site.statement == readers.back().statement;
    const bool comes_after = past_readers && shared_depth(site.loops, readers.back().loops) <= equal_loops;
    if (!comes_after && shared_depth(site.loops, producer.loops) >= equal_loops) writers.push_back(site);
  }
  const Question overwritten{
      .equal_loops = equal_loops,
      .relation = runs_before(all, equal_loops),
      .filter = [](const Access& a, const Access&) { return a.kind == Access::Kind::Read; }};
  if (const auto conflict = find_conflict(program, {producer}, writers, overwritten)) {
    refuse(conflict->describe() + " before the value is used", fmt::format("Leave {} where it is", id));
  }
}

}  // namespace tw
