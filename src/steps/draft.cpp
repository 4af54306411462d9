#include "steps/draft.h"

#include "analysis/footprint.h"
#include "analysis/masks.h"
#include "analysis/readable.h"
#include "steps/definitions.h"
#include "support/algorithm.h"

namespace tw {

Loop loop_over(std::string name, Expr begin, Expr end) {
  return {.name = std::move(name), .begin = std::move(begin), .end = std::move(end)};
}

Draft::Draft(Program& program, Site next, size_t depth)
    : program_(program), next_(std::move(next)), depth_(depth), taken_(names_in(program)) {}

std::string Draft::loop_name(const std::string& wanted) {
  return *taken_.insert(fresh_name(wanted, taken_)).first;
}

std::string Draft::provisional(const std::string& wanted) {
  return provisional_.emplace_back(without_quote(wanted) + "'" + std::to_string(provisional_.size()));
}

Expr Draft::declare(Loop& owner, const std::string& wanted, Type type, const Nest& axes) {
  const LoopIndexed indexed = index_by_loops({concat(slice(next_.loops, 0, depth_), axes)}, axes);
  const std::string name = provisional(wanted);
  add_temporary(program_, name, {.type = type, .shape = indexed.shape}, &owner);
  return load(name, type, indexed.subscripts);
}

Statement& Draft::add(Loop& owner, const std::string& id, const Nest& loops, const Expr& cell,
                      const Expr& value, Reducer reducer) {
  Node* node = &owner.body.emplace_back(wrap(loops, {.id = provisional(id),
                                                     .array = cell->name,
                                                     .subscripts = cell->operands,
                                                     .value = value,
                                                     .reducer = reducer,
                                                     .origin = next_.statement->origin}));
  while (Loop* loop = node->loop()) {
    loop->marks = {};
    node = &loop->body.front();
  }
  return *node->statement();
}

Expr Draft::unfold(Loop& owner, const Nest& tile, const Expr& form, const std::vector<Expr>& conditions,
                   const std::vector<Expr>& facts) {
  std::map<Expr, Expr> results;  // of the reductions that are computed wherever `form` is
  const std::function<Expr(const Expr&, const std::vector<Expr>&)> unfold_where =
      [&](const Expr& part, const std::vector<Expr>& more) -> Expr {
    if (!has_reduction(part)) return part;
    if (const auto reduction = as_reduction(part)) {
      const Expr key = anonymous(part);
      if (results.contains(key)) return results.at(key);
      Expr result = unfold_reduction(owner, tile, *reduction, concat(conditions, more), facts);
      if (more.empty()) results[key] = result;
      return result;
    }
    ExprNode node = *part;
    for (size_t number = 0; number < node.operands.size(); ++number) {
      const Expr& first = node.operands.front();
      const bool if_false = part->op == Op::Or || number == 2;
      node.operands[number] = unfold_where(
          part[number],
          is_lazy(part->op) && number > 0 ? concat(more, {if_false ? negation(first) : first}) : more);
    }
    return Expr(std::move(node));
  };
  return unfold_where(form, {});
}

bool Draft::is_safe(const Expr& form, std::vector<Expr> facts) const {
  if (!has_reduction(form))
    return conditions_to_read(program_, form, {next_, depth_, facts}) == std::vector<Expr>{};
  if (const auto reduction = as_reduction(form)) {
    for (const auto& [variable, begin, end] : reduction->ranges) {
      if (!is_safe(less(begin, end), facts)) return false;
      append(facts, {less_equal(begin, variable), less(variable, end)});
    }
    return is_safe(reduction->condition, facts) && is_safe(reduction->term, facts);
  }
  return form->op != Op::Load &&
         std::ranges::all_of(form->operands, [&](const Expr& part) { return is_safe(part, facts); });
}

Expr Draft::unfold_reduction(Loop& owner, const Nest& tile, const Reduction& reduction,
                             std::vector<Expr> conditions, std::vector<Expr> facts) {
  const bool has_nested = has_reduction(reduction.term) || has_reduction(reduction.condition);
  append(facts, bounds_of(tile));
  if (is_safe(reduction.expr(), facts)) conditions.clear();
  std::vector<Loop> loops;
  Substitution names;
  for (const auto& [variable, begin, end] : reduction.ranges) {
    const Expr bounds = less(begin, end);
    if (has_reduction(bounds) || (!loads_in(bounds).empty() && !conditions.empty())) {
      refuse(fmt::format("the bounds of {} depend on data that only some iterations may read",
                         reduction.statement),
             "Leave this step out");
    }
    // The facts hold the bounds of all loops around it.
    std::string name = without_quote(variable->name);
    if (mentions(conjunction(facts), name)) name = loop_name(name);
    loops.push_back(loop_over(name, simplify(substitute(begin, names)), simplify(substitute(end, names))));
    names[variable->name] = var(name);
  }
  Nest reduced;
  for (const Loop& loop : loops) reduced.push_back(&loop);
  append(facts, bounds_of(reduced));
  Expr term = simplify(substitute(reduction.term, names));
  const Expr own = simplify(substitute(reduction.condition, names));

  // Terms that nothing uses do no harm, so the fewest conditions that keep the reads safe will do.
  const auto needed =
      conditions.empty() || has_nested || !loads_in(own).empty()
          ? std::nullopt
          : conditions_to_read(program_, term, {next_, depth_, concat(facts, conjuncts(own))});
  if (needed &&
      not_implied(program_, *needed, concat(facts, {as_inequalities(conjunction(concat(conditions, {own})))}))
          .empty())
    conditions = tidy_conditions({as_inequalities(conjunction(*needed))});

  const Expr result = declare(owner, reduction.statement, term->type, tile);
  Loop innermost = loops.back();
  conditions.push_back(unfold(innermost, {}, own, conditions, facts));
  term = unfold(innermost, {}, term, conditions, facts);
  Statement& statement = add(innermost, reduction.statement, {}, result, term, reduction.reducer);
  statement.reduced = names_of(reduced);
  statement.term_conditions = not_implied(program_, conditions, facts);

  Node nest = std::move(innermost);
  const Nest around = concat(tile, slice(reduced, 0, reduced.size() - 1));
  for (auto loop = around.rbegin(); loop != around.rend(); ++loop) {
    Loop outer = loop_over((*loop)->name, (*loop)->begin, (*loop)->end);
    outer.body.push_back(std::move(nest));
    nest = std::move(outer);
  }
  owner.body.push_back(std::move(nest));
  return result;
}

void Draft::insert(Loop drafted, const std::vector<Expr>& conditions) {
  for (auto condition = conditions.rbegin(); condition != conditions.rend(); ++condition)
    guard_body(drafted.body, *condition);
  const Place place = place_of(program_, {next_.statement->id, depth_});
  if (place.parent != nullptr) append(place.parent->locals, drafted.locals);
  place.siblings->insert(place.siblings->begin() + static_cast<ptrdiff_t>(place.index),
                         std::make_move_iterator(drafted.body.begin()),
                         std::make_move_iterator(drafted.body.end()));
}

void Draft::settle_names() {
  erase_unread(program_);
  std::set<std::string> names = names_in(program_);
  std::set<std::string> ids = statement_ids(program_);
  for (const std::string& name : provisional_) {
    if (program_.temporaries.contains(name)) {
      redirect_temporary(program_, name, *names.insert(fresh_name(without_quote(name), names)).first);
    } else if (ids.contains(name)) {
      statement_of(program_, name).id = *ids.insert(fresh_name(without_quote(name), ids)).first;
    }
  }
}

}  // namespace tw
