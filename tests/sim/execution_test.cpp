#include "sim/modules.h"

namespace tw {
namespace {

Expr part_of_x(const Expr& subscript, const Expr& count) {
  return Expr(
      {.op = Op::LoadPart, .type = Type::F32, .lanes = 4, .name = "x", .operands = {subscript, count}});
}

TEST(Execution, LoopsStepAndConditionsBranch) {
  const If branch{less(kI, integer(3)), {put("y", kI, number(7))}, {put("y", kI, at("x", kI))}};
  const For odd{.name = "i", .begin = integer(1), .end = integer(6), .step = 2, .body = {branch}};
  const For never = repeat("i", 0, {put("y", kZero, number(9))});
  EXPECT_EQ(run(cpu_module({odd, never}), 8), (Floats{-1, 7, -1, 3, -1, 5, -1, -1}));
}

TEST(Execution, SizesAndScalarsReachKernels) {
  Module module = gpu_module({If{less(kThread, var("n")), {put("y", kThread, var("alpha", Type::F32))}}});
  module.signature.sizes = {{"n"}};
  module.signature.scalars = {{"alpha", Type::F32}};
  module.buffers["y"].shape = {var("n")};
  Floats y(4);
  simulate(module, {.sizes = {3}, .scalars = {0.1}, .arrays = {nullptr, y.data()}});
  EXPECT_EQ(y, (Floats{0.1F, 0.1F, 0.1F, 0}));
}

TEST(Execution, ALetKeepsItsValue) {
  const Block body{put("y", kZero, number(1)), Let{"old", at("y", kZero) + number(1)},
                   put("y", kZero, number(2) * number(3)), put("y", integer(1), var("old", Type::F32))};
  EXPECT_EQ(run(cpu_module(body), 2), (Floats{6, 2}));
}

TEST(Execution, ScalarConditionsSkipWhatDoesNotMatter) {
  const Expr outside = at("x", integer(64));
  const Expr no = less(at("x", kZero), number(0));
  const Expr test = less(outside, number(0));
  const Block body{put("y", kZero, select(no, outside, number(5))),
                   put("y", integer(1), cast(Type::F32, binary(Op::And, no, test))),
                   put("y", integer(2), cast(Type::F32, binary(Op::Or, negation(no), test)))};
  EXPECT_EQ(run(cpu_module(body), 3), (Floats{5, 0, 1}));
}

TEST(Execution, VectorsWorkLaneByLane) {
  const Expr v = var("v", Type::F32, 4);
  const Expr reversed = pack({lane(v, 3), lane(v, 2), lane(v, 1), lane(v, 0)});
  const Expr sum = call(Function::Fma, {v, broadcast(number(10), 4), reversed});
  const Block body{Let{"v", at("x", integer(1), 4)}, put("y", kZero, select(less(v, reversed), sum, v))};
  EXPECT_EQ(run(cpu_module(body)), (Floats{14, 23, 3, 4}));
}

TEST(Execution, APartialLoadGivesZeros) {
  EXPECT_EQ(run(cpu_module({put("y", kZero, part_of_x(integer(62), integer(2)))})), (Floats{62, 63, 0, 0}));
  EXPECT_EQ(run(cpu_module({put("y", kZero, part_of_x(integer(99), integer(-5)))})), (Floats{0, 0, 0, 0}));
  EXPECT_EQ(run(cpu_module({put("y", kZero, part_of_x(integer(60), integer(9)))})), (Floats{60, 61, 62, 63}));
}

TEST(Execution, APartialStoreLeavesTheRest) {
  Store store = put("y", kZero, at("x", integer(4), 4));
  store.lane_count = integer(3);
  EXPECT_EQ(run(cpu_module({store})), (Floats{4, 5, 6, -1}));
}

TEST(Execution, HostLoopsLaunchKernelsWithTheirVariables) {
  Module module = gpu_module({If{equal(kThread, kZero), {put("y", kI * 2 + block_index(), at("x", kI))}}});
  module.kernels[0].captures = {"i"};
  module.host = {repeat("i", 3, {Launch{"main", kI}})};
  EXPECT_EQ(run(module, 6), (Floats{-1, -1, 1, -1, 2, 2}));
}

TEST(Execution, EachThreadHasItsOwnPrivateBuffer) {
  const Block body{Declare{"p"}, put("p", kZero, at("x", kThread)), Barrier{},
                   put("y", kThread, at("p", kZero))};
  EXPECT_EQ(run(gpu_module(body, {{"p", buffer(Space::Private, 1)}})), (Floats{0, 1, 2, 3}));
}

TEST(Bounds, EachAxisIsChecked) {
  const Buffer tile{.shape = {integer(4), integer(2)}, .space = Space::Shared, .offset = kZero};
  const Store store{"s", {kZero, kThread}, number(1), {}, "fill", {.line = 3}};
  EXPECT_TRUE(
      faults(gpu_module({Declare{"s"}, store}, {{"s", tile}}), Fault::OutOfBounds,
             "Out-of-bounds access in kernel main: thread 2 of block 0 writes s[0,2] in statement fill "
             "(line 3), but the shape is s[4,2]."));
}

TEST(Bounds, EveryLaneIsChecked) {
  EXPECT_TRUE(faults(cpu_module({repeat("i", 64, {put("y", kZero, at("x", kI, 4))})}), Fault::OutOfBounds,
                     "reads 4 elements from x[61] in statement set_y at i=61"));
}

TEST(Bounds, ABufferMustFitItsMemory) {
  EXPECT_TRUE(faults(
      gpu_module({Declare{"t"}, put("t", kThread * 16, number(1))}, {{"t", buffer(Space::Shared, 64, 128)}}),
      Fault::OutOfBounds, "bytes 256 to 259 of shared memory, which has only 256"));
  EXPECT_TRUE(faults(cpu_module({put("w", integer(64), number(1))}, {{"w", buffer(Space::Workspace, 65)}}),
                     Fault::OutOfBounds, "of the workspace, which has only 256"));
}

TEST(Bounds, ATouchMayMissButItsSubscriptsMayNot) {
  EXPECT_NO_THROW(run(cpu_module({Touch{"x", {integer(99)}}})));
  EXPECT_TRUE(faults(cpu_module({Touch{"y", {cast(Type::Index, at("x", integer(-1)))}}}), Fault::OutOfBounds,
                     "x[-1]"));
}

TEST(Alignment, AGpuVectorStartsAtAMultipleOfItsSize) {
  EXPECT_TRUE(
      faults(gpu_module({put("y", kThread * 4, at("x", kThread * 2, 4))}), Fault::Misaligned,
             "thread 1 of block 0 reads 16 bytes from x[2] in statement set_y, but they start at byte 8"));
}

TEST(Alignment, ArgumentsAreOnlyAsAlignedAsTheModuleAssumes) {
  Module module = gpu_module({put("y", kThread * 4, at("x", kThread * 4, 4))});
  EXPECT_EQ(run(module), (Floats{0, 1, 2, 3}));
  module.argument_alignment = 8;
  EXPECT_TRUE(faults(module, Fault::Misaligned, "x is only known to be aligned to 8 bytes"));
}

TEST(Alignment, RegistersNeedNone) {
  const Block body{Declare{"p"}, put("p", integer(1), at("x", kZero, 4)),
                   put("y", kThread, at("p", kThread + 1))};
  EXPECT_EQ(run(gpu_module(body, {{"p", buffer(Space::Private, 5)}})), (Floats{0, 1, 2, 3}));
}

TEST(Alignment, ABufferOfVectorsTakesOnlyWholeOnes) {
  Buffer vectors = buffer(Space::Private, 8);
  vectors.lanes = 4;
  EXPECT_TRUE(faults(cpu_module({Declare{"p"}, put("p", integer(2), at("x", kZero, 4))}, {{"p", vectors}}),
                     Fault::Misaligned, "from p[2]"));
}

TEST(Deadlock, AThreadNeverReachesTheBarrier) {
  EXPECT_TRUE(faults(gpu_module({If{less(kThread, integer(3)), {Barrier{}}}}), Fault::Deadlock,
                     "in block 0, thread 0 waits at barrier 1, but thread 3 has finished."));
}

TEST(Deadlock, ThreadsWaitAtDifferentBarriers) {
  EXPECT_TRUE(faults(gpu_module({If{less(kThread, integer(2)), {Barrier{}}, {Barrier{}}}}), Fault::Deadlock,
                     "thread 0 waits at barrier 1, but thread 2 waits at barrier 2."));
}

TEST(Deadlock, BlocksMayDisagree) {
  EXPECT_NO_THROW(run(gpu_module({If{equal(block_index(), kZero), {Barrier{}}}}, {}, 2)));
}

}  // namespace
}  // namespace tw
