// extract c over i k as p:   c[i,j] = sum(k, x[i,k] * b[k,j] * s[i])
//            becomes         p[i,k] = x[i,k] * s[i];   c[i,j] = sum(k, p[i,k] * b[k,j])
//
// The inverse of inline. With `stage p` and `inline p` after it, a prologue is computed once as its operand
// is packed, instead of once for every term. The factors of a sum's term may be regrouped.
#include "analysis/footprint.h"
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
  const bool lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
  for (size_t i = 0; i < (lazy ? 1 : expr->operands.size()); ++i) {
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

}  // namespace

void steps::extract(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  arguments.expect("over");
  const Site site = site_of(program, id);
  std::vector<std::string> names;
  while (!arguments.empty() && !arguments.at("as")) names.push_back(arguments.word("a loop"));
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
  for (const Site& other : sites_in(program.body)) {
    const std::vector<Expr> inputs = loads_in(conjunction(concat(bounds_of(kept), {equal(part, part)})));
    const bool feeds =
        std::ranges::any_of(inputs, [&](const Expr& cell) { return cell->name == other.statement->array; });
    if (feeds && shared_depth(other.loops, site.loops) > 0) {
      refuse(fmt::format("{} is written by {} in the same nest, so it is not ready beforehand",
                         other.statement->array, other.statement->id),
             fmt::format("Try `fission {}.{}` first", id, site.loops.front()->name));
    }
  }

  const LoopIndexed indexed = index_by_loops(site, arrange(kept, names));
  Statement definition{.id = name,
                       .array = name,
                       .subscripts = indexed.subscripts,
                       .value = part,
                       .origin = site.statement->origin};
  std::ranges::copy_if(concat(site.statement->conditions, site.statement->term_conditions),
                       std::back_inserter(definition.conditions), [&](const Expr& condition) {
                         return is_free(condition) && loads_in(condition).empty();
                       });
  // Other loops may be empty, or other conditions false, where the part would read out of bounds.
  for (const Expr& cell : loads_in(part)) {
    const std::vector<Expr> missing =
        missing_bounds(program, cell, concat(bounds_of(kept), definition.conditions));
    const bool affine =
        std::ranges::all_of(missing, [](const Expr& bound) { return loads_in(bound).empty(); });
    if (!affine || not_implied(program, missing, domain_of(site)).empty())
      append(definition.conditions, missing);
  }
  Node nest = wrap(in_memory_order(kept, load(name, part->type, indexed.subscripts)), std::move(definition));
  statement_of(program, id).value = rewrite(value, [&](const Expr& node) {
    return node == part ? load(name, part->type, indexed.subscripts) : node;
  });
  add_temporary(program, name, {.type = part->type, .shape = indexed.shape}, nullptr);
  place_of(program, {id, 0}).insert_before(std::move(nest));
}

}  // namespace tw
