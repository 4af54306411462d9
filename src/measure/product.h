// The library product that a kernel is measured against.
#pragma once

#include "ir/program.h"

namespace tw {

/// A batch of row-major matrices. Strides count elements.
struct MatrixLayout {
  bool is_transposed = false;
  int64_t row_stride = 0;  // as stored: BLAS's leading dimension
  int64_t batch_stride = 0;
};

/// For each of `batch`: C (m by n) = A (m by k) * B (k by n).
struct Product {
  Type type = Type::F32;  // or f64
  int64_t m = 1, n = 1, k = 1, batch = 1;
  MatrixLayout a, b, c;
  /// If this is all that the kernel computes: the positions of A, B and C among its arrays. Otherwise the
  /// matrices are dense, and only their sizes and transposes are the kernel's.
  std::vector<size_t> arrays;

  [[nodiscard]] double operations() const;
};

/// "sgemm NT 1000x1208x904", "8 x dgemm NN 64x64x64".
std::string to_string(const Product& product);

/// Empty unless the program, whose sizes are fixed, has exactly one sum of floating-point products over a
/// box.
std::optional<Product> find_library_product(const Program& program);

}  // namespace tw
