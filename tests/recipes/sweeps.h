// Kernels for the recipes of sweeps, with sizes that reach their tiles on a GPU of one multiprocessor.
#pragma once

#include "recipes/planning.h"

namespace tw {

struct SweepCase {
  std::string name;
  std::string text;
  std::string on_gpu;  // words of the plan's note, at the first sizes
  std::string on_cpu;
  std::vector<Sizes> sizes;
  bool rounds = false;
};

inline void PrintTo(const SweepCase& tested, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << tested.name;
}

/// Like a softmax, but on small integers no order of the sums rounds, however long a row is.
inline const std::string kExactPasses =
    kIj + "<> top[i] = max(j, x[i,j])\n<> total[i] = sum(j, top[i] - x[i,j])\ny[i,j] = x[i,j] + total[i]";
inline const std::string kSoftmax =
    kIj +
    "<> top[i] = max(j, x[i,j])\n<> w[i,j] = exp(x[i,j] - top[i])\n<> total[i] = sum(j, w[i,j])\n"
    "y[i,j] = w[i,j] / total[i]";
inline const std::string kSevenPoints =
    kIjk +
    "y[i,j,k] = u[i,j+1,k+1] + u[i+2,j+1,k+1] + u[i+1,j,k+1] + u[i+1,j+2,k+1] + u[i+1,j+1,k] + "
    "u[i+1,j+1,k+2] - 6*u[i+1,j+1,k+1]";
inline const std::string kSparseRows =
    "domain {[i]: 0<=i<m}\ndomain {[k]: first<=k<last}\narg start: i32\narg column: i32[l]\narg value: [l]\n"
    "for i\n<> first = start[i]\n<> last = start[i+1]\n";
inline const std::string kImages =
    "domain {[e,f,i,j,c,r,s]: 0<=e<p and 0<=f<l and 0<=i<m and 0<=j<n and 0<=c<q and 0<=r,s<3}\n";

inline const std::vector<SweepCase> kSweeps{
    {"chain",
     "domain {[i,j,k]: 0<=i,j,k<m}\n<> s[i] = 2*a[i] + b[i]\n<> t[j] = maximum(s[j], 0)\ny[k] = t[k]*a[k]",
     "y: a map",
     "y: a map",
     {mnl(9000, 1, 1), mnl(5003, 1, 1)}},
    {"two_results",
     "domain {[i,j,k,h]: 0<=i,k<m and 0<=j,h<n}\ny[i,j] = x[i,j]**2\nz[k,h] = y[k,h] + x[k,h]**3",
     "y, z: a map",
     "y, z: a map",
     {mnl(70, 72, 1), mnl(1500, 3, 1), mnl(3, 2001, 1)}},
    {"choice",
     kIj + "arg x, y: bf16\ny[i,j] = a[i,j] if x[i,j] > 0 else b[j]*(i != j)",
     "vectors along j",
     "vectors along j",
     {mnl(67, 128, 1), mnl(90, 70, 1)}},
    {"transpose",
     kIj + "y[j,i] = x[i,j] + z[j,i]",
     "a transpose",
     "a transpose",
     {mnl(70, 131, 1), mnl(3, 1100, 1), mnl(1100, 3, 1)}},
    {"permutation",
     kIjk + "arg x, y: f16\ny[k,i,j] = x[i,j,k]",
     "a transpose",
     "a transpose",
     {mnl(3, 66, 40)}},
    {"symmetric_part",
     "domain {[i,j]: 0<=i,j<m}\ny[i,j] = x[i,j] + x[j,i]",
     "a transpose",
     "a transpose",
     {mnl(70, 1, 1)}},
    {"both_ways_out",
     kIj + "y[i,j] = x[i,j]\nz[j,i] = 2*x[i,j]",
     "a transpose",
     "a transpose",
     {mnl(70, 67, 1)}},
    {"seven_points", kSevenPoints, "a stencil", "a stencil", {mnl(19, 11, 70), mnl(2, 3, 900)}},
    {"interior",
     "domain {[i,j]: 1<=i<m-1 and 1<=j<n-1}\narg u, y: f64[m,n]\ny[i,j] = u[i-1,j] + u[i+1,j] + u[i,j-1] + "
     "u[i,j+1]",
     "a stencil",
     "a stencil",
     {mnl(83, 75, 1)}},
    {"blur",
     "domain {[i,j]: 0<=i<m+2 and 0<=j<n}\ndomain {[k,h]: 0<=k<m and 0<=h<n}\n<> t[i,j] = x[i,j] + x[i,j+1] "
     "+ x[i,j+2]\n"
     "y[k,h] = t[k,h] + t[k+1,h] + t[k+2,h]",
     "y: a stencil",
     "y: a stencil",
     {mnl(70, 75, 1)}},
    {"softmax", kSoftmax, "rows", "rows", {mnl(9, 1000, 1), mnl(70, 24, 1), mnl(3, 4099, 1)}, true},
    {"softmax_in_three_loops",
     "domain {[i,j,k,h]: 0<=i<m and 0<=j,k,h<n}\nfor i\n<> top = max(j, x[i,j])\n"
     "<> total = sum(k, exp(x[i,k] - top))\ny[i,h] = exp(x[i,h] - top) / total\nend",
     "j, k and h",
     "reuse total in y",
     {mnl(3, 2100, 1)},
     true},
    {"sums_of_two_lengths",
     "domain {[j,k]: 0<=j<m and 0<=k<n}\n<> s = sum(j, a[j])\nc = sum(k, b[k]*s)",
     "rows",
     "",
     {mnl(32, 512, 1)}},
    {"sum_of_a_result", kI + "y[i] = 2*x[i]\ns = sum(i, y[i])", "rows", "", {mnl(1024, 1, 1)}},
    {"column_scan",
     "domain {[i,j]: 1<=i<m and 0<=j<n}\nx[i,j] = x[i-1,j] + w[i,j]",
     "reorder j i",
     "vectors along j",
     {mnl(30, 70, 1)}},
    {"box_filter",
     kIj + "domain {[r,s]: 0<=r,s<3}\ny[i,j] = sum((r,s), u[i+r,j+s]*w[r,s])",
     "a stencil",
     "a stencil",
     {mnl(67, 70, 1)}},
    {"column_softmax",
     kIj + "<> top[j] = max(i, x[i,j])\n<> total[j] = sum(i, exp(x[i,j] - top[j]))\n"
           "y[i,j] = exp(x[i,j] - top[j]) / total[j]",
     "rows",
     "",
     {mnl(100, 37, 1)},
     true},
    {"layer_norm",
     kIj + "<> mean[i] = sum(j, x[i,j]) / n\n<> spread[i] = sum(j, (x[i,j] - mean[i])**2) / n\n"
           "y[i,j] = gain[j]*(x[i,j] - mean[i])*rsqrt(spread[i] + 1e-5) + shift[j]",
     "rows",
     "rows",
     {mnl(11, 768, 1), mnl(5, 1301, 1)},
     true},
    {"rows_in_place",
     kIj + "for i\n<> top = max(j, x[i,j]) {id=top, dep=*}\nx[i,j] = x[i,j] - top {dep=top}\nend",
     "rows",
     "rows",
     {mnl(9, 520, 1)}},
    {"planes",
     kIjk + "arg x: bf16\n<> top[i] = max((j,k), x[i,j,k])\ny[i,j,k] = x[i,j,k] - top[i]",
     "rows",
     "rows",
     {mnl(5, 14, 14), mnl(2, 3, 512)}},
    {"counts_in_rows",
     kIj + "y[i] = sum(j, x[i,j] > 0)\nfound[i] = any(j, x[i,j] > 2)",
     "rows",
     "rows",
     {mnl(13, 300, 1)}},
    {"column_sums", kIj + "y[j] = sum(i, x[i,j])", "pieces of i", "", {mnl(700, 64, 1), mnl(40, 2052, 1)}},
    {"small_operators", kIjk + "y[i,j] = sum(k, a[i,j,k]*x[i,k])", "rows", "", {mnl(70, 8, 16)}},
    {"sparse_by_vector",
     kSparseRows + "y[i] = sum(k, value[k]*x[column[k]])\nend\narg x: [n]",
     "rows",
     "",
     {mnl(70, 90, 900)}},
    {"sparse_by_matrix",
     "domain {[j]: 0<=j<n}\n" + kSparseRows +
         "for j\ny[i,j] = sum(k, value[k]*x[column[k],j])\nend\nend\narg x: [m,n]",
     "rows",
     "",
     {mnl(37, 40, 200)}},
    {"histogram",
     kI + "arg bin: i32\narg total: [l]\ntotal[bin[i]] += x[i]",
     "private copies of total",
     "private copies of total",
     {mnl(70001, 1, 37), mnl(1500, 1, 20000)}},
    {"extremes_of_bins",
     kIj + "arg bin: i32\narg top, count: i64[l]\narg x: i64\n"
           "top[bin[i,j]] = maximum(top[bin[i,j]], x[i,j])\ncount[bin[i,j]] += 1",
     "private copies of",
     "private copies of",
     {mnl(300, 120, 9)}},
    {"assembly",
     "domain {[e,i,j]: 0<=e<m and 0<=i,j<3}\narg node: i32\narg u, r: f64[l]\n"
     "r[node[e,i]] += sum(j, mass[i,j]*u[node[e,j]])",
     "atomic updates of r",
     "private copies of r",
     {mnl(9001, 1, 4600)}},
    {"pairs",
     "domain {[i,j,d]: 0<=i,j<m and 0<=d<3}\narg x, w: f64\nfor i, j\n<> r = sum(d, (x[i,d] - x[j,d])**2)\n"
     "y[i] += w[j]*r if i != j else 0\nend",
     "rows",
     "vectors along i",
     {mnl(70, 1, 1)}},
    {"convolution",
     kImages +
         "arg x: [p,q,m,n]\npadded(c, i, j) := x[e,c,i,j] if i >= 0 and i < m and j >= 0 and j < n else 0\n"
         "y[e,f,i,j] = maximum(sum((c,r,s), padded(c, i+r-1, j+s-1)*w[f,c,r,s]) + bias[f], 0)",
     "columns e_i_j",
     "a contraction",
     {mnl(7, 13, 9, 3, 2)}},
    {"strided_convolution",
     kImages + "arg x, w: bf16\ny[e,i,j,f] = sum((r,s,c), x[e,2*i+r,2*j+s,c]*w[f,r,s,c])",
     "rows e_i_j",
     "a contraction",
     {mnl(3, 5, 16, 2, 16)}},
    {"padded_channels_last",
     kImages + "arg x: bf16[p,m,n,q]\narg w: bf16\n"
               "padded(i, j, c) := x[e,i,j,c] if i >= 0 and i < m and j >= 0 and j < n else 0\n"
               "y[e,i,j,f] = sum((r,s,c), padded(i+r-1, j+s-1, c)*w[f,r,s,c])",
     "inline x_term",
     "a contraction",
     {mnl(3, 5, 16, 2, 16)}},
    {"element_operator",
     "domain {[e,i,j,r]: 0<=e<m and 0<=i,j<n and 0<=r<3}\narg g, d, u: f64\n"
     "y[e,i] = sum((r,j), g[e,r]*d[r,i,j]*u[e,j])",
     "a contraction",
     "a contraction",
     {mnl(70, 10, 1)}},
};

inline const auto kSweepName = [](const testing::TestParamInfo<SweepCase>& info) { return info.param.name; };

}  // namespace tw
