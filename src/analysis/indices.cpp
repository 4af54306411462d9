#include "analysis/indices.h"

#include <algorithm>

#include "ir/simplify.h"

namespace tw {

bool mentions_any(const Expr& expr, const std::set<std::string>& variables) {
  if (expr->op == Op::Var) return variables.contains(expr->name);
  return std::ranges::any_of(expr->operands, [&](const Expr& part) { return mentions_any(part, variables); });
}

size_t count_nodes(const Expr& expr) {
  size_t nodes = 0;
  visit(expr, [&](const Expr&) { ++nodes; });
  return nodes;
}

bool is_multiple(const Expr& index, int64_t factor) {
  return is_integer(simplify(floor_mod(index, factor)), 0);
}

std::vector<Expr> without_unit_axes(const std::vector<Expr>& axes, const std::vector<Expr>& shape) {
  std::vector<Expr> kept;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!is_integer(shape[axis], 1)) kept.push_back(axes[axis]);
  }
  return kept;
}

}  // namespace tw
