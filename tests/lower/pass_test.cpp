// What each pass does, seen in the IR just after it. Each schedule is also run.
#include "common/expectations.h"
#include "ir/tree.h"

namespace tw {
namespace {

const std::string kCpu = "sim:avx2";
const std::string kGpu = "sim:sm_80";

class Lowered {
 public:
  Lowered(const std::string& kernel, const std::string& schedule, const std::string& target,
          const Sizes& fixed = {}, const LowerOptions& options = {}) {
    EXPECT_TRUE(is_right(kernel, schedule, {target}));
    module = lower(scheduled(kernel, schedule, fixed), parse_target(target), options,
                   [&](std::string_view pass, const Program* tree, const Module* code) {
                     texts_[std::string(pass)] = tree != nullptr ? to_string(*tree) : to_string(*code);
                   });
  }

  [[nodiscard]] testing::AssertionResult shows(const std::string& pass, const std::string& text) const {
    return has_text(texts_.at(pass), text);
  }
  [[nodiscard]] testing::AssertionResult has(const std::string& text) const {
    return has_text(to_string(module), text);
  }

  Module module;

 private:
  std::map<std::string, std::string> texts_;
};

testing::AssertionResult does_not_fit(const std::string& kernel, const std::string& schedule,
                                      const std::string& target, const std::string& reason) {
  const Program program = scheduled(kernel, schedule);
  return fails_with(reason, [&] { lower(program, parse_target(target)); });
}

const std::string kPacked =
    "split i 4; split j 8; split k 4; reorder i0 j0 k0 k1 i1 j1; stage a at k0 as ap; stage b at k0 as bp;"
    "stage c at k0 as sums register; vectorize c.j1 8; unroll c.i1;";
const std::string kBlocks =
    "split i 8 2; split j 8 2; split k 4; reorder i0 j0 k0 i1 j1 k1 i2 j2; grid i0 j0; bind i1 j1;"
    "stage a at k0 as sa shared; stage b at k0 as sb shared; stage c at j0 as sums register;";

TEST(MapLoops, ACpuRunsOneChainInParallel) {
  const Lowered lowered("product", "split j 4; grid i; bind j1; parallel j0", kCpu);
  EXPECT_TRUE(lowered.shows(
      "map loops", "for i in 0..m @parallel\n  for j0 in 0..(n + 3) // 4 @parallel\n    for j1 in 0..4\n"));
}

TEST(MapLoops, AGpuRunsOuterSequentialLoopsOnTheHost) {
  const Lowered lowered("time_steps", "parallel i; parallel p", kGpu);
  ASSERT_EQ(lowered.module.kernels.size(), 2);
  EXPECT_EQ(lowered.module.kernels.front().captures, std::vector<std::string>{"s"});
  EXPECT_TRUE(lowered.has("host\n  for s in 0..3\n    launch"));
}

TEST(MapLoops, AGpuGivesUnmarkedLoopsOneThread) {
  const Lowered lowered("prefix_sum", "", kGpu);
  EXPECT_EQ(lowered.module.kernels.at(0).threads, 1);
  EXPECT_TRUE(lowered.has("on 1 blocks"));
}

TEST(MapLoops, AReducedLoopOfOneIterationJoinsNoChain) {
  const Lowered lowered("convolution", "split k 4; parallel i k0", kGpu);
  EXPECT_EQ(lowered.module.kernels.size(), 1);
}

TEST(PadTails, ATileOfFilledOperandsHasNoGuards) {
  const Lowered lowered("product", kPacked, kCpu);
  EXPECT_TRUE(lowered.shows("pad tails", "bp[k1,j1] = b[4*k0 + k1,8*j0 + j1] if 8*j0 + j1 < n else 0\n"));
  EXPECT_TRUE(lowered.shows("pad tails", "sums[i1,j1] = sum(k1, ap[i1,k1]*bp[k1,j1])\n"));
}

TEST(PadTails, TermsThatZerosWouldChangeKeepTheirGuard) {
  EXPECT_TRUE(Lowered("tropical_product", kPacked + "unroll c.k1", kCpu)
                  .shows("pad tails", "if 4*k0 + k1 < l else 2147483647)"));
  EXPECT_TRUE(Lowered("product_with_prologue", kPacked + "unroll c.k1; stage s at k0", kCpu)
                  .shows("pad tails", "if 4*k0 + k1 < l else 0)"));
}

TEST(StartReductions, RegistersAreClearedAndMemoryIsOverwritten) {
  const Lowered lowered("product", kPacked, kCpu);
  EXPECT_TRUE(lowered.shows("start reductions", "c_init: sums[i1,j1] = 0\n"));
  EXPECT_TRUE(lowered.shows("start reductions", "= sums[i1,j1] if k0 == 0 else c["));
}

TEST(SpreadOverThreads, CopiesToSharedMemoryAreWideAndCooperative) {
  const Lowered lowered("product", kBlocks, kGpu, {{"m", 16}, {"n", 16}, {"l", 16}});
  EXPECT_TRUE(lowered.shows("spread over threads", "_thread in 0..4 @thread("));
  EXPECT_TRUE(lowered.has("].x4"));
}

TEST(SpreadOverThreads, ACopyWhoseIterationsShareCellsStaysInOrder) {
  EXPECT_TRUE(is_right("scatter", "stage y at i shared; split i 4; fission i1", kSimulatedGpus));
}

TEST(SplitVectors, LanesMoveInsideLoopsThatTheyShare) {
  const Lowered lowered("dense_layer", "vectorize j 8", kCpu);
  EXPECT_TRUE(lowered.shows("split vectors", "local c_sum: f32[8]"));
  EXPECT_TRUE(lowered.shows("split vectors", "for k in 0..l\n      for lane' in 0..8"));
}

TEST(SplitVectors, LanesStayOutsideLoopsThatDiffer) {
  EXPECT_TRUE(Lowered("csr", "vectorize i 4", kCpu).shows("split vectors", "@vector(4)\n    for k in"));
}

TEST(SplitVectors, ACopyInsideAVectorLoopIsNotVectorizedAgain) {
  EXPECT_TRUE(
      is_right("periodic", "split i 8 4; stage y at i0 shared; vectorize y_tile_out.i1 2; vectorize y.i1 2"));
  EXPECT_TRUE(is_right("scale", "split i 4; stage x at i0 shared; vectorize i0 2"));
}

TEST(ClipLoops, GuardsBecomeBounds) {
  EXPECT_TRUE(Lowered("scale", "split i 4", kCpu).has("for i1 in 0..minimum(n - 4*i0, 4)\n      y["));
  EXPECT_TRUE(Lowered("lower_triangle", "reorder j i", kCpu).has("for j in 0..n\n    for i in"));
}

TEST(ClipLoops, BoundsDoNotComeToDifferBetweenLanes) {
  EXPECT_TRUE(Lowered("scale", "split i 3; vectorize i0 4", kCpu)
                  .shows("clip loops", "for i1 in 0..minimum(n - 12*i0, 3)\n    for lane'"));
}

TEST(FlattenRingLoops, ARingRunsOnThroughTheLoopAroundIt) {
  const Lowered lowered("two_summed_axes", "split k 4; stage a at k0 as next; ring next 2", kCpu, {{"l", 8}});
  EXPECT_TRUE(lowered.shows("flatten ring loops", "for k0 in 0..6\n"));
}

TEST(ChooseMemory, EachThreadKeepsItsPartOfARegisterTile) {
  EXPECT_EQ(constant_size(Lowered("product", kBlocks, kGpu).module.buffers.at("sums").shape), 4);
}

TEST(ChooseMemory, FollowsWhoUsesATemporary) {
  const auto space_of = [](const std::string& schedule, const std::string& target) {
    return Lowered("dense_layer", schedule, target).module.buffers.at("c_sum").space;
  };
  EXPECT_EQ(space_of("parallel i", kCpu), Space::Private);
  EXPECT_EQ(space_of("reorder k j; parallel i", kCpu), Space::Worker);
  EXPECT_EQ(space_of("reorder k j; parallel j", kCpu), Space::Workspace);
  EXPECT_EQ(space_of("reorder k j; parallel i", kGpu), Space::Workspace);
  EXPECT_EQ(space_of("split j 4; reorder k j1; grid i j0; bind c_sum.j1", kGpu), Space::Shared);
}

TEST(ChooseMemory, SaysWhatDoesNotFit) {
  EXPECT_TRUE(
      does_not_fit("dense_layer", "split j 4; reorder k j1; bind c_sum.j1; storage c_sum register", kGpu,
                   "c_sum is in registers, but an element that one thread writes may be read by another"));

  EXPECT_TRUE(does_not_fit("scale", "split i 4; stage x at i0 shared; parallel y.i1", kGpu,
                           "x_tile is used by several blocks or kernels"));
  EXPECT_TRUE(does_not_fit("scale", "split i 65536; stage x at i0 register", kCpu,
                           "x_tile takes 262144 bytes of each thread's registers"));
}

TEST(ChooseMemory, DropsRingsThatAGpuCannotRunAhead) {
  EXPECT_TRUE(is_right("gather", "split i 4; parallel i0; stage x at i1 heap; ring x_tile 4"));
  EXPECT_TRUE(is_right("product_by_updates", "reorder k i j; grid i j; stage b at k; ring b_tile 3"));
  EXPECT_TRUE(is_right("csr_matrix", "parallel j; extract last over i; fuse i; ring last_part 2"));
}

TEST(AllocateShared, BuffersOverlapOnlyIfTheirLivesDoNot) {
  const Module module = Lowered("product", kBlocks + "stage c at j0 as out shared", kGpu).module;
  EXPECT_NE(module.buffers.at("sa").offset, module.buffers.at("sb").offset);
  EXPECT_EQ(module.buffers.at("sa").offset, module.buffers.at("out").offset);
  EXPECT_EQ(module.kernels.at(0).shared_bytes, 256);
}

TEST(AllocateShared, KnowsEachMachinesLimit) {
  const std::string schedule = "split i 32768; grid i0; stage x at i0 shared";
  EXPECT_TRUE(
      does_not_fit("scale", schedule, "sim:sm_75",
                   "a block needs 131072 bytes of shared memory (131072 for x_tile), and sm_75 has 65536"));
  EXPECT_EQ(lower(scheduled("scale", schedule), parse_target(kGpu)).kernels.at(0).shared_bytes, 131072);
}

TEST(PlaceBarriers, ThreadsThatKeepToThemselvesDoNotWait) {
  for (const char* schedule : {"split j 4; reorder k j1; grid i j0; bind j1; storage c_sum shared",
                               "split j 4; grid i j0; bind j1; stage b at j1 heap"})
    EXPECT_FALSE(Lowered("dense_layer", schedule, kGpu).has("barrier"));
}

TEST(PlaceBarriers, ARingInRegistersWaitsForItsSourceBeforeItsLoop) {
  EXPECT_TRUE(is_right("product", kBlocks + "stage sa at c.k1 as next register; ring next 2"));
  EXPECT_TRUE(is_right("matrix_vector",
                       "split j 4; rfactor y j1 shared; bind y.j1; stage y_partial at y_merge.j1 as next; "
                       "ring next 3; stage y at y_merge.j1 heap"));
}

TEST(PlaceBarriers, RefusesALoopThatThreadsRunUnequally) {
  EXPECT_TRUE(does_not_fit("lower_triangle", "split i 4; bind i1; stage x at j shared; ring x_tile 2", kGpu,
                           "loop j needs a barrier, but its bounds differ between the threads of a block"));
}

TEST(MakeModule, GridsSweepBands) {
  const Lowered lowered("product", "grid i j group=2", kGpu, {{"m", 4}, {"n", 4}});
  EXPECT_TRUE(lowered.has("let i_top = 2*(block // 8)"));
  EXPECT_TRUE(lowered.has("on 16 blocks"));
}

TEST(MakeModule, PrefetchesTouchEachLineOfALaterIteration) {
  EXPECT_TRUE(Lowered("matrix_vector", "split j 32; prefetch a at j0 distance=1", kCpu)
                  .has("in 0..2 @unroll(2)\n        touch a[i,32*j0 + 16*a_1 + 32]"));
}

TEST(ExpandRings, FillsRunAheadAsynchronouslyWhereTheMachineCan) {
  const Lowered ampere("product", kBlocks + "ring sa sb 3", kGpu);
  EXPECT_TRUE(ampere.has("async sa[(k0 + 2) % 3,"));
  EXPECT_TRUE(ampere.has("async wait 1"));
  const Lowered turing("product", kBlocks + "ring sa sb 3", "sim:sm_75");
  EXPECT_TRUE(turing.has(" sa[(k0 + 2) % 3,"));
  EXPECT_FALSE(turing.has("async"));
}

TEST(HoistGuards, WholeTilesRunWithoutTests) {
  EXPECT_TRUE(
      Lowered("scale", "split i 4; unroll i1", kCpu).has("n // 4)\n    for i1 in 0..4 @unroll(4)\n      y["));
}

TEST(HoistGuards, ATestIsDroppedOnlyInTheLoopThatWasUnrolled) {
  EXPECT_TRUE(is_right(
      "scale",
      "split i 5; split i0 1; reorder i1 i01 i00; parallel i01; stage y at i00 as next; ring next 3"));
}

TEST(FuseMultiplyAdds, OnlyWhereAllowedAndAvailable) {
  EXPECT_TRUE(Lowered("product", "", kCpu).has("fma("));
  EXPECT_FALSE(Lowered("product", "", "sim:portable").has("fma("));
  EXPECT_FALSE(Lowered("product", "", kCpu, {}, {.fuse_multiply_add = false}).has("fma("));
}

TEST(VectorizeStatements, ACpuMasksTheEdgeAndKeepsTilesInVectors) {
  EXPECT_TRUE(Lowered("scale", "vectorize i 8", kCpu).has("x[8*i].x8(first n - 8*i)"));
  EXPECT_EQ(Lowered("product", kPacked + "vectorize sums_out.j1 8", kCpu).module.buffers.at("sums").lanes, 8);
}

TEST(VectorizeStatements, VectorsMayBeWiderThanTheMachines) {
  EXPECT_EQ(Lowered("dense_layer", "vectorize j 64", kCpu).module.buffers.at("c_sum").lanes, 64);
}

TEST(VectorizeStatements, AGpuLoadsWideOnlyFromAlignedArguments) {
  const std::string schedule = "parallel i; vectorize i 8";
  const Lowered aligned("scale", schedule, kGpu);
  EXPECT_TRUE(aligned.has("x[4*i].x4"));
  EXPECT_EQ(aligned.module.argument_alignment, 16);
  const Lowered unaligned("scale", schedule, kGpu, {}, {.aligned_arguments = false});
  EXPECT_FALSE(unaligned.has(".x4"));
  EXPECT_EQ(unaligned.module.argument_alignment, 1);
}

TEST(SpecialiseOnAlignment, TheHostChoosesBetweenTwoKernels) {
  const std::string schedule = "parallel i j; vectorize j 4";
  EXPECT_TRUE(Lowered("gather", schedule, kGpu).has("host\n  if n % 4 == 0\n    launch"));
  EXPECT_EQ(Lowered("gather", schedule, kGpu, {{"n", 8}}).module.kernels.size(), 1);
}

class HoistArrays : public CompilingTest {};

TEST_F(HoistArrays, ArraysInAnUnrolledLoopKeepTheirValuesOnThisProcessor) {
  const Program program =
      specialize(kernel_from(corpus_kernel("gathered_product")), {{"l", 12}, {"m", 9}, {"n", 8}});
  const Schedule schedule = schedule_from(
      "split k 4; stage c at k0 pad=4; vectorize c_tile_out.i 4; fission j; split j 8; stage c_tile at c.j1 "
      "in c");
  const Outcome outcome =
      try_out(program, schedule, {Sample(program, Sizes{{"l", 12}, {"m", 9}, {"n", 8}})}, {"cpu"});
  EXPECT_FALSE(outcome.refusal);
  EXPECT_EQ(outcome.fault, "");
  const Module module = lower(apply_schedule(program, schedule), parse_target("cpu:avx2"));
  EXPECT_NE(module.host.at(1).as<Declare>(), nullptr) << to_string(module);
}

TEST(Tidy, DropsWhatTheSizesRuleOut) {
  EXPECT_TRUE(Lowered("scale", "", kCpu, {{"n", 0}}).module.host.empty());
  EXPECT_TRUE(Lowered("transpose", "", kCpu, {{"m", 1}, {"n", 1}}).has("host\n  y[0,0] = x[0,0]\n"));
}

}  // namespace
}  // namespace tw
