// Small questions about subscripts and other index expressions, answered without the solver.
#pragma once

#include <set>

#include "ir/expr.h"

namespace tw {

bool mentions_any(const Expr& expr, const std::set<std::string>& variables);

size_t count_nodes(const Expr& expr);

/// Whether simplifying shows it, whatever the variables are.
bool is_multiple(const Expr& index, int64_t factor);

/// Those of `axes` at whose places `shape` is not 1.
std::vector<Expr> without_unit_axes(const std::vector<Expr>& axes, const std::vector<Expr>& shape);

}  // namespace tw
