// reuse t in y as e:   for k: t = sum(k, exp(x[k]))          for k: e[k] = exp(x[k]);  t = sum(k, e[k])
//                      for c: y[c] = exp(x[c]) / t     to    for c: y[c] = e[c] / t
//
// The largest part that two passes over one range have in common is kept by the first for the second. Right
// if the first always evaluates it, and nothing changes its inputs from the start of that pass to the end of
// the other.
#include "analysis/common_part.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

void require_same_inputs(const Expr& part, const Place& first, const Place& later) {
  for (size_t index = first.index; index <= later.index; ++index) {
    for (const Site& site : sites_in((*first.siblings)[index])) {
      const auto is_written = [&](const Expr& cell) { return cell->name == site.statement->array; };
      if (std::ranges::none_of(loads_in(part), is_written)) continue;
      refuse(fmt::format("{} writes {}, so {} may change between the two passes", site.statement->id,
                         site.statement->array, to_string(part)),
             "Leave this step out");
    }
  }
}

void replace(Statement& statement, const Expr& part, const Expr& element) {
  statement.value = rewrite(statement.value, [&](const Expr& node) { return node == part ? element : node; });
}

}  // namespace

void steps::reuse(Program& program, StepArguments& arguments) {
  const std::string first_id = arguments.statement();
  arguments.expect("in");
  const std::string later_id = arguments.statement();
  const std::string name = arguments.new_buffer(first_id + "_kept").name;
  const Site first = site_of(program, first_id);
  const Site later = site_of(program, later_id);
  if (!are_passes_over_one_range(first, later) ||
      place_of(program, {first_id, first.loops.size() - 1}).index >
          place_of(program, {later_id, later.loops.size() - 1}).index) {
    refuse(
        fmt::format("{} and {} are not in two loops that follow one another in one body, with equal bounds",
                    first_id, later_id),
        "Name the earlier statement first, before its loop is split");
  }
  const Expr part = common_part(first, later);
  if (!part) {
    refuse(fmt::format("{} uses nothing that {} works out in every iteration", later_id, first_id),
           "Leave this step out");
  }
  const size_t depth = first.loops.size() - 1;
  const Place pass = place_of(program, {first_id, depth});
  require_same_inputs(part, pass, place_of(program, {later_id, depth}));

  const LoopIndexed indexed = index_by_loops(first, {first.loops.back()});
  const Expr element = load(name, part->type, indexed.subscripts);
  const Substitution renamed{{first.loops.back()->name, var(later.loops.back()->name)}};
  const Statement definition{.id = name,
                             .array = name,
                             .subscripts = indexed.subscripts,
                             .value = part,
                             .origin = first.statement->origin};
  replace(statement_of(program, later_id), simplify(substitute(part, renamed)),
          simplify(substitute(element, renamed)));
  replace(statement_of(program, first_id), part, element);
  add_temporary(program, name, {.type = part->type, .shape = indexed.shape}, pass.parent);
  place_of(program, {first_id, depth + 1}).insert_before(definition);
}

}  // namespace tw
