// collect u over k as t:   for k: u: c[i] += f(k)   becomes   for k: t: t = sum(k, f(k));  u: c[i] += t
//
// An update becomes a reduction, which other steps can tile, stage and factor. Only the order of terms
// changes, provided that the element is the same throughout the loops and nothing else uses its array there.
// An assignment to the element just before the loops is merged with the update that is left.
#include "analysis/footprint.h"
#include "analysis/readable.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

void require_one_element(const Site& site, const Place& place) {
  const Statement& update = *site.statement;
  const Expr cell = target_of(update);
  const std::string& name = place.loop().name;
  if (mentions(cell, slice(site.loops, place.outer.size())) ||
      scope_depth(update.array, site.loops) > place.outer.size()) {
    refuse(fmt::format("{} is not one element throughout loop {}", to_string(cell), name),
           "Use `reorder` to put the loops that select it outside");
  }
  for (const Site& other : sites_in(place.node(), place.outer)) {
    const auto is_written_here = [&](const Expr& load) { return load->name == other.statement->array; };
    if (reads(other, update.array) ||
        (other.statement != &update && std::ranges::any_of(loads_in(cell), is_written_here))) {
      refuse(fmt::format("{} needs or changes {} inside loop {}", other.statement->id, to_string(cell), name),
             "Collect over a loop further in");
    }
  }
}

// The statement just before the loop, if it assigns the element whenever `finish` runs.
const Statement* assignment_before(const Place& place, const Statement& finish) {
  const Statement* before = place.index > 0 ? (*place.siblings)[place.index - 1].statement() : nullptr;
  if (before == nullptr || before->reducer != Reducer::None || target_of(*before) != target_of(finish) ||
      before->conditions != finish.conditions || loads_in(target_of(finish)).size() > 1) {
    return nullptr;
  }
  // Its value is now worked out after the loop.
  const auto feeds_it = [&](const Site& site) {
    return site.statement->id != finish.id && reads({{}, before}, site.statement->array);
  };
  return std::ranges::any_of(sites_in(place.node()), feeds_it) ? nullptr : before;
}

}  // namespace

void steps::collect(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  arguments.expect("over");
  const Site site = site_of(program, id);
  const Path path = arguments.loop([&](const Site& other) { return other.statement == site.statement; });
  const std::string name = arguments.new_buffer(id + "_sum").name;
  const Place place = place_of(program, path);
  Statement& reduction = statement_of(program, id);
  if (reduction.reducer == Reducer::None || reduction.is_reduction() || !site.is_inside(place.loop())) {
    refuse(fmt::format("{} is no update inside loop {}", id, place.loop().name),
           "Name a statement such as `y[i] += x[i,k]`, and a loop around it");
  }
  require_one_element(site, place);

  const Nest loops = slice(site.loops, path.depth);
  const auto selects_terms = std::ranges::find_if(reduction.conditions, [&](const Expr& condition) {
    return mentions(condition, loops) || !loads_in(condition).empty();
  });
  reduction.term_conditions.assign(selects_terms, reduction.conditions.end());
  reduction.conditions.erase(selects_terms, reduction.conditions.end());

  Statement finish = reduction;
  finish.term_conditions.clear();
  finish.value = load(name, reduction.value->type, {});
  if (reduction.reducer == Reducer::Sum && reduction.value->op == Op::Neg) {
    reduction.value = Expr(reduction.value[0]);
    finish.value = unary(Op::Neg, finish.value);
  }
  const Statement* start = assignment_before(place, finish);
  if (start != nullptr) {
    const bool is_identity = start->value == identity_of(finish.reducer, finish.value->type);
    if (!is_identity) finish.value = combine(finish.reducer, start->value, finish.value);
    finish.reducer = Reducer::None;
  } else {
    // With no terms, the kernel did not touch the element, and it may not exist.
    const auto exists = conditions_to_read(
        program, target_of(finish), {site, path.depth, concat(bounds_of(place.outer), finish.conditions)});
    if (!exists) {
      refuse(fmt::format("{} may have no value where loop {} has no terms", to_string(target_of(finish)),
                         place.loop().name),
             "Assign it just before that loop");
    }
    append(finish.conditions, *exists);
  }

  reduction.id = reduction.array = name;
  reduction.subscripts.clear();
  reduction.reduced = names_of(loops);
  add_temporary(program, name, {.type = finish.value->type}, place.parent);
  const std::string merged = start != nullptr ? start->id : "";
  place.insert_after(std::move(finish));
  erase_statements(program.body, [&](const Statement& statement) { return statement.id == merged; });
}

}  // namespace tw
