// The range of one loop, from the constraints on its iname.
//
//   0 <= j,  i - 1 <= j,  2*j < n        gives        maximum(i - 1, 0) .. (n + 1) // 2
#pragma once

#include "frontend/lexer.h"
#include "ir/expr.h"

namespace tw::frontend {

/// The begin and the end. The range may hold values that break a constraint such as `j mod 2 = 0`. Bounds
/// that `facts` make needless are left out. Refuses an iname that lacks a lower or an upper bound.
std::pair<Expr, Expr> find_loop_bounds(const Word& iname, const std::vector<Expr>& constraints,
                                       const std::vector<Expr>& facts);

}  // namespace tw::frontend
