// Steps that are simple alone and subtle together.
#include "common/expectations.h"

namespace tw {
namespace {

TEST(Guards, ProtectTheBoundsOfInnerLoops) {
  EXPECT_TRUE(is_right("csr", "split i 3"));
  EXPECT_TRUE(is_right("csr", "inline first; inline last; split i 3; split k 2; unroll i1"));
}

TEST(Copies, SkipTheCellsOfATemporaryThatWereNeverWritten) {
  EXPECT_TRUE(is_right("padded_read", "stage x at i; stage x_tile at i in y"));
  EXPECT_TRUE(is_right("conditional_temporary", "stage t at i in y"));
  EXPECT_TRUE(is_right("triangular_product",
                       "extract c over i k; split i 4; split j 4; reorder i0 j0 k i1 j1; "
                       "stage a at c.j0 as far; stage far at c.k in c"));
}

TEST(Copies, ReadATemporaryThatSeveralStatementsHaveDefined) {
  EXPECT_TRUE(is_right("branches", "stage t at i in y"));
  EXPECT_TRUE(is_right("running_scalar", "stage s at j"));
}

TEST(Extract, SkipsTheCellsOfATemporaryThatWereNeverWritten) {
  EXPECT_TRUE(is_right("conditional_temporary", "fission i; extract y over i"));
}

TEST(Sink, GivesTheTilesGuardToTheTermsOfAReduction) {
  EXPECT_TRUE(is_right("nested_reductions", "split i 3; sink s into j"));
}

TEST(Sink, KeepsTheInitialValueOfAReductionOverNothing) {
  EXPECT_TRUE(
      is_right("domain {[i,j,k]: 0<=i<m and 0<=j,k<n}\ny[i] = sum(j, sum(k, x[i,j,k]))", "sink y into k"));
}

}  // namespace
}  // namespace tw
