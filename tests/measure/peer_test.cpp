#include "measure/peer.h"

#include "codegen/tools.h"
#include "measure/products.h"
#include "runtime/devices.h"

namespace tw {
namespace {

TEST(Peer, OpenBlasComputesWhatTheKernelDoes) {
  std::optional<PeerLibrary> library;
  const bool is_missing =
      fails_with("OpenBLAS was not found", [&] { library = load_openblas(resolve_target("cpu", 1)); });
  REQUIRE_TOOL(!is_missing, "OpenBLAS");
  EXPECT_EQ(library.value().name, "OpenBLAS");
  expect_right_products(*library, false);
}

TEST(Peer, IsAPlainProductWhereTheKernelDoesMore) {
  const std::map<std::string, std::string> cases{
      {kCube + "c[i,j] = maximum(sum(k, a[i,k]*b[j,k]) + d[j], 0)", "sgemm NT 5x6x7"},
      {"arg a, b, c: bf16\n" + kCube + "c[i,j] = sum(k, a[i,k]*b[j,k]) + d[j]", "bf16 gemm NT 5x6x7"},
      {"arg b: f16\n" + kMatmul, "f16 to f32 gemm NN 5x6x7"},
      {"arg a, b: f16\narg c: bf16\n" + kMatmul, "f16 to f32 gemm NN 5x6x7"},
      {kCube + "c[i,j] = sum(k, exp(a[k,i])*b[k,j])", "sgemm TN 5x6x7"},
      {kCube + "c[i,j] = sum(k, a[2*i,2*k]*b[k,j])", "sgemm NN 5x6x7"},
      {kBatchOfCubes + "c[i,j] = sum((p,k), a[p,i,k]*b[p,k,j])", "sgemm NN 5x6x21"}};
  for (const auto& [text, call] : cases) {
    const Product product = find_library_product(fixed_program(text, kSizes)).value();
    EXPECT_EQ(to_string(product), call) << text;
    EXPECT_TRUE(product.arrays.empty()) << text;
  }
}

TEST(Peer, IsMissingWhereThereIsNoOneProduct) {
  EXPECT_FALSE(find_library_product(fixed_program(kMatmul + "\nd[i,j] = max(k, a[i,k] + b[k,j])", kSizes)));
  EXPECT_FALSE(find_library_product(fixed_program(kCube + "c[i,j] = min(k, a[i,k] + b[k,j])", kSizes)));
  EXPECT_FALSE(find_library_product(fixed_program(
      kBatchOfCubes + "<> t[i,k] = 2*x[i,k]\nc[i,j] = sum((p,k), a[p,i,k]*b[p,k,j]) + sum(k, t[i,k]*y[k,j])",
      kSizes)));
  EXPECT_FALSE(find_library_product(fixed_program("arg a, b: i32\n" + kMatmul, kSizes)));
  EXPECT_FALSE(find_library_product(fixed_program(kMatmul, {{"m", 0}, {"n", 6}, {"l", 7}})));
}

TEST(Peer, WarnsOfAWeakOpenBlas) {
  const CpuMachine avx512 = parse_target("cpu:avx512").cpu;
  EXPECT_TRUE(openblas_warnings("0.3.27.dev", "SkylakeX", avx512).empty());
  EXPECT_TRUE(has(openblas_warnings("0.3.9", "Cooperlake", avx512).at(0), "older than 0.3.27"));
  EXPECT_TRUE(
      has(openblas_warnings("0.4.0", "Haswell", avx512).at(0), "Haswell kernels, which are too generic"));
}

}  // namespace
}  // namespace tw
