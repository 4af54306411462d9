// Recognises the tile that a matrix instruction can take: a statement's three innermost loops, in any order.
//
//   for i1 in 0..128, j1 in 0..256, k1 in 0..64:  t[i1,j1] += f32(x[i1,k1]) * f32(y[k1,j1])
#pragma once

#include "ir/tree.h"

namespace tw {

struct MatrixProduct {
  /// The column loop is the one along the result's last axis.
  const Loop* row = nullptr;
  const Loop* column = nullptr;
  const Loop* depth = nullptr;
  Expr a;  // the Load that goes with the rows
  Expr b;

  static constexpr size_t kLoops = 3;
};

/// The Load that a factor is, perhaps widened from f16 or bf16. Empty if it is something else.
Expr operand_load(const Expr& factor);

/// Whether f16 or bf16 holds every value that an f32 expression can have.
bool is_exact_in(const Expr& value, Type type);

/// The product, or why the statement is none, as a clause.
std::variant<MatrixProduct, std::string> as_matrix_product(const Site& site);

}  // namespace tw
