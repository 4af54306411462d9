// For each step, the trees that it makes, and that they compute what the kernel says.
#include "common/expectations.h"

namespace tw {
namespace {

struct Example {
  std::string kernel;
  std::string schedule;  // ends with the step in question
  bool rounds = false;
};

const std::string kTiledAttention = "factor o; online top 4; split i 2; reorder j0 i1; fission i1; ";

const std::map<std::string, std::vector<Example>> kExamples{
    {"split",
     {{"scale", "split i 4"},
      {"matrix_vector", "split j 8 4 -> far near lane"},
      {"multiple_of_four", "split j 4"},
      {"stencil", "parallel i; split i 2"},
      {"csr", "split i 4"},
      {"matrix_vector", "split j 4 lead=3; split i 4 2 lead=1"}}},
    {"reorder",
     {{"product", "reorder k j i"},
      {"dense_layer", "reorder i k j"},
      {"lower_triangle", "reorder j i"},
      {"diagonal_sums", "reorder j i"}}},
    {"fuse",
     {{"pipeline", "fuse i p; fuse i q"}, {"shifted_loops", "fuse i p"}, {"swap", "fission i; fuse i"}}},
    {"fission", {{"swap", "fission j"}, {"dense_layer", "fission i after c_sum"}}},
    {"collapse",
     {{"domain {[i,j,k]: 0<=i<m and 0<=j<3 and 1<=k<6}\ny[i] = sum((j,k), x[i,j,k])",
       "collapse j k -> both"}}},
    {"privatize",
     {{"histogram", "privatize h at i"}, {"histogram", "atomic h; parallel i; privatize h at i as own"}}},
    {"atomic", {{"histogram", "atomic h; parallel i j"}, {"diagonal_sums", "atomic y; parallel j"}}},
    {"stream", {{"scale", "vectorize i 8; stream y"}}},
    {"skew",
     {{"gauss_seidel", "skew j by i; reorder j i; parallel i"},
      {"wavefront", "skew j by i 2; reorder j i"},
      {"matrix_vector", "skew j by i -1"}}},
    {"reverse",
     {{"scale", "split i 4; reverse i0"},
      {"strict_triangle", "reverse j"},
      {"csr", "reverse k"},
      {"column_scan", "reverse j; vectorize j 4"}}},
    {"rename", {{"product", "rename k depth"}, {"row_centring", "rename y.j again"}}},
    {"fix", {{"matrix_vector", "fix n 4; unroll j"}}},
    {"layout",
     {{"product", "layout a b c column_major; reorder j k i; vectorize i 4"},
      {"transpose", "layout x strides[n+3,1]; layout y strides[2*m,2]; stage x at i"},
      {"batched_product", "layout b order[2,0,1]"}}},
    {"precompute",
     {{"nested_rules", "split i 8; precompute D at i0"},
      {"nested_rules", "split i 8; stage D at i0 as d; precompute C at i0"},
      {"flux_differences", "split i 4; precompute flux at i0 register"},
      {"rule_with_sum", "split j 4; precompute inner at j0"}}},
    {"compute_at",
     {{"two_stencils", "split p 4; compute_at t p0"},
      {"blur", "split p 2; split q 4; reorder q0 p1; compute_at t q0"},
      {"pipeline", "compute_at t s q"},
      {"chained_products", "compute_at t p"}}},
    {"sink",
     {{"sum_and_consumer", "split i 4; sink y into i0"},
      {"dense_layer", "split k 4; reorder k0 i j k1; sink c into c_sum.j"},
      {"two_consumers", "sink y into j"}}},
    {"inline", {{"two_stencils", "inline t"}, {"csr", "inline first; inline last"}}},
    {"extract",
     {{"product_with_prologue", "extract c over k i as left"}, {"padded_convolution", "extract c over i k"}}},
    {"stage",
     {{"product", "split i 4; split k 2; reorder i0 k0 j i1 k1; stage a at k0 as packed[k1,i1] heap pad=1"},
      {"product", "split j 4; split k 2; reorder j0 k0 k1 j1; stage c at k0 as sums register"},
      {"stencil", "split i 2; split j 4; reorder j0 i1; stage u at j0"},
      {"product_by_updates", "split j 4; reorder k j1; stage c at j0"},
      {"row_centring", "stage x at i in y"},
      {"half_product", "stage a at i f32"}}},
    {"collect",
     {{"product_by_updates", "collect c over k"},
      {"accumulator", "collect add over j as t"},
      {"guarded_updates", "collect y over j"}}},
    {"rfactor", {{"matrix_vector", "split j 4; rfactor y j1 register"}, {"total", "rfactor s i as rows"}}},
    {"factor",
     {{"product_with_prologue", "factor c"},
      {"product_with_prologue", "split k 4; reorder k0 j k1; factor c as t"},
      {"domain {[i]: 0<=i<m}\ndomain {[k]: 0<=k<i}\ny[i] = sum(k, -2*x[k]/i)", "factor y", true},
      {"domain {[i,k]: 0<=i<m and 0<=k<l}\nif x[i,k] > 2\ny[i] += x[i,k]*w[i]\nend",
       "collect y over k; factor y_sum"}}},
    {"reuse",
     {{"domain {[i,j,k]: 0<=i<m and 1<=j,k<n}\n<> t[i] = max(j, 2*x[i,j] + j)\ny[i,k] = (2*x[i,k] + k)*t[i] "
       "if k > 2 else 0",
       "reuse t in y"}}},
    {"hoist", {{"nested_maximum", "hoist y_max"}}},
    {"online",
     {{"logsumexp", "online top 4", true},
      {"causal_attention", "factor o; online top 4 slack=2", true},
      {"biased_attention", "factor o; online top 4 optimistic", true},
      {"softmax_statistics", "online top_max 2 pieces=3", true},
      {"softmax", "online top 8", true}}},
    {"trim",
     {{"causal_attention", kTiledAttention + "trim j0", true},
      {"window_in_domain", kTiledAttention + "trim j0 finite", true},
      {"biased_attention", kTiledAttention + "trim j0", true},
      {"limited_attention", "factor o; online top 2 pieces=2; trim j0", true},
      {"domain {[i,k]: 0<=i<m and 0<=k<l}\ny[i] = sum(k, x[i,k] if abs(i - k) < 3 else 0)",
       "split k 2; trim k0"}}},
    {"fold_scale",
     {{"causal_attention", "factor o; online top 4 slack=8; fold_scale weight", true},
      {"attention", "fold_scale p", true}}},
    {"transpose", {{"transposed_temporary", "transpose t"}}},
    {"storage", {{"dense_layer", "split j 4; reorder k j1; storage c_sum heap pad=4"}}},
    {"unroll", {{"convolution", "unroll k; unroll i 2"}}},
    {"vectorize", {{"scale", "vectorize i 8"}, {"product", "split j 4; reorder k j1; vectorize j1"}}},
    {"parallel", {{"product", "parallel i j"}, {"lower_triangle", "parallel i dynamic"}}},
    {"grid", {{"product", "grid i j group=2"}}},
    {"bind", {{"transpose", "split i 2; split j 4; reorder j0 i1; grid i0 j0; bind j1 i1"}}},
    {"prefetch", {{"matrix_vector", "split j 16; prefetch a at j0 distance=2"}}},
    {"ring", {{"matrix_vector", "split j 4; stage x at j0 as next; ring next 3"}}},
};

std::vector<std::string> step_names() {
  std::vector<std::string> names;
  for (const StepHelp& help : step_help()) {
    if (!is_for_tensor_cores(help.name)) names.emplace_back(help.name);
  }
  return names;
}

class EachStep : public testing::TestWithParam<std::string> {};

TEST_P(EachStep, MakesTheGoldenTrees) {
  std::vector<std::string> trees;
  for (const auto& [kernel, schedule, rounds] : kExamples.at(GetParam()))
    trees.push_back(fmt::format("# {}: {}\n{}", kernel, schedule, to_string(scheduled(kernel, schedule))));
  expect_golden("steps/" + GetParam(), join(trees, "\n"));
}

TEST_P(EachStep, KeepsTheResultsAtAwkwardSizes) {
  for (const auto& [kernel, schedule, rounds] : kExamples.at(GetParam()))
    EXPECT_TRUE(rounds ? is_close(kernel, schedule) : is_right(kernel, schedule));
}

INSTANTIATE_TEST_SUITE_P(Steps, EachStep, testing::ValuesIn(step_names()),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace tw
