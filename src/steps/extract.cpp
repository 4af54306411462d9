// extract c over i k as p:   c[i,j] = sum(k, x[i,k] * b[k,j] * s[i])
//            becomes         p[i,k] = x[i,k] * s[i];   c[i,j] = sum(k, p[i,k] * b[k,j])
//
// The inverse of inline. With `stage p` and `inline p` after it, a prologue is computed once as its operand
// is packed, instead of once for every term. The factors of a sum's term may be regrouped.
#include "analysis/footprint.h"
#include "analysis/projection.h"
#include "analysis/readable.h"
#include "steps/edit.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

Expr product_of(const std::vector<Expr>& factors) {
  Expr product;
  for (const Expr& factor : factors) product = product ? product * factor : factor;
  return product;
}

// Only parts that are evaluated whenever the statement runs qualify, so no new load or division appears.
Expr first_part(const Expr& expr, const std::function<bool(const Expr&)>& qualifies) {
  if (qualifies(expr)) return expr;
  if (expr->op == Op::Load) return {};
  for (size_t i = 0; i < (is_lazy(expr->op) ? 1 : expr->operands.size()); ++i) {
    if (Expr part = first_part(expr[i], qualifies)) return part;
  }
  return {};
}

// The statement's value, with the factors that need none of the `others` gathered in front.
Expr regrouped(const Statement& statement, const std::function<bool(const Expr&)>& is_free) {
  if (statement.reducer != Reducer::Sum) return statement.value;
  std::vector<Expr> factors = factors_of(statement.value);
  const auto rest = std::ranges::stable_partition(factors, is_free).begin();
  if (rest - factors.begin() < 2) return statement.value;
  return product_of(concat({product_of({factors.begin(), rest})}, std::vector<Expr>(rest, factors.end())));
}

// The other loops may be empty, or other conditions false, exactly where the part would read what is not
// there.
std::vector<Expr> conditions_of_part(const Program& program, const Site& site, const Expr& part,
                                     const Nest& kept, const Nest& others) {
  std::vector<Expr> conditions = concat(site.statement->conditions, site.statement->term_conditions);
  std::erase_if(conditions,
                [&](const Expr& test) { return mentions(test, others) || !loads_in(test).empty(); });
  if (certain_loads(part).size() == loads_in(part).size()) {
    if (const auto more = conditions_to_read(program, part, {site, 0, concat(bounds_of(kept), conditions)}))
      return concat(conditions, *more);
  }
  const std::vector<Expr> domain = domain_of(site);
  if (!std::ranges::all_of(domain, is_understood)) {
    refuse(fmt::format("{} can be evaluated only where {} runs, which depends on data", to_string(part),
                       site.statement->id),
           "Leave it in the statement");
  }
  const std::vector<std::string> hidden = names_of(others);
  return not_implied(program, project(domain, {hidden.begin(), hidden.end()}), bounds_of(kept));
}

void require_ready(const Program& program, const Site& site, const Expr& needed) {
  const std::vector<Expr> inputs = loads_in(needed);
  for (const Site& other : sites_in(program.body)) {
    const bool feeds =
        std::ranges::any_of(inputs, [&](const Expr& cell) { return cell->name == other.statement->array; });
    if (feeds && shared_depth(other.loops, site.loops) > 0) {
      refuse(fmt::format("{} is written by {} in the same nest, so it is not ready beforehand",
                         other.statement->array, other.statement->id),
             other.statement == site.statement
                 ? "Leave it in the statement"
                 : fmt::format("Try `fission {}.{}` first", site.statement->id, site.loops.front()->name));
    }
  }
}

}  // namespace

void steps::extract(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  arguments.expect("over");
  const Site site = site_of(program, id);
  std::vector<std::string> names;
  while (!arguments.empty() && !arguments.at_new_name()) names.push_back(arguments.word("a loop"));
  const std::string name = arguments.new_buffer(id + "_part").name;

  Nest kept;
  Nest others;
  for (const Loop* loop : site.loops) (contains(names, loop->name) ? kept : others).push_back(loop);
  if (kept.size() != names.size() || kept.empty()) {
    refuse(fmt::format("`{}` is not a list of loops around {}", join(names, " "), id),
           "Choose from " + listing(names_of(site.loops), "and"));
  }
  const auto is_free = [&](const Expr& expr) {
    return std::ranges::none_of(others, [&](const Loop* loop) { return mentions(expr, loop->name); });
  };
  const Expr value = regrouped(*site.statement, is_free);
  const Expr part = first_part(value, [&](const Expr& expr) {
    return expr->type != Type::Index && is_free(expr) && !loads_in(expr).empty() &&
           std::ranges::all_of(kept, [&](const Loop* loop) { return mentions(expr, loop->name); });
  });
  if (!part || !std::ranges::all_of(bounds_of(kept), is_free)) {
    refuse(fmt::format("no part of {} depends on exactly {}", to_string(value), listing(names, "and")),
           "List all the loops that the part and their bounds use");
  }
  require_ready(program, site, conjunction(concat(bounds_of(kept), {equal(part, part)})));
  const std::vector<Expr> conditions = conditions_of_part(program, site, part, kept, others);

  const LoopIndexed indexed = index_by_loops(site, arrange(kept, names));
  Statement definition{.id = name,
                       .array = name,
                       .subscripts = indexed.subscripts,
                       .value = part,
                       .conditions = conditions,
                       .origin = site.statement->origin};
  Node nest = wrap(in_memory_order(kept, load(name, part->type, indexed.subscripts)), std::move(definition));
  statement_of(program, id).value = rewrite(value, [&](const Expr& node) {
    return node == part ? load(name, part->type, indexed.subscripts) : node;
  });
  add_temporary(program, name, {.type = part->type, .shape = indexed.shape}, nullptr);
  place_of(program, {id, 0}).insert_before(std::move(nest));
}

}  // namespace tw
