#include "analysis/updates.h"

#include <array>

#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr auto kUpdates = std::to_array<std::pair<Op, Reducer>>({{Op::Add, Reducer::Sum},
                                                                 {Op::Sub, Reducer::Sum},
                                                                 {Op::Mul, Reducer::Product},
                                                                 {Op::Max, Reducer::Max},
                                                                 {Op::Min, Reducer::Min},
                                                                 {Op::Or, Reducer::Any},
                                                                 {Op::And, Reducer::All}});

Reducer reducer_of(const Expr& expr) {
  const auto* update = std::ranges::find(kUpdates, expr->op, &std::pair<Op, Reducer>::first);
  if (update == kUpdates.end() || expr->type == Type::Index) return Reducer::None;
  return (expr->type == Type::Bool) == (update->second >= Reducer::Any) ? update->second : Reducer::None;
}

bool reads(const Expr& expr, const std::string& array) {
  return std::ranges::any_of(loads_in(expr), [&](const Expr& cell) { return cell->name == array; });
}

/// The other operands of a chain of one reducer's operators that has `element` in it, from the innermost on.
std::optional<std::vector<Expr>> terms_beside(const Expr& element, const Expr& chain, Reducer reducer) {
  if (chain == element) return std::vector<Expr>{};
  if (reducer_of(chain) != reducer) return std::nullopt;
  for (size_t side = 0; side < (chain->op == Op::Sub ? 1 : 2); ++side) {
    if (auto terms = terms_beside(element, chain[side], reducer)) {
      terms->push_back(chain->op == Op::Sub ? unary(Op::Neg, chain[1]) : chain[1 - side]);
      return terms;
    }
  }
  return std::nullopt;
}

/// Whether the chain gives the same if its terms are first converted to the element's own type.
bool may_narrow(const Expr& chain, Type element, Reducer reducer) {
  if (reducer == Reducer::Max || reducer == Reducer::Min)
    return element == Type::F32 && chain->type == Type::F64;
  return is_integer(element) && is_integer(chain->type) && bytes_of(element) < bytes_of(chain->type);
}

Expr narrowed(const Expr& term, Type type) {
  if (term->type == type) return term;
  if (term->op == Op::Neg) return unary(Op::Neg, narrowed(term[0], type));
  return term->op == Op::Cast && term[0]->type == type ? term[0] : cast(type, term);
}

struct Update {
  Reducer reducer = Reducer::None;
  Expr term;
  bool rounds_differently = false;
};

std::optional<Update> as_update(const Expr& element, const Expr& value) {
  const Expr& chain = value->op == Op::Cast ? value[0] : value;
  Update update{reducer_of(chain)};
  if (update.reducer == Reducer::None ||
      (chain->type != element->type && !may_narrow(chain, element->type, update.reducer))) {
    return std::nullopt;
  }
  const auto terms = terms_beside(cast(chain->type, element), chain, update.reducer);
  if (!terms) return std::nullopt;
  for (const Expr& term : *terms)
    update.term = update.term ? combine(update.reducer, update.term, term) : term;
  update.term = narrowed(update.term, element->type);
  update.rounds_differently =
      terms->size() > 1 && is_float(element->type) && update.reducer <= Reducer::Product;
  return update;
}

void make_update(Statement& statement, bool rounds_differently) {
  if (statement.reducer != Reducer::None) return;
  const Expr element = target_of(statement);
  Expr value = statement.value;
  std::vector<Expr> conditions;
  while (value->op == Op::Select && (value[1] == element || value[2] == element)) {
    const bool if_true = value[2] == element;
    conditions.push_back(if_true ? value[0] : negation(value[0]));
    value = Expr(value[if_true ? 1 : 2]);
  }
  const std::optional<Update> update = as_update(element, value);
  const auto reads_target = [&](const Expr& expr) { return reads(expr, statement.array); };
  if (!update || update->rounds_differently != rounds_differently ||
      std::ranges::any_of(concat(concat(conditions, statement.subscripts), {update->term}), reads_target)) {
    return;
  }
  statement.reducer = update->reducer;
  statement.value = update->term;
  if (!conditions.empty()) statement.conditions = tidy_conditions(concat(statement.conditions, conditions));
}

}  // namespace

void recognise_update(Statement& statement) {
  make_update(statement, false);
}

void regroup_updates(Body& body) {
  for_each_statement(body, [](Statement& statement) { make_update(statement, true); });
}

}  // namespace tw
