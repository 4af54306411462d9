// The values that a mask makes constant, followed through the tiles of one iteration.
//
//   s[j] = x[j] if j < n else -inf;   p[j] = exp(s[j] - shift)         where n <= j, p[j]*v[j] is 0
//
// That rests on two liberties which the precision contract grants: what is added to -inf is not +inf or NaN,
// and a term that such a mask makes 0 is 0 whatever its other factors are.
#pragma once

#include "ir/tree.h"

namespace tw {

/// The literal that `expr` equals in those instances of `site` in which the `facts` hold. Empty if unknown.
Expr known_value(const Program& program, const Site& site, const Expr& expr, const std::vector<Expr>& facts);

/// Whether those instances leave the statement's array as it is. A reduction's initial value does not count.
bool is_idle(const Program& program, const Site& site, const std::vector<Expr>& facts);

}  // namespace tw
