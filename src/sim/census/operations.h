#pragma once

#include "sim/census/census.h"

namespace tw::census {

/// What the root of `expr` does to data. Nothing if it only names or moves a value, or is about indices.
std::optional<Action> action_of(const Expr& expr);

}  // namespace tw::census
