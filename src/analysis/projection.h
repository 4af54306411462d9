// Removing variables from conditions, with isl.
//
//   project({0 <= j, j < i, i < n}, {j})               is   {i < n, 0 < i}
//   project({i == 2*a}, {a})                           is   {i == 2*(i // 2)}
//   largest_values(i + j, {0 <= j, j < i, i < n}, {i, j})   is   {2*n - 3}
//
// Conditions are read as in solver.h. Each function throws an Error if isl passes its work limit.
#pragma once

#include "ir/expr.h"

namespace tw {

/// Whether the solver understands all of `expr`, so that nothing in it stands for an unknown value.
bool is_understood(const Expr& expr);

/// Conditions that hold where some values of the `hidden` variables meet the given ones. Exact if those that
/// mention a hidden variable are understood; the others come back as they are.
std::vector<Expr> project(const std::vector<Expr>& conditions, const std::set<std::string>& hidden);

/// Conditions that follow from the given ones and have no division, minimum, maximum or choice.
std::vector<Expr> convex_hull(const std::vector<Expr>& conditions);

/// The largest value of `index` over the `hidden` variables and all unknown values: one formula for each
/// region of the other variables. None if there is no largest value.
std::vector<Expr> largest_values(const Expr& index, const std::vector<Expr>& conditions,
                                 const std::set<std::string>& hidden);

}  // namespace tw
