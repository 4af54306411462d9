// Tensor cores compute whole tiles, so `pad_tails` has to remove every condition of a tensorized statement.
// This pass clears its way, and drops those that the loops' bounds imply.
//
// A condition on data only says which sums are wanted, and computing the others harms nothing. And an operand
// that is computed in registers gets explicit zeros beyond the last term, since its function need not take 0
// to 0.
#include "analysis/conflicts.h"
#include "analysis/footprint.h"
#include "lower/tensor_kernels.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

void pad_operand(Statement& fill, const Statement& product) {
  std::vector<Expr> edges;
  std::erase_if(fill.conditions, [&](const Expr& condition) {
    if (contains(product.term_conditions, condition)) edges.push_back(condition);
    return contains(edges, condition);
  });
  if (!edges.empty()) fill.value = select(conjunction(edges), fill.value, constant(0, fill.value->type));
}

}  // namespace

void pad_products(Context& context) {
  Program& program = context.program;
  for (const Site& site : sites_in(program.body)) {
    if (!site.statement->tensorized) continue;
    Statement& product = statement_of(program, site.statement->id);
    for (std::vector<Expr>* guards : {&product.conditions, &product.term_conditions})
      *guards = not_implied(program, *guards, bounds_of(site.loops));
    const auto is_local = [&](const Expr& cell) { return scope_depth(cell->name, site.loops) > 0; };
    if (product.is_reduction() && is_local(target_of(product)) &&
        std::ranges::all_of(loads_in(product.value), is_local))
      std::erase_if(product.conditions, [](const Expr& condition) {
        return !loads_in(condition).empty() || !slack_of(condition);
      });
    for_each_statement(program.body, [&](Statement& fill) {
      if (fill.is_copy && reads(site, fill.array) && program.temporaries.contains(fill.array) &&
          program.temporaries.at(fill.array).memory == Memory::Register) {
        pad_operand(fill, product);
      }
    });
  }
}

}  // namespace tw::lowering
