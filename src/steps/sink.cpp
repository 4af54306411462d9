// sink out into i0:   for k0, i0                               for k0, i0
//                       for k1, i1: t[..] = sum(k0,k1, ..)  to   for k1, i1: t[..] = sum(k0,k1, ..)
//                     for i: out: c[i] = f(t[i])                 for i1: out: c[..] = f(t[..])
//                                                                        where k0 is last
//
// The mirror image of compute_at: the reader goes to the writer, and takes over the writer's loops. Under a
// reduced loop it waits for the last iteration. There, the partial sums are kept in the reader's own output
// where that is free for it, so that no second array is needed.
#include "analysis/footprint.h"
#include "analysis/readable.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// Which element each iteration of the reader takes from which writer in the loop. The writer's iterations
// must cover the reader's. As temporaries are written before they are read, they do if the reader takes it
// for certain.
struct Link {
  Site producer;
  Expr cell;
  Substitution iteration;  // the reader's loops in terms of the producer's
};

Link find_link(const Program& program, const Site& reader, const Place& target, size_t common) {
  std::vector<Expr> cells = certain_loads(reader.statement->value);
  for (const Expr& cell : loads_in(reader.statement->value)) {
    if (!contains(cells, cell) && program.temporaries.contains(cell->name) &&
        missing_writes(program, cell, {reader, common, domain_of(reader)}) == std::vector<Expr>{}) {
      cells.push_back(cell);
    }
  }
  const Nest own = slice(reader.loops, common);
  std::vector<Site> producers = sites_in(target.node(), target.outer);
  std::ranges::reverse(producers);
  for (const Site& producer : producers) {
    for (const Expr& cell : cells) {
      if (cell->name != producer.statement->array || !program.temporaries.contains(cell->name)) continue;
      const auto iteration = solve_subscripts(cell->operands, producer.statement->subscripts, own);
      const auto solves_reduced = [&](const std::string& loop) { return iteration->contains(loop); };
      if (iteration && iteration->size() == cell->operands.size() &&
          std::ranges::none_of(reader.statement->reduced, solves_reduced)) {
        return {producer, cell, *iteration};
      }
    }
  }
  refuse(fmt::format("{} does not read, element for element, a temporary that loop {} writes",
                     reader.statement->id, target.loop().name),
         "Sink it before its loops are split, or try `fuse`");
}

void require_one_visit_per_element(const Program& program, const Site& site, size_t common,
                                   const std::string& remedy) {
  std::vector<std::string> loops = names_of(slice(site.loops, common));
  std::erase_if(loops, [&](const std::string& loop) { return contains(site.statement->reduced, loop); });
  if (site.statement->is_reduction()) return;
  if (const auto conflict = find_conflict(program, {site}, {site}, {common, differ_in(loops)})) {
    refuse(conflict->describe(loops) + ", so the order of its iterations matters", remedy);
  }
}

// A reduction writes its identity even where it has no terms, and there it reads nothing that would show that
// the producer gets that far.
void require_covered(const Program& program, const Site& reader, const Link& link, size_t common) {
  const Statement& statement = *reader.statement;
  if (!statement.is_reduction()) return;
  Nest cells = reader.loops;
  Nest terms;
  std::erase_if(cells, [&](const Loop* loop) { return contains(statement.reduced, loop->name); });
  std::ranges::copy_if(reader.loops, std::back_inserter(terms),
                       [&](const Loop* loop) { return !contains(cells, loop); });
  const auto missing =
      missing_writes(program, link.cell, {reader, common, concat(bounds_of(cells), statement.conditions)});
  if (missing && std::ranges::all_of(*missing, [&](const Expr& test) { return mentions(test, terms); }))
    return;
  refuse(
      fmt::format("{} also writes elements for which {} may not exist", statement.id, to_string(link.cell)),
      "Leave it in its own loops");
}

// A reduction over nothing has no last iteration to wait for, so the loop gets an idle one.
void run_at_least_once(Program& program, const Place& place, const Statement& reader) {
  Loop& loop = place.loop();
  // The reader's initial value is set even where the loops that it reduces over are empty.
  Nest entered = place.outer;
  std::erase_if(entered, [&](const Loop* outer) { return contains(reader.reduced, outer->name); });
  if (not_implied(program, {less(loop.begin, loop.end)}, bounds_of(entered)).empty()) return;
  const Expr in_range = less(var(loop.name), loop.end);
  loop.end = simplify(maximum(loop.end, loop.begin + 1));
  for (const Site& site : sites_in(place.node(), place.outer)) {
    if (!not_implied(program, {in_range}, domain_of(site)).empty()) {
      add_guard(statement_of(program, site.statement->id), in_range);
    }
  }
}

// Whether the reader's output can hold the partial sums: it is as large, and nothing else needs either array.
bool can_accumulate_in_output(const Program& program, const Site& reader, const Link& link, bool guarded) {
  const Statement& statement = *reader.statement;
  const std::vector<Site> all = sites_in(program.body);
  const auto inverse = solve_subscripts(statement.subscripts, statement.subscripts, reader.loops);
  const auto is_linked = [&](const Access& access) {
    return access.site.statement == link.producer.statement ||
           (access.site.statement == &statement && access.cell == link.cell);
  };
  return !guarded && statement.reducer == Reducer::None && statement.conditions.empty() && inverse &&
         inverse->size() == reader.loops.size() && link.iteration.size() == reader.loops.size() &&
         program.argument(statement.array) != nullptr && statement.value->type == link.cell->type &&
         accesses_to(statement.array, all).size() == 1 &&
         std::ranges::all_of(accesses_to(link.cell->name, all), is_linked);
}

