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
  Type type = Type::F32;  // of A and B. Sums of 16-bit products are kept in f32.
  int64_t m = 1, n = 1, k = 1, batch = 1;
  MatrixLayout a, b, c;
  /// If this is all that the kernel computes: the positions of A, B and C among its arrays. Otherwise the
  /// matrices are dense, and only their sizes and transposes are the kernel's.
  std::vector<size_t> arrays;
  bool has_16_bit_result = false;  // of A's type; otherwise C is f32 or f64
  bool uses_tf32 = false;

  [[nodiscard]] Type result_type() const;
  [[nodiscard]] bool uses_tensor_cores() const { return uses_tf32 || is_half(type); }
  [[nodiscard]] double operations() const;
};

/// "sgemm NT 1000x1208x904", "8 x dgemm NN 64x64x64", "bf16 to f32 gemm NN 64x64x64".
std::string to_string(const Product& product);

/// As a result line names it: "f32", "tf32", "bf16+f32".
std::string precision_of(const Product& product);

/// The nearest that a library without 16-bit types has: a plain f32 product of the same size.
Product without_16_bit_types(Product product);

/// Empty unless the program, whose sizes are fixed, has exactly one sum of floating-point products over a
/// box.
std::optional<Product> find_library_product(const Program& program);

}  // namespace tw
