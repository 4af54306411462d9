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

TEST(Interplay, TrimKeepsTheGuardThatAnEmptySumNeedsForItsCondition) {
  EXPECT_TRUE(is_right("domain {[i]: 0<=i<m}\ndomain {[k]: i<k<m}\ny[i] = sum(k, x[i,k]) if w[i] > 1 else 0",
                       "split i 8; fission i1 after y_sum; split i0 8; trim i01 finite"));
}

TEST(Interplay, ARingIsNotRefilledWhileALoopStillReadsItsBoundsFromIt) {
  EXPECT_TRUE(
      is_right("domain {[t]: 0<=t<l}\ndomain {[i]: 0<=i<n}\ndomain {[k]: first<=k<last}\narg start, at: i32\n"
               "arg u: [n,n]\ny[t] = 1\nfor i\n<> first = start[i] // 2\n<> last = at[i]\n"
               "u[i,k] = u[i,k] + 1 {id=u}\nv[i,k] += 2 {inames=i:k}\nend\narg v: [n,n]",
               "split t 4; bind t1; storage first shared; split i 2 lead=1; ring first 2"));
}

TEST(Interplay, VectorsDoNotFailWhereTheirLoadsAreTooIntricateToProve) {
  EXPECT_TRUE(is_close("window_in_domain",
                       "factor o; online top 3 optimistic; split i 4; trim j0; split shift.i0 4; reorder j0 "
                       "i00; vectorize i00 2"));
}

}  // namespace
}  // namespace tw
