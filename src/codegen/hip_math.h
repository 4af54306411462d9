// The math library, for HIP that is built without ROCm's.
//
// AMD's GPUs have instructions for little more than the square root, and for exp and log in f32. The rest is
// written here from series, whose coefficients the compiler works out. It is in f64, which those GPUs run at
// full rate, and f32 results are rounded from that.
#pragma once

#include "codegen/code.h"

namespace tw::codegen {

/// Definitions of the C library's functions that `code` calls, and of what those need, in order.
Lines math_stand_ins(const Lines& code);

}  // namespace tw::codegen
