#include <cmath>

#include "sim/modules.h"

namespace tw {
namespace {

Store update(Op op, const std::string& buffer, const Expr& value) {
  Store store = put(buffer, kZero, value);
  store.atomic = op;
  store.statement = "update_" + buffer;
  return store;
}

const Store kCount = update(Op::Add, "s", number(1));
const If kClear = by_thread(0, {put("s", kZero, number(0))});
const If kReport = by_thread(3, {put("y", kZero, at("s", kZero))});

TEST(Atomic, ThreadsAndBlocksUpdateOneCell) {
  EXPECT_EQ(run(gpu_module({update(Op::Add, "y", at("x", kThread))}, {}, 3), 1), Floats{17});
  EXPECT_EQ(run(gpu_module({update(Op::Max, "y", at("x", kThread))}, {}, 3), 1), Floats{3});
  EXPECT_EQ(run(gpu_module({update(Op::Min, "y", number(NAN))}), 1), Floats{-1});
  EXPECT_EQ(run(gpu_module({kClear, Barrier{}, kCount, Barrier{}, kReport}), 1), Floats{4});
}

TEST(Atomic, IterationsOfAParallelLoopUpdateOneCell) {
  For loop = repeat("i", 5, {update(Op::Add, "y", at("x", var("i")))});
  loop.sharing = For::Sharing::Static;
  EXPECT_EQ(run(cpu_module({loop}), 1), Floats{9});
  loop.body.emplace_back(Let{"seen", at("y", kZero)});
  EXPECT_TRUE(faults(cpu_module({loop}), Fault::Race, "Nothing orders the iterations"));
}

TEST(Atomic, RacesWithPlainAccessesOnEitherSide) {
  EXPECT_TRUE(faults(gpu_module({kClear, kCount}), Fault::Race,
                     "thread 1 of block 0 atomically updates s[0] in statement update_s, and thread 0 of "
                     "block 0 writes s[0]"));
  EXPECT_TRUE(faults(gpu_module({kClear, Barrier{}, kCount, kReport}), Fault::Race,
                     "reads s[0] in statement set_y, and thread"));
  const Store add = update(Op::Add, "y", number(1));
  EXPECT_TRUE(faults(gpu_module({add, by_thread(3, {put("y", kZero, number(0))})}), Fault::Race,
                     "thread 0 of block 0 atomically updates y[0]"));
  EXPECT_TRUE(faults(gpu_module({by_thread(0, {Let{"seen", at("y", kZero)}}), add}), Fault::Race,
                     "thread 0 of block 0 reads y[0]"));
}

TEST(Atomic, AReadersOwnUpdateDoesNotHideItsRead) {
  const Block body{kClear, Barrier{}, by_thread(3, {Let{"seen", at("s", kZero)}}), kCount};
  EXPECT_TRUE(faults(gpu_module(body), Fault::Race, "reads s[0] in the value of seen"));
}

TEST(Atomic, NeedsAnInitialValue) {
  EXPECT_TRUE(faults(gpu_module({kCount}), Fault::Uninitialised, "s[0] in statement update_s"));
}

Module in_waves(Block body, Buffers buffers = {}) {
  Module module = cluster_module(128, 1, std::move(body), std::move(buffers));
  module.warp_size = 64;
  return module;
}

/// The second wave stores `value` in y.
Block second_wave_stores(const Expr& value) {
  return {Let{"value", cast(Type::F32, value)},
          by_warp(1, {put("y", kThread - 64, var("value", Type::F32))})};
}

TEST(Wave, CollectivesSpan64Lanes) {
  EXPECT_EQ(run(in_waves(second_wave_stores(shuffle(cast(Type::I32, kThread), integer(33)))), 2),
            (Floats{97, 96}));
  EXPECT_EQ(run(in_waves(second_wave_stores(any_thread(equal(kThread, integer(127))))), 1), Floats{1});
  const Floats chosen = run(in_waves(second_wave_stores(elected())), 64);
  EXPECT_EQ(std::accumulate(chosen.begin(), chosen.end(), 0.0F), 1);
}

TEST(Wave, AWarpBarrierOrders64Lanes) {
  const auto passing = [](int64_t writer) {
    return in_waves(
        {by_thread(writer, {put("s", kZero, number(7))}), Barrier{Barrier::Scope::Warp}, kReport});
  };
  EXPECT_EQ(run(passing(63), 1), Floats{7});
  EXPECT_TRUE(faults(passing(64), Fault::Race, "No barrier separates them"));
}

TEST(Wave, HalfAWaveCannotShuffle) {
  Module module = in_waves({Let{"value", shuffle(number(1), integer(1))}});
  module.kernels[0].threads = 32;
  EXPECT_TRUE(faults(module, Fault::Illegal, "in a warp of only 32 threads"));
}

}  // namespace
}  // namespace tw
