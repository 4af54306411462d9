// Questions about integers, answered by isl.
//
// Conditions are Bool expressions over Index variables. Affine arithmetic, division and remainder by a
// constant, minimum, maximum, selection and the logical operators are understood exactly. Any other
// subexpression (a load, a product of variables, a comparison of floats) stands for an unknown value, the
// same wherever it recurs. So "no example" is a proof, while an example may rest on such unknowns.
#pragma once

#include "ir/expr.h"

namespace tw {

/// A value for each Index variable that the conditions mention.
using Example = std::map<std::string, int64_t>;

/// Throws an Error if isl passes its work limit, as do the functions below.
bool is_satisfiable(const std::vector<Expr>& conditions);

/// Prefers small, non-negative values, since people read them. Slower than `is_satisfiable`.
std::optional<Example> find_example(const std::vector<Expr>& conditions);

bool implies(const std::vector<Expr>& facts, const Expr& claim);

}  // namespace tw
