// The kernels on which the recipes are tried. Their sizes are m, n and l, and the short p and q.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace tw {

struct Example {
  std::string name;
  std::string text;
  int contractions = 0;  // how many reductions should get that recipe
};

inline void PrintTo(const Example& example, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << example.name;
}

inline const std::string kIj = "domain {[i,j]: 0<=i<m and 0<=j<n}\n";
inline const std::string kIjk = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\n";
inline const std::string kEijk = "domain {[e,i,j,k]: 0<=e<p and 0<=i<m and 0<=j<n and 0<=k<l}\n";
inline const std::string kHijk = "domain {[h,i,j,k]: 0<=h<q and 0<=i<m and 0<=j<n and 0<=k<l}\n";
inline const std::string kAb = "sum(k, a[i,k]*b[k,j])";
inline const std::string kMatmul = kIjk + "c[i,j] = " + kAb;
inline const std::string kBatched = kEijk + "c[e,i,j] = sum(k, a[e,i,k]*b[e,k,j])";
inline const std::string kDenseLayer = kIjk + "c[i,j] = maximum(" + kAb + " + bias[j], 0)";

inline const std::vector<Example> kLayouts{
    {"nn", kMatmul, 1},
    {"nt", kIjk + "c[i,j] = sum(k, a[i,k]*b[j,k])", 1},
    {"tn", kIjk + "c[i,j] = sum(k, a[k,i]*b[k,j])", 1},
    {"tt", kIjk + "c[i,j] = sum(k, a[k,i]*b[j,k])", 1},
};

