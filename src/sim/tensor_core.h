// The arithmetic of an H100's tensor cores.
//
// One instruction adds the products of 32 bytes of depth to a sum, all in one step. The products are exact,
// and their exponents are the sums of their factors'. They and the old sum are aligned to the largest
// exponent among them, cut towards zero 25 bits below it, and added exactly. The total is cut towards zero to
// an f32. So errors do not cancel as those of rounding do: a long sum drifts towards zero.
//
// f64 is the exception: each product in turn is added by a fused multiply-add, which rounds to nearest.
#pragma once

#include <cstddef>
#include <vector>

#include "ir/type.h"

namespace tw::sim {

constexpr int kDepthBytes = 32;

/// Adds `a` times the transpose of `b` to the row-major `sums`. Both operands have rows of kDepthBytes.
/// The sums are f32, or f64 for f64.
void multiply_add(Type type, const std::vector<std::byte>& a, const std::vector<std::byte>& b,
                  std::vector<std::byte>& sums);

}  // namespace tw::sim
