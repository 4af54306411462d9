#include "analysis/counts.h"

#include "measure/kernels.h"

namespace tw {
namespace {

Counts counts_of(const std::string& text, const SizeValues& sizes) {
  return count_work(fixed_program(text, sizes));
}

void expect_exactly(const std::optional<Count>& count, double value) {
  ASSERT_TRUE(count);
  EXPECT_EQ(count->value, value);
  EXPECT_TRUE(count->is_exact);
}

TEST(Counts, OfAProduct) {
  const SizeValues sizes{{"m", 4000}, {"n", 5000}, {"l", 6000}};
  const Counts counts = counts_of(kMatmul, sizes);
  expect_exactly(counts.operations, 2.4e11);
  expect_exactly(counts.bytes, 4 * (24e6 + 30e6 + 20e6));
  expect_exactly(counts_of(kCube + "c[i,j] = maximum(sum(k, a[i,k]*b[k,j]) + d[j], 0)", sizes).operations,
                 2.4e11 + 4e7);
  expect_exactly(counts_of(kMatmul, {{"m", 0}, {"n", 5}, {"l", 5}}).operations, 0);
}

TEST(Counts, OfTriangles) {
  const Counts domain = counts_of("domain {[i,j]: 0<=j<=i<n}\ny[i] = sum(j, a[i,j]*x[j])", {{"n", 10'000}});
  expect_exactly(domain.operations, 10'000.0 * 10'001);
  EXPECT_FALSE(domain.bytes.is_exact);
  const std::string guarded = kGrid + "if 2*j > i\ny[i,j] = 2*x[i,j]\nend";
  expect_exactly(counts_of(guarded, {{"m", 4}, {"n", 100'000'000}}).operations, 4e8 - 6);
}

TEST(Counts, EstimateALargeIrregularDomain) {
  const std::string text = kGrid + "if (i + j) % 3 == 0\ny[i,j] = 2*x[i,j]\nend";
  expect_exactly(counts_of(text, {{"m", 30}, {"n", 30}}).operations, 300);
  const Count large = counts_of(text, {{"m", 30'000}, {"n", 30'000}}).operations.value();
  EXPECT_FALSE(large.is_exact);
  EXPECT_NEAR(large.value, 3e8, 1e7);
}

TEST(Counts, AdmitWhatDependsOnData) {
  EXPECT_FALSE(counts_of(kLine + "if x[i] > 0\ny[i] = 2*x[i]\nend", {{"n", 8}}).operations.value().is_exact);
  const std::string ragged = kLine + "domain {[j]: 0<=j<last}\n<> last = lengths[i]\ny[i] = sum(j, 2.0*j)";
  EXPECT_FALSE(counts_of(ragged, {{"n", 8}}).operations);
}

}  // namespace
}  // namespace tw
