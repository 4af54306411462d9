// Threads that share a reduction merge their results, by shuffles where they can.
#include "common/expectations.h"
#include "lower/blocks.h"

namespace tw {
namespace {

const Targets kWarps{"sim:sm_80", "sim:gfx942", "sim:opencl", "sim:avx2"};

int count_shuffles(const std::string& schedule, const std::string& target) {
  int shuffles = 0;
  const Module module = lower_verified(scheduled("matrix_vector", schedule), parse_target(target));
  visit(module.kernels.at(0).body, [&](const Instruction& instruction) {
    for (const Expr& expr : expressions_of(instruction))
      visit(expr, [&](const Expr& node) { shuffles += node->op == Op::Shuffle ? 1 : 0; });
  });
  return shuffles;
}

TEST(MergeThreads, IsRightForAnyShapeOfBlock) {
  for (const char* schedule :
       {"split i 8; split j 8; grid i0; bind i1 j1", "split i 4; split j 16; grid i0; bind j1 i1",
        "split i 3; split j 5; grid i0; bind i1 j1", "split i 16; split j 12; grid i0; bind i1 j1",
        "split j 128; grid i; bind j1", "split j 67; bind j1", "split j 16 4; grid i; bind j2 j1",
        "split j 64; reorder j1 j0; grid i; bind j1", "split j 64; vectorize i 2; bind j1"}) {
    EXPECT_TRUE(is_right("matrix_vector", schedule, kWarps));
  }
}

TEST(MergeThreads, IsRightForEveryKindOfReduction) {
  for (const char* kernel :
       {"two_reductions", "row_centring", "any_positive", "lower_triangle", "conditional_temporary"})
    EXPECT_TRUE(is_right(kernel, "split i 8; split j 8; grid i0; bind i1 j1", kWarps));
  EXPECT_TRUE(is_right("csr", "split i 16; split k 4; grid i0; bind i1 k1", kWarps));
  EXPECT_TRUE(is_right("total", "split i 8; split j 8; bind i1 j1", kWarps));
}

TEST(MergeThreads, TellsTheThreadsOfALargerNest) {
  const std::string kernel =
      "domain {[i,j,k]: 0<=i<m and 0<=j<LENGTH and 0<=k<128}\n<> s[i] = sum(j, x[i,j])\ny[i,k] = s[i]";
  for (const char* length : {"5", "32", "64"})
    EXPECT_TRUE(is_right(std::string(kernel).replace(kernel.find("LENGTH"), 6, length),
                         "grid i; bind j; bind k", kWarps));
}

TEST(MergeThreads, ShufflesWithinAWarp) {
  const std::string schedule = "split j 256; grid i; bind j1";
  EXPECT_EQ(count_shuffles(schedule, "sim:sm_80"), 5);
  EXPECT_EQ(count_shuffles(schedule, "sim:gfx942"), 6);
  EXPECT_EQ(count_shuffles(schedule, "sim:opencl"), 0);
  EXPECT_EQ(count_shuffles("split j 24; grid i; bind j1", "sim:sm_80"), 0) << "the warp is not whole";
}

}  // namespace
}  // namespace tw