// The reader, in the producer's loops below the target and those of its own that the producer does not
// settle.
Node sunk_nest(const Program& program, const Site& reader, const Link& link, size_t common, size_t depth) {
  const Statement& producer = *link.producer.statement;
  Nest nest = slice(link.producer.loops, depth + 1);
  std::erase_if(nest, [&](const Loop* loop) { return contains(producer.reduced, loop->name); });

  Statement statement = *reader.statement;
  std::set<std::string> taken = names_in(program);
  Substitution moved = link.iteration;
  std::vector<Loop> kept;
  for (const Loop* old : slice(reader.loops, common)) {
    const auto now = [&](const Expr& expr) { return simplify(substitute(expr, moved)); };
    if (moved.contains(old->name)) continue;
    const std::string name = link.producer.depth_of(old->name) ? fresh_name(old->name, taken) : old->name;
    taken.insert(name);
    kept.push_back({.name = name, .begin = now(old->begin), .end = now(old->end)});
    moved[old->name] = var(name);
    std::ranges::replace(statement.reduced, old->name, name);
  }
  change_expressions(statement, [&](const Expr& expr) { return simplify(substitute(expr, moved)); });

  std::vector<Expr> guards = producer.conditions;
  for (const Loop* loop : slice(link.producer.loops, common, depth + 1)) {
    if (contains(producer.reduced, loop->name)) guards.push_back(equal(var(loop->name), loop->end - 1));
  }
  std::vector<Expr> own_bounds;
  for (const Loop* old : slice(reader.loops, common)) {
    if (!link.iteration.contains(old->name)) continue;
    for (const Expr& bound : bounds_of({old})) own_bounds.push_back(substitute(bound, moved));
  }
  const Nest around = concat(slice(link.producer.loops, 0, depth + 1), nest);
  append(guards, not_implied(program, own_bounds, concat(bounds_of(around), producer.conditions)));
  for (const Expr& guard : tidy_conditions(guards)) add_guard(statement, guard);
  for (const Loop& loop : kept) nest.push_back(&loop);
  return wrap(nest, std::move(statement));
}

void require_order_kept(const Program& program, const std::string& id, const std::vector<std::string>& passed,
                        size_t common) {
  const std::vector<Site> all = sites_in(program.body);
  std::vector<Site> others = all;
  std::erase_if(others, [&](const Site& site) { return !contains(passed, site.statement->id); });
  const Question too_early{.equal_loops = common, .relation = runs_before(all, common)};
  if (const auto conflict = find_conflict(program, {site_of(program, id)}, others, too_early)) {
    refuse(conflict->describe() + ", and sinking would swap the two",
           "Sink it into a loop further out, or leave it in its own loops");
  }
}

}  // namespace

void steps::sink(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  arguments.expect("into");
  const Path path = arguments.loop([&](const Site& site) {
    return site.statement->id != id && reads(site_of(program, id), site.statement->array);
  });
  const std::string loop_name = place_of(program, path).loop().name;
  const size_t common = shared_depth(site_of(program, id).loops, place_of(program, path).inner());
  if (common > path.depth)
    refuse(fmt::format("{} is inside loop {} already", id, loop_name), "Leave this step out");
  isolate(program, {id, common});

  const Place from = place_of(program, {id, common});
  std::vector<std::string> passed;
  for (size_t i = place_of(program, {path.statement, common}).index; i < from.index; ++i) {
    for (const Site& site : sites_in((*from.siblings)[i])) passed.push_back(site.statement->id);
  }
  if (passed.empty()) {
    refuse(fmt::format("{} comes before loop {}", id, loop_name),
           fmt::format("Try `compute_at {} {}`", id, loop_name));
  }
  const Site reader = site_of(program, id);
  const Link link = find_link(program, reader, place_of(program, path), common);
  const Statement producer = *link.producer.statement;
  require_sole_definition(program, link.producer, "followed");
  require_one_visit_per_element(program, reader, common, "Leave it in its own loops");
  require_one_visit_per_element(program, link.producer, common, "Leave " + id + " in its own loops");
  const auto is_reduced = [&](const Loop* loop) { return contains(producer.reduced, loop->name); };
  if (scope_depth(producer.array, reader.loops) != common ||
      scope_depth(reader.statement->array, reader.loops) > common ||
      !loads_in(conjunction(producer.conditions)).empty()) {
    refuse(
        fmt::format("which elements of {} are finished in loop {} depends on data or on earlier iterations",
                    producer.array, loop_name),
        "Try `fission` on the loops around both statements first, or `fuse`");
  }

  require_covered(program, reader, link, common);

  bool waits = false;
  for (size_t depth = common; depth <= path.depth; ++depth) {
    if (!is_reduced(link.producer.loops[depth])) continue;
    waits = true;
    run_at_least_once(program, place_of(program, {producer.id, depth}), *reader.statement);
  }
  Node nest = sunk_nest(program, reader, link, common, path.depth);
  const size_t expected_guards =
      producer.conditions.size() +
      std::ranges::count_if(slice(link.producer.loops, common, path.depth + 1), is_reduced);
  const bool in_output = waits && can_accumulate_in_output(
                                      program, reader, link,
                                      sites_in(nest).front().statement->conditions.size() > expected_guards);

  erase_statements(program.body, [&](const Statement& statement) { return statement.id == id; });
  place_of(program, {producer.id, path.depth}).loop().body.push_back(std::move(nest));
  require_order_kept(program, id, passed, common);
  if (in_output) {
    const Expr output = target_of(statement_of(program, id));
    change_accesses(program.body, producer.array, [&](const Expr&) { return output; });
    program.temporaries.erase(producer.array);
  } else {
    shrink_all(program, {id, common});
  }
}

}  // namespace tw
