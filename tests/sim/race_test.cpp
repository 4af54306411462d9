#include "sim/modules.h"

namespace tw {
namespace {

const Expr kNext = floor_mod(kThread + 1, 4);
const Store kFill = put("s", kThread, at("x", kThread));

If only(int64_t thread, Instruction instruction) {
  return {equal(kThread, integer(thread)), {std::move(instruction)}};
}

For shared_loop(Block body) {
  return {.name = "i",
          .begin = integer(1),
          .end = integer(4),
          .step = 2,
          .sharing = For::Sharing::Static,
          .body = std::move(body)};
}

/// Copies four elements from x[first + 4*thread] to destination[4*thread].
AsyncCopy copy(int64_t first, const std::string& destination = "s") {
  return {destination, {kThread * 4}, at("x", kThread * 4 + first, 4), {}, "copy"};
}

TEST(Race, ABarrierLetsThreadsExchangeValues) {
  EXPECT_EQ(run(gpu_module({kFill, Barrier{}, put("y", kThread, at("s", kNext))})), (Floats{1, 2, 3, 0}));
}

TEST(Race, IsFoundWhicheverThreadRunsFirst) {
  const Store write = put("s", kZero, number(1));
  const Store read = put("y", kZero, at("s", kZero));
  EXPECT_TRUE(
      faults(gpu_module({only(1, write), only(2, read)}), Fault::Race,
             "Race in kernel main: thread 2 of block 0 reads s[0] in statement set_y, and thread 1 of "
             "block 0 writes s[0] in statement set_s. No barrier separates them."));
  EXPECT_TRUE(
      faults(gpu_module({only(2, write), only(1, read)}), Fault::Race, "thread 1 of block 0 reads s[0]"));
}

TEST(Race, TwoWritesConflict) {
  EXPECT_TRUE(
      faults(gpu_module({put("y", kZero, number(1))}), Fault::Race, "thread 0 of block 0 writes y[0]"));
}

TEST(Race, AWritersOwnReadDoesNotHideAnothers) {
  for (int writer = 0; writer < 4; ++writer) {
    const Block body{kFill, Barrier{}, Let{"v", at("s", kZero)}, only(writer, put("s", kZero, number(1)))};
    EXPECT_TRUE(faults(gpu_module(body), Fault::Race, "reads s[0] in the value of v"));
  }
}

TEST(Race, BarriersDoNotOrderBlocks) {
  const Block body{Let{"v", at("y", kZero)}, Barrier{},
                   If{equal(block_index(), integer(2)), {only(3, put("y", kZero, number(1)))}}};
  EXPECT_TRUE(faults(gpu_module(body, {}, 3), Fault::Race,
                     "of block 0 reads y[0] in the value of v. Nothing orders the blocks of a launch."));
}

TEST(Race, LaunchesAreOrdered) {
  Module module = gpu_module({put("w", kThread, at("x", kThread))}, {{"w", buffer(Space::Workspace, 4)}});
  module.kernels.push_back({.name = "second", .threads = 4, .body = {put("y", kThread, at("w", kNext))}});
  module.host.emplace_back(Launch{"second", integer(1)});
  EXPECT_EQ(run(module), (Floats{1, 2, 3, 0}));
}

TEST(Race, AReadAheadOfAnotherBlocksWriteIsARace) {
  const If roles{equal(block_index(), kZero), {Let{"v", at("w", kThread)}}, {put("w", kThread, number(1))}};
  EXPECT_TRUE(faults(gpu_module({roles, Barrier{}}, {{"w", buffer(Space::Workspace, 4)}}, 2), Fault::Race,
                     "thread 0 of block 1 writes w[0]"));
}

TEST(Race, OverlappingBuffersAreOneMemory) {
  const Store bytes = put("t", kNext * 4 + 1, integer(1, Type::U8));
  EXPECT_TRUE(
      faults(gpu_module({kFill, Declare{"t"}, bytes}, {{"t", buffer(Space::Shared, 16, 0, Type::U8)}}),
             Fault::Race, "writes s[1] in statement set_s, and thread 0 of block 0 writes t[5]"));
}

TEST(Race, ADeclareHidesNoRaceWithTheLifeBefore) {
  Block body{Declare{"s"}, kFill, Barrier{}, put("y", kThread, at("s", kNext))};
  const Buffers buffers{{"s", buffer(Space::Shared, 4)}};
  EXPECT_TRUE(faults(gpu_module({repeat("i", 2, body)}, buffers), Fault::Race, "No barrier"));
  body.emplace_back(Barrier{});
  EXPECT_EQ(run(gpu_module({repeat("i", 2, body)}, buffers)), (Floats{1, 2, 3, 0}));
}

TEST(Race, IterationsOfASharedLoopAreUnordered) {
  EXPECT_TRUE(
      faults(cpu_module({shared_loop({put("y", kI, at("y", kI + 2))})}), Fault::Race,
             "Race in parallel loop i: iteration i=3 writes y[3] in statement set_y, and iteration i=1 "
             "reads y[3]"));
}

TEST(Race, ASharedLoopIsOrderedWithWhatSurroundsIt) {
  const Block host{put("y", kZero, number(5)), shared_loop({put("y", kI, at("y", kZero))}),
                   put("y", kZero, at("y", integer(1)) + at("y", integer(3)))};
  EXPECT_EQ(run(cpu_module(host)), (Floats{10, 5, -1, 5}));
}

TEST(Race, IterationsShareOnlyWhatIsDeclaredOutside) {
  const Store write = put("p", kZero, at("x", kI));
  const Store read = put("y", kI, at("p", kZero));
  for (const Space space : {Space::Private, Space::Worker}) {
    EXPECT_EQ(run(cpu_module({shared_loop({Declare{"p"}, write, read})}, {{"p", buffer(space, 1)}})),
              (Floats{-1, 1, -1, 3}));
  }
  EXPECT_TRUE(
      faults(cpu_module({Declare{"p"}, shared_loop({write, read})}, {{"p", buffer(Space::Private, 1)}}),
             Fault::Race, "writes p[0]"));
}

TEST(Uninitialised, SharedMemoryThatNoThreadWrites) {
  EXPECT_TRUE(faults(gpu_module({kFill, Barrier{}, put("y", kThread, at("s", kThread + 1))}),
                     Fault::Uninitialised, "thread 3 of block 0 reads s[4] in statement set_y, but nothing"));
}

TEST(Uninitialised, ABlockInheritsNoSharedMemory) {
  const If roles{equal(block_index(), kZero), {kFill}, {put("y", kThread, at("s", kThread))}};
  EXPECT_TRUE(faults(gpu_module({roles}, {}, 2), Fault::Uninitialised, "of block 1 reads s[0]"));
}

TEST(Uninitialised, ADeclareForgets) {
  const Block body{Declare{"t"}, If{equal(kI, kZero), {put("t", kThread, number(1))}},
                   put("y", kThread, at("t", kThread))};
  for (const Space space : {Space::Private, Space::Shared}) {
    EXPECT_TRUE(faults(gpu_module({repeat("i", 2, body)}, {{"t", buffer(space, 4)}}), Fault::Uninitialised,
                       "reads t[0] in statement set_y at i=1"));
  }
}

TEST(Uninitialised, AnOverlappingBufferDestroysTheContents) {
  const Block body{kFill, Declare{"t"}, put("t", kThread, number(1)), put("y", kThread, at("s", kThread))};
  EXPECT_TRUE(faults(gpu_module(body, {{"t", buffer(Space::Shared, 4)}}), Fault::Uninitialised,
                     "Those bytes last held t[0]."));
}

TEST(Uninitialised, TheWorkspaceStartsEmpty) {
  const Buffers buffers{{"w", buffer(Space::Workspace, 4)}};
  EXPECT_TRUE(
      faults(gpu_module({put("y", kThread, at("w", kThread))}, buffers), Fault::Uninitialised, "w[0]"));
  EXPECT_TRUE(faults(cpu_module({put("y", kZero, at("w", kZero))}, buffers), Fault::Uninitialised, "w[0]"));
}

TEST(Uninitialised, AWorkerSeesOnlyItsOwnIteration) {
  const Block host{Declare{"w"}, put("w", kZero, number(1)), shared_loop({put("y", kI, at("w", kZero))})};
  EXPECT_TRUE(faults(cpu_module(host, {{"w", buffer(Space::Worker, 1)}}), Fault::Uninitialised,
                     "iteration i=1 reads w[0]"));
}

TEST(Uninitialised, IsReportedRatherThanWhatItLeadsTo) {
  const Store gather = put("y", kThread, at("x", cast(Type::Index, at("s", kThread)) - 1));
  EXPECT_TRUE(faults(gpu_module({gather}), Fault::Uninitialised, "reads s[0]"));
}

TEST(AsyncCopy, ItsThreadNeedsAWait) {
  const Store own = put("y", kThread, at("s", kThread * 4));
  EXPECT_EQ(run(gpu_module({copy(0), AsyncCommit{}, AsyncWait{0}, own})), (Floats{0, 4, 8, 12}));
  EXPECT_TRUE(
      faults(gpu_module({copy(0), AsyncCommit{}, Barrier{}, own}), Fault::Race, "no wait has covered it"));
}

TEST(AsyncCopy, OtherThreadsNeedABarrierAfterTheWait) {
  const Store other = put("y", kThread, at("s", kNext * 4));
  EXPECT_EQ(run(gpu_module({copy(0), AsyncCommit{}, AsyncWait{0}, Barrier{}, other})), (Floats{4, 8, 12, 0}));
  EXPECT_TRUE(
      faults(gpu_module({copy(0), AsyncCommit{}, Barrier{}, AsyncWait{0}, other}), Fault::Race, "s[4]"));
}

TEST(AsyncCopy, AWaitCoversOnlyCommittedCopies) {
  EXPECT_TRUE(faults(gpu_module({copy(0), AsyncWait{0}, put("s", kThread * 4, number(1))}), Fault::Race,
                     "no wait has covered it"));
}

TEST(AsyncCopy, AWaitLeavesTheNewestGroups) {
  const auto reading = [](const std::string& name, int empty_groups) {
    Block body{Declare{"t"}, copy(0), AsyncCommit{}, copy(16, "t"), AsyncCommit{}};
    body.insert(body.end(), empty_groups, AsyncCommit{});
    body.insert(body.end(), {AsyncWait{1}, put("y", kThread, at(name, kThread * 4))});
    return gpu_module(body, {{"t", buffer(Space::Shared, 16, 128)}});
  };
  EXPECT_EQ(run(reading("s", 0)), (Floats{0, 4, 8, 12}));
  EXPECT_TRUE(faults(reading("t", 0), Fault::Race, "no wait has covered it"));
  EXPECT_EQ(run(reading("t", 1)), (Floats{16, 20, 24, 28}));
}

TEST(AsyncCopy, RacesWithEarlierReads) {
  const Block body{kFill, Barrier{}, put("y", kThread, at("s", kThread)), copy(0)};
  EXPECT_TRUE(faults(gpu_module(body), Fault::Race, "writes s[1] in statement copy"));
}

TEST(AsyncCopy, ItsSourceMustNotChangeUntilTheWait) {
  AsyncCopy from_y = copy(0);
  from_y.source = at("y", kThread * 4, 4);
  EXPECT_TRUE(
      faults(gpu_module({from_y, AsyncCommit{}, Barrier{}, put("y", kThread, number(1)), AsyncWait{0}}),
             Fault::Race, "is copying it asynchronously"));
}

TEST(AsyncCopy, FillsInactiveLanesWithZeros) {
  AsyncCopy edge = copy(60);
  edge.lane_count = select(equal(kThread, kZero), integer(2), kZero);
  const Block body{edge, AsyncCommit{}, AsyncWait{0}, put("y", kThread * 4, at("s", kThread * 4, 4))};
  EXPECT_EQ(run(gpu_module(body), 6), (Floats{60, 61, 0, 0, 0, 0}));
}

TEST(AsyncCopy, ItsLaneCountIsNotClamped) {
  for (const int64_t count : {-1, 5}) {
    AsyncCopy edge = copy(0);
    edge.lane_count = integer(count);
    EXPECT_TRUE(faults(gpu_module({edge}), Fault::OutOfBounds, "this copy moves from 0 to 4"));
  }
}

TEST(AsyncCopy, APartialOneIsAlignedToo) {
  AsyncCopy edge = copy(1);
  edge.lane_count = integer(1);
  EXPECT_TRUE(faults(gpu_module({edge}), Fault::Misaligned, "x[1]"));
}

TEST(AsyncCopy, MayBeUnfinishedWhenItsBlockEnds) {
  EXPECT_NO_THROW(run(gpu_module({copy(0)}, {}, 2)));
}

}  // namespace
}  // namespace tw
