// compute_at t i0:   for i: t[i] = f(i)                      for i0
//                    for i0, i1: y = t[8*i0 + i1 + 1]    to    for i in 0..9: t[i] = f(8*i0 + i)
//                                  - t[8*i0 + i1]              for i1: y = t[i1 + 1] - t[i1]
//
// Each iteration computes the box of elements that it reads, so neighbouring tiles may repeat some. Right if
// each element has one definition, whose inputs keep their values until the new place.
#include "analysis/footprint.h"
#include "steps/edit.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

std::vector<Site> readers_of(const Program& program, const std::string& array) {
  std::vector<Site> readers = sites_in(program.body);
  std::erase_if(readers, [&](const Site& site) { return !reads(site, array); });
  return readers;
}

void require_all_inside(const std::vector<Site>& readers, const Site& producer, const Place& target) {
  const std::string& array = producer.statement->array;
  if (readers.empty()) refuse("nothing reads " + array, "Leave this step out");
  Nest around = readers.front().loops;
  for (const Site& reader : readers) around.resize(shared_depth(around, reader.loops));
  // A loop reads its bounds before its body.
  around.erase(std::ranges::find_if(around,
                                    [&](const Loop* loop) {
                                      return std::ranges::any_of(
                                          loads_in(less(loop->begin, loop->end)),
                                          [&](const Expr& cell) { return cell->name == array; });
                                    }),
               around.end());
  const Nest choices = slice(around, shared_depth(around, producer.loops));
  if (contains(choices, &target.loop())) return;
  const std::string others = choices.empty() ? "" : "Choose from " + listing(names_of(choices), "and");
  if (producer.is_inside(target.loop())) {
    refuse(fmt::format("{} is inside loop {} already", producer.statement->id, target.loop().name),
           others.empty() ? "Leave this step out" : others);
  }
  refuse(fmt::format("{} is also read outside the body of loop {}", array, target.loop().name),
         !others.empty()      ? others
         : readers.size() > 1 ? "Fuse the loops of its readers first"
                              : "Leave it where it is");
}

// The producer's nest, moved so that it covers `box` from 0.
Node boxed_nest(const Program& program, const Site& producer, size_t common, const Box& box,
                const Nest& outer) {
  Statement statement = *producer.statement;
  std::set<std::string> taken = names_in(program);
  std::vector<Loop> loops;
  Substitution moved;
  std::vector<Expr> guards;
  for (const Loop* old : slice(producer.loops, common)) {
    const std::string name = contains(names_of(outer), old->name) ? fresh_name(old->name, taken) : old->name;
    taken.insert(name);
    Loop loop{.name = name,
              .begin = simplify(substitute(old->begin, moved)),
              .end = simplify(substitute(old->end, moved))};
    const auto axis = std::ranges::find_if(statement.subscripts,
                                           [&](const Expr& index) { return mentions(index, old->name); });
    if (axis == statement.subscripts.end()) {
      moved[old->name] = var(name);
    } else {
      const size_t number = axis - statement.subscripts.begin();
      const Expr value = simplify(box.origin[number] + var(name) - simplify(*axis - var(old->name)));
      append(guards, {less_equal(loop.begin, value), less(value, loop.end)});
      moved[old->name] = value;
      loop.begin = integer(0);
      loop.end = box.extent[number];
    }
    loops.push_back(std::move(loop));
  }
  for (std::string& reduced : statement.reduced) reduced = moved.at(reduced)->name;
  change_expressions(statement, [&](const Expr& expr) { return simplify(substitute(expr, moved)); });

  Nest nest;
  for (const Loop& loop : loops) nest.push_back(&loop);
  Nest known = outer;
  std::ranges::copy_if(nest, std::back_inserter(known),
                       [&](const Loop* loop) { return !contains(statement.reduced, loop->name); });
  for (const Expr& guard : not_implied(program, guards, bounds_of(known))) add_guard(statement, guard);
  return wrap(nest, std::move(statement));
}

void move_producer(Program& program, const std::string& id, const Path& path) {
  require_sole_definition(program, site_of(program, id), "computed elsewhere");
  const std::string array = site_of(program, id).statement->array;
  require_all_inside(readers_of(program, array), site_of(program, id), place_of(program, path));
  const size_t common = shared_depth(site_of(program, id).loops, place_of(program, path).outer);
  isolate(program, {id, common});
  shrink(program, array);

  const Site producer = site_of(program, id);
  const Statement& statement = *producer.statement;
  const Nest own = slice(producer.loops, common);
  const auto inverse = solve_subscripts(statement.subscripts, statement.subscripts, own);
  const auto is_reduced = [&](const Loop* loop) { return contains(statement.reduced, loop->name); };
  const bool fixed_axes = std::ranges::any_of(statement.subscripts, [&](const Expr& index) {
    return std::ranges::none_of(own, [&](const Loop* loop) { return mentions(index, loop->name); });
  });
  if (!inverse || fixed_axes || inverse->size() + std::ranges::count_if(own, is_reduced) != own.size() ||
      std::ranges::any_of(slice(producer.loops, 0, common), is_reduced)) {
    refuse(fmt::format("the subscripts of {} do not tell which iteration of {} wrote an element",
                       to_string(target_of(statement)), id),
           "Use `compute_at` before its loops are split");
  }
  if (scope_depth(array, producer.loops) != common) {
    refuse(fmt::format("{} carries values from one iteration of {} to the next", array,
                       producer.loops[common - 1]->name),
           fmt::format("Try `fission {}.{}` first", id, producer.loops.front()->name));
  }
  const std::vector<Site> readers = readers_of(program, array);
  require_stable_inputs(program, producer, readers, common);

  const Place target = place_of(program, path);
  const Box box = footprint(program, accesses_to(array, readers), path.depth + 1);
  Node nest = boxed_nest(program, producer, common, box, target.inner());
  const std::string first_reader = readers.front().statement->id;
  Temporary temporary = program.temporaries.at(array);
  temporary.shape = box.extent;

  erase_statements(program.body, [&](const Statement& old) { return old.id == id; });
  place_of(program, {first_reader, path.depth + 1}).insert_before(std::move(nest));
  Loop& owner = place_of(program, {first_reader, path.depth}).loop();
  change_accesses(owner.body, array,
                  [&](const Expr& cell) { return load(array, cell->type, box.offsets(cell)); });
  disown(program, array);
  add_temporary(program, array, std::move(temporary), &owner);
}

}  // namespace

void steps::compute_at(Program& program, StepArguments& arguments) {
  std::vector<std::string> producers;
  do {
    producers.push_back(arguments.statement());
  } while (!arguments.at_last());
  const std::string array = site_of(program, producers.front()).statement->array;
  const Path path = arguments.loop([&](const Site& site) { return reads(site, array); });
  for (const std::string& id : producers) move_producer(program, id, path);
}

}  // namespace tw
