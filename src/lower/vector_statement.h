// One store, with its guard, made for all lanes at once. Each function gives nothing if it cannot do better
// than a loop over the lanes. Expressions name their lane by the variable kLane.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

struct LaneStatement {
  Store store;
  std::vector<Expr> conditions;
  int lanes = 1;
  /// The loads that every lane may make, whatever its conditionals choose.
  std::vector<Expr> certain_loads;
};

/// Vector arithmetic, with masks at the edge.
std::optional<Block> vectorize_for_cpu(const Context& context, const LaneStatement& statement);

/// Wide loads and stores around scalar arithmetic. New names are added to `names`.
std::optional<Block> vectorize_for_gpu(Context& context, const LaneStatement& statement,
                                       std::set<std::string>& names);

inline Expr at_lane(const Expr& expr, int number) {
  return simplify(substitute(expr, {{kLane, integer(number)}}));
}

}  // namespace tw::lowering
