// Makes the arithmetic between tensor cores and an exponential cheap, since there it sets a kernel's speed.
//
//   x / sqrt(D) / 50 + f32(j - i)    becomes    x * (1 / sqrt(D) / 50) + f32(i32(j - i))
//
// Each quotient would have a branch in it. Folding a scale like this rounds no worse than the sum that it
// scales, whose order is free, and an exponential has no steps at which a last bit could matter.
#include <algorithm>

#include "ir/sizes.h"
#include "lower/passes.h"
#include "steps/edit.h"

namespace tw::lowering {
namespace {

bool is_scale(const Expr& expr, const Signature& signature) {
  const auto is_size_or_number = [&](const Expr& node) {
    return node->op == Op::Real || is_about_sizes(node, signature);
  };
  if (expr->operands.empty()) return is_size_or_number(expr);
  return expr->op != Op::Load &&
         std::ranges::all_of(expr->operands, [&](const Expr& it) { return is_scale(it, signature); });
}

Expr cheapened(const Expr& node, const Signature& signature, const Ranges& ranges) {
  if (node->type != Type::F32) return node;
  if (node->op == Op::Cast && node[0]->type == Type::Index && !is_scale(node, signature)) {
    const Interval range = interval_of(node[0], ranges);
    return range.low >= -kLargestSize && range.high <= kLargestSize
               ? cast(Type::F32, cast(Type::I32, node[0]))
               : node;
  }
  if (node->op != Op::Div || !is_scale(node[1], signature) || is_scale(node[0], signature)) return node;
  const bool is_scaled = node[0]->op == Op::Mul && is_scale(node[0][1], signature);
  return (is_scaled ? node[0][0] : node[0]) *
         binary(Op::Div, is_scaled ? node[0][1] : real(1, Type::F32), node[1]);
}

}  // namespace

void cheapen_scores(Context& context) {
  const std::vector<Site> sites = sites_in(context.program.body);
  std::set<std::string> sums;
  std::set<std::string> exponents;
  for (const Site& site : sites) {
    const Expr& value = site.statement->value;
    const auto is_sum = [&](const Expr& factor) {
      return factor->op == Op::Load && sums.contains(factor->name);
    };
    // The products of parts are scaled back before anything uses them.
    if (site.statement->tensorized || std::ranges::any_of(factors_of(value), is_sum))
      sums.insert(site.statement->array);
    visit(site.statement->value, [&](const Expr& node) {
      if (node->op != Op::Call || node->function != Function::Exp2Flushed) return;
      for (const Expr& cell : loads_in(node)) exponents.insert(cell->name);
    });
  }
  for (const Site& site : sites) {
    const auto is_read = [&](const std::string& sum) { return reads(site, sum); };
    if (!exponents.contains(site.statement->array) || std::ranges::none_of(sums, is_read)) continue;
    Statement& score = statement_of(context.program, site.statement->id);
    const Ranges ranges = ranges_of(site.loops);
    score.value = rewrite(
        score.value, [&](const Expr& node) { return cheapened(node, context.program.signature, ranges); });
  }
}

}  // namespace tw::lowering
