// What scalar operations mean, and how elements lie in memory. The interpreter and the simulator share this.
//
// Each operation is done in the type of its node: f32 rounds as f32, and fixed-width integers wrap. Every
// input has a result. Where C leaves it undefined:
//
//   a shift by a negative count, or by the width or more   shifts every bit out, as in NumPy
//   a float too large for an integer type                  saturates at 64 bits, then wraps; NaN gives 0
//   the most negative integer, negated or divided by -1    wraps to itself
#pragma once

#include <bit>

#include "ir/signature.h"

namespace tw {

/// A scalar whose Type is known from elsewhere. An integer is extended to 64 bits by its own signedness, and
/// Bool is 0 or 1. A float of any width is the double that equals it. All-zero bits are 0 in every type.
struct Value {
  int64_t integer = 0;

  static Value from_real(double number) { return {std::bit_cast<int64_t>(number)}; }
  [[nodiscard]] double real() const { return std::bit_cast<double>(integer); }
};

/// As Op::Cast. A float result is the nearest one, ties to even, with no intermediate rounding.
Value convert(Value value, Type from, Type to);
double to_double(Value value, Type type);
Value from_double(double number, Type type);
Value value_of(const ScalarValue& scalar, Type type);
/// Of an Integer or Real node.
Value value_of(const Expr& literal);

/// `index` counts elements. The memory need not be aligned.
Value load_element(Type type, const void* array, int64_t index = 0);
void store_element(Type type, void* array, int64_t index, Value value);

/// Ignores the operands that it has no use for.
using Operation = Value (*)(Value, Value, Value);

/// What a Cast, Call, Select or operator does to one lane of its operands, once all are evaluated.
Operation operation_of(const Expr& expr);

}  // namespace tw
