// `split_operands` on the tile of a product, by hand.
#include "common/expectations.h"

namespace tw {
namespace {

const std::string kProductDomain = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\n";
const std::string kProduct = kProductDomain + "c[i,j] = sum(k, a[i,k]*b[k,j])";
const std::string kTiles = "split i 4; split j 8; split k 4; reorder i0 j0 k0 i1 j1 k1; ";
const std::string kStaged = kTiles + "stage a at k0; stage b at k0; ";

Program allowing_parts(const std::string& text) {
  Program program = kernel_from(text);
  program.precision = Precision::Split;
  return program;
}

// The refusal, or what went wrong at awkward sizes.
std::string trouble_with(const std::string& text, const std::string& schedule) {
  const Program program = allowing_parts(text);
  const Outcome outcome =
      try_out(program, schedule_from(schedule), awkward_samples(program), {"interp", "sim:avx2"});
  return outcome.refusal ? outcome.refusal->message() : outcome.fault + join(outcome.misfits, "\n");
}

TEST(SplitTile, MakesTheGoldenTree) {
  const std::string schedule = kTiles + "stage b at k0; split_operands c";
  expect_golden("attention/split_operands",
                to_string(apply_schedule(allowing_parts(kProduct), schedule_from(schedule))));
}

TEST(SplitTile, KeepsResults) {
  const std::string split = "split_operands c";
  EXPECT_EQ(trouble_with(kProduct, kStaged + split), "");
  EXPECT_EQ(trouble_with(kProduct, kTiles + "stage b at k0; " + split), "");
  EXPECT_EQ(trouble_with(kProductDomain + "c[i,j] += a[k,i]*b[j,k]", kStaged + split), "");
  EXPECT_EQ(trouble_with(kProductDomain + "c[i,j] = sum(k, a[i+1,k]*b[k+2,j])", kStaged + split), "");
  EXPECT_EQ(trouble_with(kProductDomain + "c[i,j] = sum(k, a[2*i,k]*b[k,1,j])", kStaged + split), "");
  EXPECT_EQ(trouble_with(kProductDomain + "c[i,j] = sum(k, 2*a[i,k]*b[k,j])",
                         "extract c over i k as x; split c.i 4; split j 8; split c.k 4; reorder i0 j0 k0 i1 "
                         "j1 k1; stage x at k0; " +
                             split),
            "");
}

TEST(SplitTile, SaysWhyItRefuses) {
  EXPECT_TRUE(has_text(refusal_of(kProduct, kStaged + "split_operands c"), "--precision split"));
  EXPECT_TRUE(has_text(trouble_with(kProduct, "split j 8; stage b at j0; split_operands c"),
                       "Put the three loops of its tile innermost"));
  const std::string triangle = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l and k<=i}\n";
  EXPECT_TRUE(has_text(
      trouble_with(
          triangle + "c[i,j] = sum(k, a[i,k]*b[k,j])",
          "split k 4; split i 4; split j 8; reorder i0 j0 k0 i1 j1 k1; stage b at k0; split_operands c"),
      "picks neither whole operands nor whole sums"));
}

}  // namespace
}  // namespace tw
