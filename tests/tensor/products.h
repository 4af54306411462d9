// Contractions that the recipe puts on tensor cores, each for one route through it.
#pragma once

#include "recipes/planning.h"

namespace tw {

struct TensorCase {
  std::string name;
  std::string text;
  std::string note = "on tensor cores";  // which `plan` has to print
  Precision precision = Precision::Default;
  double tolerance = 0;  // relative; only for functions that are not exact

  [[nodiscard]] Program kernel() const {
    Program program = kernel_from(text);
    program.precision = precision;
    return program;
  }
};

inline std::ostream& operator<<(std::ostream& out, const TensorCase& test) {
  return out << test.name;
}

inline const std::string kProductDomain = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\n";
inline const std::string kHalfProduct =
    kProductDomain + "arg a, b, c: bf16\nc[i,j] = sum(k, a[i,k]*b[k,j])\n";

inline std::vector<TensorCase> tensor_cases() {
  const std::string& ijk = kProductDomain;
  const std::string pq = "domain {[h,g,i,j,k]: 0<=h<p and 0<=g<q and 0<=i<m and 0<=j<n and 0<=k<l}\n";
  const std::string in_registers = "is applied in registers";
  return {
      {"plain", kHalfProduct},
      {"transposed_b", ijk + "arg x, y, z: f16\nz[i,j] = sum(k, x[i,k]*y[j,k])"},
      {"transposed_a", ijk + "arg a, b: bf16\nc[i,j] = sum(k, a[k,i]*b[k,j])"},
      {"transposed_all", ijk + "arg a, b: f16\narg w: f32\nc[j,i] = maximum(sum(k, b[j,k]*a[k,i]) + w[i], 0)",
       "rows j, columns i"},
      {"batched", pq + "arg a, b, c: bf16\nc[h,i,g,j] = sum(k, a[h,i,g,k]*b[h,g,k,j])"},
      {"summed_axes", pq + "arg a, b: bf16\nc[i,j] = sum((h,k,g), a[i,h,g,k]*b[g,h,k,j])"},
      {"dense_in_batch", pq + "arg a, b: bf16\nc[h,g,i,j] = sum(k, a[g,i,k,h]*b[h,k,j])",
       "a is copied first"},
      {"convolution", pq + "arg x, w: f16\ny[h,i,j] = sum((g,k), x[h,i+g,k]*w[g,k,j])"},
      {"silu_residual",
       ijk + "arg a, b, bias, r, c: bf16\n<> t = sum(k, a[i,k]*b[k,j]) + bias[j]\nc[i,j] = t / (1 + "
             "exp(-t/64)) + r[i,j]",
       "on tensor cores", Precision::Default, 0x1p-7},
      {"many_inputs",
       ijk + "arg a, b, g: bf16\narg keep: bool\narg at: i32\narg table: f32[m]\n"
             "c[i,j] = sum(k, a[i,k]*b[k,j]) * s[i] * alpha + g[j,i] + table[at[j]] if keep[i,j] else i - j"},
      {"two_outputs", ijk + "arg a, b, y: bf16\nx[i,j] = sum(k, a[i,k]*b[k,j])\ny[i,j] = maximum(x[i,j], 0)"},
      {"update", ijk + "arg a, b: bf16\nc[i,j] += a[i,k]*b[k,j]"},
      {"row_prologue", ijk + "arg a, b, s: bf16\nc[i,j] = sum(k, (a[i,k]*s[k] + 1)*b[k,j])", in_registers},
      {"integer_weights", ijk + "arg x, y: bf16\narg w: i8\ny[i,j] = sum(k, x[i,k]*w[j,k]) * s[j]",
       "the prologue"},
      {"two_prologues", ijk + "arg a, b: bf16\nc[i,j] = sum(k, maximum(a[i,k], 0)*abs(b[k,j]))",
       "by a kernel of its own"},
      {"mixed_types", ijk + "arg b: f16\nc[i,j] = sum(k, a[i,k]*b[k,j])", in_registers},
      {"gathered_rows",
       ijk + "arg b: bf16\narg a: bf16[m,l]\narg at: i32\nc[i,j] = sum(k, a[at[i],k]*b[k,j])",
       "by a kernel of its own"},
      {"split", ijk + "c[i,j] = maximum(sum(k, a[i,k]*b[k,j]) + bias[j], 0)", "split_operands",
       Precision::Split},
      {"tf32", ijk + "c[i,j] = sum(k, a[i,k]*b[k,j])", "b is copied first", Precision::Tf32},
      {"f64", ijk + "arg a, b: f64\nc[i,j] = sum(k, a[i,k]*b[k,j])"},
      {"f64_transposed", ijk + "arg a, b, w: f64\nc[i,j] = maximum(sum(k, a[k,i]*b[j,k]) + w[i], 0)"},
      {"f64_prologue", ijk + "arg a, b, s: f64\nc[i,j] = sum(k, (a[i,k]*s[k] + 1)*b[k,j])", in_registers},
      {"f64_and_f32", ijk + "arg a: f64\nc[i,j] = sum(k, a[i,k]*b[k,j])", "the prologue"},
  };
}

inline const auto kCaseName = [](const testing::TestParamInfo<TensorCase>& info) { return info.param.name; };

template <typename Kind>
int64_t count_of(
    const Block& block, const std::function<bool(const Kind&)>& wanted = [](const Kind&) { return true; }) {
  int64_t count = 0;
  visit(block,
        [&](const Instruction& it) { count += it.as<Kind>() != nullptr && wanted(*it.as<Kind>()) ? 1 : 0; });
  return count;
}

/// The tiles of large products, for tests at small sizes.
inline Knobs large_tiles(int64_t cluster_rows = 1, int64_t cluster_columns = 1) {
  return {{"block_rows", 128},
          {"block_columns", 128},
          {"row_warps", 8},
          {"cluster_rows", cluster_rows},
          {"cluster_columns", cluster_columns}};
}

}  // namespace tw