inline const std::vector<Example> kContractions{
    // Axes.
    {"result_transposed", kIjk + "c[j,i] = " + kAb, 1},
    {"all_transposed", kIjk + "c[j,i] = sum(k, b[j,k]*a[k,i])", 1},
    {"domain_backwards", "domain {[k,j,i]: 0<=i<m and 0<=j<n and 0<=k<l}\nc[i,j] = " + kAb, 1},
    {"batched", kBatched, 1},
    {"batch_in_the_middle", kEijk + "c[i,e,j] = sum(k, a[i,e,k]*b[k,e,j])", 1},
    {"batch_last", kEijk + "c[i,j,e] = sum(k, a[i,k,e]*b[k,j,e])", 1},
    {"broadcast_operand", kEijk + "c[e,i,j] = sum(k, a[i,k]*b[e,k,j])", 1},
    {"two_summed_axes", kHijk + "c[i,j] = sum((k,h), a[i,h,k]*b[k,h,j])", 1},
    {"nested_sums", kHijk + "c[i,j] = sum(h, sum(k, a[i,h,k]*b[h,k,j]))", 1},
    {"two_row_and_column_axes", kEijk + "domain {[h]: 0<=h<q}\nc[e,i,j,h] = sum(k, a[i,k,e]*b[h,k,j])", 1},
    {"offset_domain", "domain {[i,j,k]: 1<=i<m and 2<=j<n and 3<=k<l}\nc[i,j] = " + kAb, 1},
    {"strided", kIjk + "c[i,2*j] = sum(k, a[i,2*k]*b[l-1-k,j+1])", 1},
    {"gathered_rows", kIjk + "arg a: [m,l]\nc[i,j] = sum(k, a[row[i],k]*b[k,j])", 1},
    {"triangular_result", "domain {[i,j,k]: 0<=j<=i<m and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*b[j,k])", 1},
    {"triangular_operand", "domain {[i,j,k]: 0<=k<=i<m and 0<=j<n}\nc[i,j] = " + kAb, 1},
    {"convolution", kHijk + "domain {[e,r]: 0<=e,r<p}\ny[i,e,j] = sum((k,r,h), x[k,e+r,j+h]*w[i,k,r,h])", 1},
    {"in_a_time_loop",
     "domain {[t,i,j,k]: 0<=t<q and 0<=i<m and 0<=j,k<n}\narg s: [q+1,m,n]\nfor t\n"
     "<> z[i,j] = sum(k, s[t,i,k]*w[k,j]) {id=z, dep=*}\n"
     "s[t+1,i,j] = minimum(abs(z[i,j]), 3) {dep=z}\nend",
     1},
    // Names that steps and lowering have a use for.
    {"names_of_tiles",
     "domain {[i,i0,i1]: 0<=i<m and 0<=i0<n and 0<=i1<l}\n"
     "sums[i,i0] = sum(i1, partial[i,i1]*total[i1,i0]) + sums_out[i0] + partial_packed[i] + total_shared[i]",
     1},
    {"names_of_lowering",
     "domain {[task,lane,thread,block]: 0<=task<p and 0<=lane<m and 0<=thread<n and 0<=block<l}\n"
     "item[task,lane,thread] = sum(block, shared[task,lane,block]*workspace[block,thread])",
     1},
    {"names_of_keywords",
     "domain {[dynamic,as,at,in]: 0<=dynamic<p and 0<=as<m and 0<=at<n and 0<=in<l}\n"
     "into[dynamic,as,at] = 1 + sum(in, abs(heap[dynamic,as,in])*abs(register[in,at]))",
     1},
    // Types.
    {"f64", kMatmul + "\narg a, b: f64", 1},
    {"f32_by_f64", kMatmul + "\narg b: f64", 1},
    {"i32", kMatmul + "\narg a, b: i32", 1},
    {"i8_by_i32", kMatmul + "\narg a: i8\narg b: i32", 1},
    {"bf16", kMatmul + "\narg a, b, c: bf16", 1},
    // Prologues.
    {"both_prologues", kIjk + "c[i,j] = sum(k, maximum(a[i,k], 0)*(b[k,j] - mean[j]))", 1},
    {"prologue_by_rule", kIjk + "f(x) := x*x + 1\nc[i,j] = sum(k, a[i,k]*f(b[k,j]))", 1},
    {"prologue_by_scalar", kIjk + "<> t = 2*scale[i]\nc[i,j] = sum(k, (t + a[i,k])*b[k,j])", 1},
    {"prologues_by_arrays",
     kIjk + "<> s[i,k] = abs(a[i,k])\n<> t[k,j] = b[k,j] + 1\nc[i,j] = sum(k, s[i,k]*t[k,j])", 1},
    {"scale_factors", kIjk + "c[i,j] = sum(k, a[i,k]*alpha*u[j]*b[k,j]*v[i]*2)", 1},
    {"scale_of_each_element", kIjk + "c[i,j] = sum(k, a[i,k]*w[i,j]*b[k,j])", 1},
    {"negated", kIjk + "c[i,j] = sum(k, -(a[i,k]*b[k,j]))", 1},
    {"three_factors", kIjk + "c[i,j] = sum(k, a[i,k]*d[k]*b[k,j])", 1},
    {"gram", "domain {[i,j,k]: 0<=i,j<m and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*a[j,k])", 1},
    {"square", "domain {[i,j,k]: 0<=i,j,k<m}\nc[i,j] = sum(k, a[i,k]*a[k,j])", 1},
    {"masked_terms", kIjk + "c[i,j] = sum(k, a[i,k]*b[k,j] if keep[k] > 0 else 0)", 1},
    // Epilogues.
    {"dense_layer", kDenseLayer, 1},
    {"two_outputs", kIjk + "<> t = " + kAb + "\n<> u = t + bias[i]\nc[i,j] = u*u\nd[j,i] = u - t", 1},
    {"output_read_again", kMatmul + "\nd[i,j] = maximum(c[i,j], 0)", 1},
    {"branches",
     kIjk + "<> t = " + kAb + "\nif t > 0\nc[i,j] = t {id=up}\nelse\nc[i,j] = r[i,j] {dep=up}\nend", 1},
    {"conditional_store", kIjk + "if keep[i] > 0\nc[i,j] = " + kAb + "\nend", 1},
    {"other_result_types",
     kIjk + "arg c: i16\narg d: f64\n<> t = " + kAb + "\nc[i,j] = t\nd[i,j] = t\ne[i,j] = t > 0", 1},
    {"alpha_and_beta", kIjk + "c[i,j] = alpha*" + kAb + " + beta*c[i,j]", 1},
    {"added_to", kIjk + "c[i,j] += " + kAb, 1},
    {"reduced_again", kIjk + "y[i] = max(j, " + kAb + ")", 1},
    // Sums that are spelled out.
    {"update", kIjk + "c[i,j] = c[i,j] + a[i,k]*b[k,j]", 1},
    {"update_in_any_order", kIjk + "for k, i, j\nc[i,j] -= a[i,k]*b[k,j]\nend", 1},
    {"cleared_and_updated", kIjk + "c[i,j] = 0 {id=clear}\nc[i,j] += a[i,k]*b[k,j] {dep=clear}", 1},
    {"scaled_and_updated",
     kIjk + "c[i,j] = beta*c[i,j] {id=scale}\nc[i,j] += alpha*a[i,k]*b[k,j] {dep=scale}", 1},
    {"accumulator",
     kIjk + "for i, j\n<> acc = bias[j] {id=start}\nfor k\n<> x = a[i,k]\nacc += x*b[k,j] {id=add, "
            "dep=start}\nend\nc[i,j] = acc {dep=add}\nend",
     1},
    // Several products, and other terms.
    {"chained",
     kIjk + "domain {[h]: 0<=h<l}\n<> t[i,j] = maximum(" + kAb + ", 0)\nc[i,h] = sum(j, t[i,j]*d[j,h])", 2},
    {"gated", kIjk + "c[i,j] = maximum(" + kAb + ", 0)*sum(k, a[i,k]*g[k,j])", 2},
    {"sum_of_products", kIjk + "c[i,j] = sum(k, a[i,k]*b[k,j] - u[i,k]*v[k,j])", 1},
    {"max_plus", kIjk + "c[i,j] = max(k, a[i,k] + b[k,j])", 1},
    {"squared_distance", kIjk + "c[i,j] = sum(k, (a[i,k] - b[j,k])**2)", 1},
};

