// Kernels of many kinds, for the fuzzer and the tests of steps and passes. Their results are exact on small
// whole numbers.
#pragma once

#include <string>
#include <vector>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw {

struct CorpusKernel {
  std::string name;
  std::string text;
};

inline std::vector<CorpusKernel> corpus() {
  const std::string line = "domain {[i]: 0<=i<n}\n";
  const std::string plane = "domain {[i,j]: 0<=i<m and 0<=j<n}\n";
  const std::string cube = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\n";
  return {
      {"product", cube + "c[i,j] = sum(k, a[i,k]*b[k,j])"},
      {"transposed_product", cube + "arg a, b, c: f64\nc[j,i] = sum(k, a[k,i]*b[j,k])"},
      {"dense_layer", cube + "c[i,j] = maximum(sum(k, a[i,k]*b[k,j]) + bias[j], 0)"},
      {"product_with_prologue", cube + "c[i,j] = sum(k, (a[i,k] + 1)*s[i]*(b[k,j] - 2))"},
      {"product_update", cube + "c[i,j] = alpha*sum(k, a[i,k]*b[k,j]) + 2*c[i,j]"},
      {"product_by_updates", cube + "c[i,j] += a[i,k]*b[k,j]"},
      {"half_product", cube + "arg a, b: f16\nc[i,j] = sum(k, a[i,k]*b[k,j])"},
      {"tropical_product", cube + "arg a, b, c: i32\nc[i,j] = min(k, a[i,k] + b[k,j])"},
      {"batched_product",
       "domain {[h,i,j,k]: 0<=h<2 and 0<=i<m and 0<=j<n and 0<=k<l}\nc[h,i,j] = sum(k, a[h,i,k]*b[h,k,j])"},
      {"two_summed_axes",
       "domain {[i,j,k,r]: 0<=i<m and 0<=j<n and 0<=k<l and 0<=r<3}\n"
       "c[i,j] = sum((r,k), a[i,r,k]*b[r,k,j])"},
      {"chained_products",
       "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\ndomain {[p,e,q]: 0<=p<m and 0<=e<3 and 0<=q<n}\n"
       "<> t[i,j] = sum(k, a[i,k]*b[k,j])\no[p,e] = sum(q, t[p,q]*v[q,e])"},
      {"matrix_vector", plane + "y[i] = sum(j, a[i,j]*x[j])"},
      {"total", plane + "s = sum((i,j), a[i,j])"},
      {"nested_reductions", plane + "s = max(i, sum(j, a[i,j]) + w[i])"},
      {"two_reductions", plane + "y[i] = max(j, a[i,j]) - sum(j, a[i,j]*a[i,j])"},
      {"row_centring", plane + "<> top[i] = max(j, x[i,j])\ny[i,j] = x[i,j] - top[i]"},
      {"convolution", "domain {[i,k]: 0<=i<n and 0<=k<3}\ny[i] = sum(k, x[i+k]*w[k])"},
      {"scale", line + "y[i] = 2*x[i] + i"},
      {"reverse", line + "y[n-1-i] = x[2*i]"},
      {"transpose", plane + "y[j,i] = x[i,j]"},
      {"mixed_types",
       line + "arg x: i8\narg z: f64\narg y: i16\narg p: bool\ny[i] = x[i]*z[i]\np[i] = z[i] > x[i]"},
      {"stencil",
       "domain {[i,j]: 1<=i<m-1 and 1<=j<n-1}\nv[i,j] = u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - "
       "4*u[i,j]"},
      {"two_stencils",
       "domain {[i]: 0<=i<n+2}\ndomain {[p]: 0<=p<n}\n<> t[i] = x[i] + x[i+1]\ny[p] = t[p]*t[p+2]"},
      {"blur",
       "domain {[i,j]: 0<=i<m+1 and 0<=j<n}\ndomain {[p,q]: 0<=p<m and 0<=q<n}\n"
       "<> t[i,j] = x[i,j] + x[i,j+1]\ny[p,q] = t[p,q] + t[p+1,q]"},
      {"pipeline",
       "domain {[i]: 0<=i<n}\ndomain {[p]: 0<=p<n}\ndomain {[q]: 0<=q<n}\n"
       "<> s[i] = x[i] + 1\n<> t[p] = s[p]*x[p]\ny[q] = t[q] - s[q]"},
      {"producer_and_sum",
       "domain {[i,j]: 0<=i<m and 0<=j<n}\ndomain {[p,q]: 0<=p<m and 0<=q<n}\n"
       "<> t[i,j] = x[i,j]*w[j] + 1\ny[q] = sum(p, t[p,q])"},
      {"sum_and_consumer",
       "domain {[i,k]: 0<=i<n and 0<=k<l}\ndomain {[p]: 1<=p<n}\n<> t[i] = sum(k, a[k,i])\ny[p] = 2*t[p] + "
       "x[p]"},
      {"overwritten_input",
       "domain {[i]: 0<=i<n}\ndomain {[p]: 0<=p<n}\ndomain {[q]: 0<=q<n}\n"
       "<> t[i] = 2*x[i] {id=t, dep=*}\nx[p] = 1 {id=x, dep=t}\ny[q] = t[q] + x[q]"},
      {"prefix_sum", "domain {[i]: 1<=i<n}\nx[i] = x[i] + x[i-1]"},
      {"shift_left", "domain {[i]: 0<=i<n-2}\nx[i] = x[i+2] + 1"},
      {"wavefront", "domain {[i,j]: 1<=i<m and 0<=j<n-1}\nx[i,j] = maximum(x[i-1,j+1], x[i,j]) + 1"},
      {"column_scan", "domain {[i,j]: 1<=i<m and 0<=j<n}\nx[i,j] = x[i-1,j] + w[i,j]"},
      {"time_steps",
       "domain {[s]: 0<=s<3}\ndomain {[i]: 1<=i<n-1}\ndomain {[p]: 1<=p<n-1}\n"
       "for s\n<> t[i] = u[i-1] - u[i+1] {id=t, dep=*}\nu[p] = t[p] {dep=t}\nend"},
      {"running_scalar", plane + "for i\n<> s = 0.0 {id=zero}\nfor j\ns = s + x[i,j] {id=add, "
                                 "dep=zero}\ny[i,j] = s {dep=add}\nend\nend"},
      {"accumulator", plane + "for i\n<> s = w[i] {id=start}\nfor j\ns -= x[i,j] {id=add, "
                              "dep=start}\nend\ny[i] = s {dep=add}\nend"},
      {"guarded_updates", plane + "arg y: [m]\nif j < i and x[i,j] > 0\ny[i-1] += x[i,j]\nend"},
      {"swap", plane + "<> t = a[i,j] {id=t, dep=*}\na[i,j] = b[i,j] {id=a, dep=*t}\nb[i,j] = t {dep=a}"},
      {"lower_triangle", "domain {[i,j]: 0<=j<=i<n}\ny[i] = sum(j, a[i,j]*x[j])"},
      {"strict_triangle", "domain {[i]: 0<=i<n}\ndomain {[j]: i<j<n}\ny[i] = sum(j, a[i,j]) + 1"},
      {"triangular_product", "domain {[i,j,k]: 0<=j<=i<n and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*a[j,k])"},
      {"band", "domain {[i,j]: 0<=i<n and i-2<=j<=i+2 and 0<=j<n}\ny[i] = sum(j, a[i,j]*x[j])"},
      {"mirror", "domain {[i,j]: 0<=j<i<n}\narg a: [n,n]\na[j,i] = a[i,j]"},
      {"forward_maximum",
       "domain {[i]: 0<=i<n}\ndomain {[j]: 0<=j<i}\narg x: [n]\nx[i] = maximum(b[i], max(j, x[j] + a[i,j]))"},
      {"even_points", "domain {[i,j]: 0<=i<m and 0<=j<n and (i+j) mod 2 = 0}\ny[i,j] = x[i,j] + 1"},
      {"data_condition", plane + "if x[i,j] > 0\ny[i,j] = x[i,j]*w[j]\nend"},
      {"branches", line + "if x[i] > 1\n<> t = x[i] {id=one}\nelse\nt = w[i] {id=two, dep=one}\nend\ny[i] = "
                          "t + 1 {dep=two}"},
      {"conditional_temporary", plane + "if w[i] > 0\n<> t = sum(j, x[i,j])\ny[i] = t + 1\nend"},
      {"padded_read", line + "arg x: [n]\ny[i] = (x[i-1] if i > 0 else 7) + (x[i+1] if i < n-1 else 0)"},
      {"causal_sum", plane + "y[i] = sum(j, a[i,j] if j <= i else 0)"},
      {"csr",
       "domain {[i]: 0<=i<m}\ndomain {[k]: first<=k<last}\narg value, column: [l]\narg x: [n]\n"
       "<> first = start[i]\n<> last = start[i+1]\ny[i] = sum(k, value[k]*x[column[k]])"},
      {"csr_matrix",
       "domain {[i,j]: 0<=i<m and 0<=j<n}\ndomain {[k]: first<=k<last}\narg value, column: [l]\narg x: "
       "[m,n]\n"
       "<> first = start[i]\n<> last = start[i+1]\ny[i,j] = sum(k, value[k]*x[column[k],j])"},
      {"gather", plane + "arg x: [l,n]\ny[i,j] = x[row[i],j] + w[j]"},
      {"gathered_product", cube + "arg a: [m,l]\nc[i,j] = sum(k, a[row[i],k]*b[k,j])"},
      {"histogram", plane + "arg h: [l]\nh[bin[i,j]] += w[i,j]"},
      {"scatter", line + "arg y: [l]\ny[place[i]] = x[i]"},
      {"periodic", line + "arg x: [n]\ny[i] = x[(i+1) % n] - x[i//2]"},
      {"diagonal_sums", plane + "y[i+j] += a[i,j]"},
      {"multiple_of_four", plane + "assume n mod 4 = 0\ny[i,j] = x[i,j] + w[j]"},
      {"padded_convolution",
       cube + "arg x: [m]\nc[i,j] = sum(k, (x[i+k-1] if 0 < i+k and i+k <= m else 0)*w[k,j])"},
      {"triangular_temporary",
       "domain {[i]: 1<=i<n}\ndomain {[p]: 0<=p<n}\ndomain {[q]: 0<=q<p}\n<> t[i] = x[i]*2\ny[p] = sum(q, "
       "t[p]*a[p,q])"},
      {"temporary_recurrence",
       "domain {[i]: 1<=i<=n}\ndomain {[p]: 0<=p<n}\nassume n >= 0\n<> t[0] = 1.0 {id=seed}\nt[i] = t[i-1] + "
       "x[i] {id=t, "
       "dep=seed}\ny[p] = t[p+1] - t[p] {dep=t}"},
      {"transposed_temporary",
       "domain {[i,j]: 0<=i,j<n}\ndomain {[p,q]: 0<=q<=p<n}\n<> t[i,j] = a[i,j] + i\ny[p,q] = t[q,p]*t[p,q]"},
      {"gathered_temporary",
       "domain {[i]: 0<=i<n}\ndomain {[p]: 0<=p<m}\n<> t[i] = x[i] + 1\ny[p] = t[place[p]]"},
      {"two_consumers",
       "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\ndomain {[p,q]: 0<=p<m and 0<=q<n}\n<> t[i,j] = "
       "sum(k, a[i,k]*b[k,j])\ny[p,q] = t[p,q] + 1\ns[p] = max(q, t[p,q])"},
      {"shifted_loops",
       "domain {[i]: 0<=i<m}\ndomain {[p]: 2<=p<n}\narg x: [m]\nx[i] = w[i] + 1\ny[p] = x[p-2]*2 if p-2 < m "
       "else 0"},
      {"old_sums",
       "domain {[p]: 0<=p<n}\ndomain {[i,k]: 0<=i<n and 0<=k<l}\nz[p] = y[p] {id=z, dep=*}\ny[i] = sum(k, "
       "a[i,k]) {dep=z}"},
      {"gauss_seidel", "domain {[i,j]: 1<=i<m and 1<=j<n}\nx[i,j] = maximum(x[i-1,j], x[i,j-1]) + w[i,j]"},
      {"nested_rules", line + "C(s) := 2*s\nD(t) := C(t) + C(t)\ne[i] = D(i) + x[i]"},
      {"flux_differences",
       line + "arg u: [n+1]\nflux(p) := u[p]*u[p] - (u[p-1] if p > 0 else 0)\ny[i] = flux(i+1) - flux(i)"},
      {"rule_with_sum", cube + "inner(p, q) := 2*sum(k, a[p,k]*b[k,q])\ny[i,j] = inner(i, j)*w[j]"},
      {"any_positive", plane + "y[i] = any(j, a[i,j] > 2)"},
  };
}

