// Expressions that only a call's sizes decide.
#pragma once

#include "ir/signature.h"

namespace tw {

/// Whether the host can evaluate it before any loop starts.
bool is_about_sizes(const Expr& condition, const Signature& signature);

}  // namespace tw
