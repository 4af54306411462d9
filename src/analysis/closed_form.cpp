#include "analysis/closed_form.h"

#include <utility>

#include "analysis/footprint.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// A chain of temporaries that are each used twice doubles with every link.
constexpr int kMostExpansions = 2000;

Expr renamed(const Expr& form, size_t level) {
  std::optional<Reduction> reduction = as_reduction(form);
  if (!reduction) return map_operands(form, [&](const Expr& operand) { return renamed(operand, level); });
  Substitution names;
  for (const Reduction::Range& range : reduction->ranges)
    names[range.variable->name] = var("''" + std::to_string(level++));
  reduction->statement.clear();
  return map_operands(reduction->expr(),
                      [&](const Expr& operand) { return renamed(substitute(operand, names), level); });
}

}  // namespace

// A Load that has a reducer as its `integer`.
Expr Reduction::expr() const {
  ExprNode node{.op = Op::Load,
                .type = term->type,
                .integer = static_cast<int64_t>(reducer),
                .name = statement,
                .operands = {term, condition}};
  for (const Range& range : ranges) append(node.operands, {range.variable, range.begin, range.end});
  return Expr(std::move(node));
}

std::optional<Reduction> as_reduction(const Expr& form) {
  if (form->op != Op::Load || form->integer == 0) return std::nullopt;
  Reduction reduction{form->name, static_cast<Reducer>(form->integer), form[0], form[1]};
  for (size_t at = 2; at < form->operands.size(); at += 3)
    reduction.ranges.push_back({form[at], form[at + 1], form[at + 2]});
  return reduction;
}

bool has_reduction(const Expr& form) {
  return std::ranges::any_of(loads_in(form), [](const Expr& cell) { return as_reduction(cell).has_value(); });
}

std::string without_quote(const std::string& name) {
  return name.substr(0, name.find('\''));
}

Expr anonymous(const Expr& form) {
  return simplify(renamed(form, 0));
}

ClosedForms::ClosedForms(const Program& program, const Site& next, size_t depth)
    : program_(program), depth_(depth) {
  const Body& body = depth == 0 ? program.body : next.loops[depth - 1]->body;
  for (size_t child = 0; child < body.size(); ++child) {
    for (Site& site : sites_in(body[child], slice(next.loops, 0, depth))) {
      child_of_[site.statement] = child;
      sites_.push_back(std::move(site));
    }
  }
  place_ = child_of_.at(next.statement);
}

std::vector<Site> ClosedForms::later_sites() const {
  std::vector<Site> later = sites_;
  std::erase_if(later, [&](const Site& site) { return child_of_.at(site.statement) < place_; });
  return later;
}

std::optional<std::string> ClosedForms::take_unready() {
  return std::exchange(unready_, std::nullopt);
}

Reduction ClosedForms::of_reduction(const Site& site) {
  return expand_reduction(site, {}, true);
}

Reduction ClosedForms::expand_reduction(const Site& site, Substitution loops, bool is_key) {
  const Statement& statement = *site.statement;
  Reduction reduction{.statement = statement.id, .reducer = statement.reducer};
  for (const Loop* loop : site.loops) {
    if (!contains(statement.reduced, loop->name)) continue;
    const Expr variable = var(loop->name + "'" + std::to_string(++expansions_));
    if (is_key) keys_.insert(variable->name);
    reduction.ranges.push_back({variable, expand(site, loop->begin, loops), expand(site, loop->end, loops)});
    loops[loop->name] = variable;
  }
  reduction.condition = expand(site, conjunction(statement.term_conditions), loops);
  reduction.term = expand(site, statement.value, loops);
  return reduction;
}

// `loops` gives the values of the loops around `site`, where they are not their own variables.
Expr ClosedForms::expand(const Site& site, const Expr& expr, const Substitution& loops) {
  if (expr->op == Op::Var) return substitute(expr, loops);
  const Expr expanded = map_operands(expr, [&](const Expr& operand) { return expand(site, operand, loops); });
  if (expr->op == Op::Load) return expand_load(site, expanded, loops);
  return expr->type == Type::Index || expr->type == Type::Bool ? simplify(expanded) : expanded;
}

Expr ClosedForms::expand_load(const Site& site, const Expr& cell, const Substitution& loops) {
  std::vector<Site> writers = sites_;
  std::erase_if(writers, [&](const Site& other) { return other.statement->array != cell->name; });
  const bool is_ready = std::ranges::all_of(writers, [&](const Site& writer) {
    return child_of_.at(writer.statement) < std::min(place_, child_of_.at(site.statement));
  });
  // An integer may be a bound, of which the solver should see the formula.
  const bool is_worth_it =
      std::ranges::any_of(variables_in(cell),
                          [&](const std::string& name) { return keys_.contains(name); }) ||
      (is_integer(cell->type) && cell->operands.empty());
  if (writers.size() == 1 && (!is_ready || is_worth_it) && ++expansions_ < kMostExpansions) {
    const Site& writer = writers.front();
    if (const auto iteration = writing_iteration(writer, site, cell, loops)) {
      const Statement& definition = *writer.statement;
      return definition.is_reduction()
                 ? expand_reduction(writer, *iteration, definition.reducer == Reducer::Max).expr()
                 : expand(writer, definition.value, *iteration);
    }
  }
  if (!is_ready) unready_ = cell->name;
  return cell;
}

// The one iteration of `writer` that gave `cell` its value, if it is sure to be in this pass through the
// body.
std::optional<Substitution> ClosedForms::writing_iteration(const Site& writer, const Site& reader,
                                                           const Expr& cell, Substitution loops) const {
  const Statement& definition = *writer.statement;
  const auto position = [&](const Site& site) {
    return std::ranges::find(sites_, site.statement, &Site::statement);
  };
  const auto is_reduced = [&](const Loop* loop) { return contains(definition.reduced, loop->name); };
  const size_t scope = scope_depth(cell->name, writer.loops);
  const size_t fixed = std::max(scope, depth_);
  if (position(writer) >= position(reader) || reads(writer, cell->name) ||
      (definition.reducer != Reducer::None && !definition.is_reduction()) ||
      std::ranges::any_of(slice(writer.loops, 0, fixed), is_reduced)) {
    return std::nullopt;
  }
  Nest own = slice(writer.loops, fixed);
  std::erase_if(own, is_reduced);
  // An array that outlives the body may hold older values, where this pass leaves them.
  if (scope < depth_ || program_.argument(cell->name) != nullptr) {
    if (!own.empty() || !definition.conditions.empty()) return std::nullopt;
  }
  std::erase_if(loops,
                [&](const auto& entry) { return writer.depth_of(entry.first).value_or(fixed) >= fixed; });
  std::vector<Expr> subscripts;
  for (const Expr& subscript : definition.subscripts) subscripts.push_back(substitute(subscript, loops));
  const auto solved = solve_subscripts(subscripts, cell->operands, own);
  if (!solved || solved->size() != own.size()) return std::nullopt;
  loops.insert(solved->begin(), solved->end());
  if (simplify(substitute(target_of(definition), loops)) != simplify(cell)) return std::nullopt;
  return loops;
}

}  // namespace tw