inline const std::string kI = "domain {[i]: 0<=i<m}\n";

inline const std::vector<Example> kOthers{
    {"elementwise", kIj + "y[i,j] = 2*x[i,j] + bias[j]"},
    {"elementwise_backwards", kIj + "y[j,i] = 2*x[j,i]"},
    {"transpose", kIj + "y[j,i] = x[i,j]"},
    {"dot", kI + "s = sum(i, x[i]*y[i])"},
    {"sum_of_a_matrix", kIj + "s = sum((i,j), x[i,j])"},
    {"sum_and_maximum", kI + "s = sum(i, x[i])\ntop = max(i, x[i])"},
    {"integer_sum", kI + "arg x: i64\ns = sum(i, x[i])"},
    {"any", kI + "found = any(i, x[i] > 2)"},
    {"normalised", kI + "<> top = max(i, x[i])\ny[i] = x[i] - top"},
    {"row_sums", kIj + "y[i] = sum(j, a[i,j]*x[j])"},
    {"column_sums", kIj + "y[j] = sum(i, a[i,j]) + bias[j]"},
    {"sum_of_maxima", kIj + "s = sum(i, max(j, x[i,j]))"},
    {"row_statistics",
     kIj + "<> top[i] = max(j, x[i,j])\n<> w[i,j] = x[i,j] - top[i]\n<> total[i] = sum(j, w[i,j])\n"
           "y[i,j] = w[i,j]*total[i]"},
    {"triangular_sums", "domain {[i,j]: 0<=j<=i<m and j<n}\narg a: [m,n]\ny[i] = sum(j, a[i,j])"},
    {"beside_a_recurrence", kI + "y[i] = 2*x[i]\ns[i+1] = s[i] + y[i]"},
    {"shifted_reader", kI + "arg y: [m+1]\ny[i+1] = 2*x[i]\nz[i] = y[i] + 1"},
    {"dot_by_updates", kI + "s += x[i]*y[i]"},
    {"guarded_updates", kIj + "arg y: [m]\nif j < i and x[i,j] > 0\ny[i-1] += x[i,j]\nend"},
    {"running_sum", kI + "<> s = 0f {id=start}\ns += x[i] {id=add, dep=start}\ny[i] = s {dep=add}"},
    {"histogram", kI + "arg bin: i32\narg counts: [m]\ncounts[bin[i]] += x[i]"},
};

}  // namespace tw
