#pragma once

#include "ir/expr.h"

namespace tw {

inline const Expr i = var("i");
inline const Expr j = var("j");
inline const Expr n = var("n");

}  // namespace tw
