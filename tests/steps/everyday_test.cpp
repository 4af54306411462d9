// The five steps with fixed spellings, as people combine them, on every target and on this processor.
#include "common/expectations.h"
#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw {
namespace {

class Everyday : public CompilingTest {
 protected:
  static testing::AssertionResult works(const std::string& kernel, const std::string& schedule) {
    return is_right(kernel, schedule, concat(kEmulated, {"cpu"}));
  }
};

TEST_F(Everyday, TilesThatAreUnrolledAndParallel) {
  EXPECT_TRUE(works("dense_layer", "split i 4; unroll i1; parallel i0"));
}

TEST_F(Everyday, VectorsAlongTheRowsOfAProductWithAnEpilogue) {
  EXPECT_TRUE(works("dense_layer", "reorder i k j; vectorize j 8; parallel i"));
}

TEST_F(Everyday, ThreadsAndVectorsOnOneLoop) {
  EXPECT_TRUE(works("stencil", "parallel i j; vectorize j 8"));
}

TEST_F(Everyday, ARecurrenceCanBeSplitButNotSharedOut) {
  EXPECT_TRUE(works("prefix_sum", "split i 4; unroll i1"));
  for (const char* step : {"parallel i0", "parallel i1", "vectorize i1 4", "reorder i1 i0"})
    EXPECT_TRUE(has_text(refusal_of("prefix_sum", std::string("split i 4; ") + step), " of x writes x["));
}

TEST_F(Everyday, VectorsOfSparseRows) {
  EXPECT_TRUE(works("csr", "vectorize i 8"));
  EXPECT_TRUE(works("csr_matrix", "split i 4; parallel i0; vectorize j 8"));
}

TEST_F(Everyday, VectorsUnderConditions) {
  EXPECT_TRUE(works("data_condition", "vectorize j 8"));
  EXPECT_TRUE(works("padded_read", "vectorize i 8"));
}

// Whatever the kernel, each of them is either refused for a reason or right.
TEST(EveryKernel, TakesTheFixedSpellingsOnItsOutermostLoop) {
  for (const CorpusKernel& kernel : corpus()) {
    SCOPED_TRACE(kernel.name);
    const Program program = kernel_from(kernel.text);
    const std::string loop = sites_in(program.body).back().loops.at(0)->name;
    const std::string tiled = fmt::format("split {0} 4; unroll {0}1", loop);
    EXPECT_TRUE(is_right(kernel.text, tiled));
    for (const std::string& schedule :
         {fmt::format("{}; parallel {}0", tiled, loop), fmt::format("vectorize {} 8", loop)}) {
      const std::string refusal = refusal_of(kernel.text, schedule);
      EXPECT_TRUE(refusal == "accepted" ? is_right(kernel.text, schedule) : has_text(refusal, ": iteration"));
    }
  }
}

}  // namespace
}  // namespace tw
