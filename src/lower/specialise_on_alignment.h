// Wide accesses to arrays of symbolic size are right only for round sizes, so each stands under a branch such
// as `n % 4 == 0`. Those branches move to the host, which launches one of two kernels that have none.
#pragma once

#include "ir/signature.h"

namespace tw::lowering {

/// Whether the host can evaluate the condition before any loop starts.
bool is_about_sizes(const Expr& condition, const Signature& signature);

}  // namespace tw::lowering
