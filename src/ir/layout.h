// Arguments that are not dense and row-major.
//
// The program indexes the storage, which always is, so steps and lowering need know nothing of layouts:
//
//   a: [m, n] with strides [1, lda]      is stored as [n, lda], and a[i,j] becomes a[j,i]
//   x: [n] with strides [step]           is stored as [n, step], and x[i] becomes x[i,0]
//
// The elements between the caller's are never touched, and those after the last need not exist.
#pragma once

#include "ir/program.h"

namespace tw {

struct ArrayLayout {
  enum class Kind : uint8_t { RowMajor, ColumnMajor, Order, Strides };

  Kind kind = Kind::RowMajor;
  /// For Order, the numbers of the axes, slowest first. For Strides, one for each axis, over sizes.
  std::vector<Expr> values;
};

/// Adds the sizes that the strides name, and assumes that rows do not overlap. Throws an Error unless each
/// stride is written as a multiple of the next smaller one, or if the array has another layout already.
void set_layout(Program& program, const std::string& array, const ArrayLayout& layout);

/// The shape as the caller sees it.
const std::vector<Expr>& seen_shape(const ArrayArgument& array);

/// The part of an argument's or a temporary's shape that holds elements.
std::vector<Expr> used_shape(const Program& program, const std::string& array);

}  // namespace tw