/// Their results are rounded.
inline std::vector<CorpusKernel> softmax_corpus() {
  const std::string plane = "domain {[i,j]: 0<=i<m and 0<=j<n}\n";
  const auto box = [](const std::string& more) {
    return "domain {[i,j,d,e]: 0<=i<m and 0<=j<n and 0<=d,e<l" + more + "}\n";
  };
  const auto attention = [](const std::string& score) {
    return "<> s[i,j] = " + score +
           "\n<> top[i] = max(j, s[i,j])\n<> p[i,j] = exp(s[i,j] - top[i])\n<> total[i] = sum(j, p[i,j])\n"
           "o[i,e] = sum(j, p[i,j] / total[i] * v[j,e])\n";
  };
  const std::string product = "sum(d, q[i,d]*k[j,d]) / sqrt(l)";
  return {
      {"attention", box("") + attention(product)},
      {"causal_attention", box("") + attention(product + " if j <= i else -inf")},
      {"window_in_domain", box(" and i - 3 <= j <= i") + attention(product)},
      {"biased_attention", box("") + attention(product + " + bias[i,j]") + "lse[i] = top[i] + log(total[i])"},
      {"limited_attention", box("") + "arg last: i32\n" + attention(product + " if j <= last[0] else -inf")},
      {"logsumexp", plane + "<> top[i] = max(j, x[i,j])\ny[i] = top[i] + log(sum(j, exp(x[i,j] - top[i])))"},
      {"softmax_statistics", plane + "arg x: f64\ntop[i] = max(j, x[i,j])\ny[i] = sum(j, exp2((x[i,j] - "
                                     "top[i])/4)*w[j] if j != i else 0)"},
      {"softmax",
       plane + "<> top[i] = max(j, x[i,j])\n<> p[i,j] = exp(x[i,j] - top[i])\n<> total[i] = sum(j, p[i,j])\n"
               "y[i,j] = p[i,j] / total[i]"},
      {"nested_maximum",
       "domain {[i,j,r]: 0<=i<m and 0<=j,r<n}\ny[i] = sum(j, exp(x[i,j] - max(r, x[i,r])))"},
  };
}

inline std::string corpus_kernel(const std::string& name) {
  for (const CorpusKernel& kernel : concat(corpus(), softmax_corpus())) {
    if (kernel.name == name) return kernel.text;
  }
  bug("the corpus has no kernel " + name);
}

}  // namespace tw
