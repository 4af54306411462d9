// Whether a program needs a softmax's maximum itself, or would do with any number in its place.
//
// With top - t for top, each sum of exp(score - top) grows by the factor exp(t). That cancels in u / total
// and in top + log(total).
#pragma once

#include "ir/tree.h"

namespace tw {

struct ShiftedArrays {
  std::string maximum;
  std::vector<std::string> sums;
  bool has_unit_rate = true;  // the exponent is score - top, with no factor
  Expr has_keys;              // where this fails, the sums are 0 whatever the shift is
};

/// Whether t cancels in all that the statement computes.
bool ignores_shift(const Statement& statement, const ShiftedArrays& arrays);

}  // namespace tw
