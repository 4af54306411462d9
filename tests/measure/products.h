// Products in every layout, for trying a peer library on.
#pragma once

#include "measure/kernels.h"
#include "measure/peer.h"
#include "measure/trial.h"

namespace tw {

inline const SizeValues kSizes{{"m", 5}, {"n", 6}, {"l", 7}};
inline const std::string kBatchOfCubes = "domain {[p,i,j,k]: 0<=p<3 and 0<=i<m and 0<=j<n and 0<=k<l}\n";

/// Kernels that BLAS computes, with the calls that do.
inline const std::map<std::string, std::string> kBareProducts{
    {kMatmul, "sgemm NN 5x6x7"},
    {kCube + "c[i,j] = sum(k, a[k,i]*b[k,j])", "sgemm TN 5x6x7"},
    {kCube + "c[i,j] = sum(k, b[j,k]*a[i,k])", "sgemm NT 5x6x7"},
    {kCube + "c[j,i] = sum(k, a[i,k]*b[k,j])", "sgemm TT 6x5x7"},
    {"arg a, b: f64\n" + kMatmul, "dgemm NN 5x6x7"},
    {"arg a: [m, l + 3]\n" + kMatmul, "sgemm NN 5x6x7"},
    {kBatchOfCubes + "c[p,i,j] = sum(k, a[p,i,k]*b[p,j,k])", "3 x sgemm NT 5x6x7"},
    {kBatchOfCubes + "c[p,i,j] = sum(k, a[p,i,k]*b[k,j])", "sgemm NN 15x6x7"},
    {kBatchOfCubes + "c[i,j] = sum((p,k), a[i,p,k]*b[p,k,j])", "sgemm NN 5x6x21"}};

inline const std::map<std::string, std::string> kBare16BitProducts{
    {"arg a, b, c: bf16\n" + kMatmul, "bf16 gemm NN 5x6x7"},
    {"arg a, b: bf16\n" + kCube + "c[i,j] = sum(k, a[k,i]*b[k,j])", "bf16 to f32 gemm TN 5x6x7"},
    {"arg a, b, c: f16\n" + kCube + "c[j,i] = sum(k, a[i,k]*b[k,j])", "f16 gemm TT 6x5x7"},
    {"arg a, b, c: bf16\n" + kBatchOfCubes + "c[p,i,j] = sum(k, a[p,i,k]*b[p,j,k])",
     "3 x bf16 gemm NT 5x6x7"}};

inline void expect_right_products(const PeerLibrary& library, bool is_on_gpu,
                                  const std::map<std::string, std::string>& products = kBareProducts) {
  for (const auto& [text, call] : products) {
    SCOPED_TRACE(text);
    const Program program = fixed_program(text, kSizes);
    const Product product = find_library_product(program).value();
    EXPECT_EQ(to_string(product), call);
    ASSERT_EQ(product.arrays.size(), 3);
    Trial trial(program, bind_shapes(program.signature, {}), is_on_gpu);
    const auto matrix = [&](int number) { return trial.arguments().arrays[product.arrays[number]]; };
    EXPECT_EQ(trial.check([&] { library.multiply(product, matrix(0), matrix(1), matrix(2)); }).problem, "");
  }
}

}  // namespace tw
