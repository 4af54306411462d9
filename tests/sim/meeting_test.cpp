// Grids, barriers of every scope, and the collectives of warps.
#include "sim/modules.h"

namespace tw {
namespace {

using Scope = Barrier::Scope;

Store output(const Expr& value) {
  return put("y", kThread, cast(Type::F32, value));
}

Barrier named(int64_t barrier, int threads, bool waits = true) {
  return {Scope::Named, integer(barrier), threads, waits};
}

TEST(Grid, APersistentKernelGetsTwoClusters) {
  Module module = cluster_module(1, 2, {put("y", block_index(), cast(Type::F32, block_count()))});
  module.host = {Launch{"main", integer(6)}};
  EXPECT_EQ(run(module, 7), (Floats{6, 6, 6, 6, 6, 6, -1}));
  module.kernels[0].persistent = true;
  EXPECT_EQ(run(module, 5), (Floats{4, 4, 4, 4, -1}));
  module.host = {Launch{"main", integer(3)}};
  EXPECT_TRUE(faults(module, Fault::Illegal, "a grid of 3 blocks is not made of clusters of 2"));
}

TEST(Grid, AnAddressHoldsTheRank) {
  const Store address = put("y", block_index(), cast(Type::F32, address_of(at("s", integer(3)))));
  EXPECT_EQ(run(cluster_module(1, 2, {address}), 2), (Floats{1036, 0x1p24 + 1036}));
}

TEST(Grid, EachBlockOfAClusterHasItsOwnMemory) {
  const Block body{Declare{"p"}, put("s", kZero, at("x", block_index())), put("p", kZero, at("s", kZero)),
                   Barrier{Scope::Cluster}, put("y", block_index(), at("s", kZero) + at("p", kZero))};
  EXPECT_EQ(run(cluster_module(1, 3, body, {{"p", buffer(Space::Private, 1)}})), (Floats{0, 2, 4, -1}));
}

TEST(Collectives, WorkWithinEachWarp) {
  const auto results = [](const Expr& value) { return run(cluster_module(64, 1, {output(value)}), 64); };
  const Floats warps = results(warp_index());
  const Floats elections = results(elected());
  const Floats votes = results(any_thread(equal(kThread, integer(40))));
  const Floats shuffled = results(shuffle(at("x", kThread), integer(5)));
  for (int t = 0; t < 64; ++t) {
    EXPECT_EQ(warps[t], t / 32);
    EXPECT_EQ(elections[t], t % 32 == 0);
    EXPECT_EQ(votes[t], t >= 32);
    EXPECT_EQ(shuffled[t], t ^ 5);
  }
}

TEST(Collectives, NeedTheWholeWarp) {
  EXPECT_TRUE(faults(cluster_module(32, 1, {If{less(kThread, integer(31)), {output(elected())}}}),
                     Fault::Deadlock,
                     "thread 0 waits for the rest of its warp at an election, but thread 31 has finished."));
  const Store exchange = output(shuffle(number(1), integer(1)));
  EXPECT_TRUE(faults(cluster_module(32, 1, {If{less(kThread, integer(8)), {exchange}, {exchange}}}),
                     Fault::Deadlock, "but thread 8 waits for the rest of its warp at a shuffle"));
  EXPECT_TRUE(faults(gpu_module({exchange}), Fault::Illegal, "a shuffle in a warp of only 4 threads"));
}

TEST(Collectives, DoNotOrderMemory) {
  EXPECT_TRUE(
      faults(cluster_module(32, 1, {by_thread(1, {kWrite}), If{elected(), {kRead}}}), Fault::Race, "s[0]"));
}

TEST(Barriers, OfAWarpOrderOnlyThatWarp) {
  const auto read_by = [](int thread) {
    return cluster_module(64, 1, {by_thread(1, {kWrite}), Barrier{Scope::Warp}, by_thread(thread, {kRead})});
  };
  EXPECT_EQ(run(read_by(31), 1), Floats{5});
  EXPECT_TRUE(faults(read_by(32), Fault::Race, "No barrier separates them"));
}

TEST(Barriers, ANamedOneOrdersThoseWhoWaitAfterAll) {
  const auto passing = [](bool writer_waits, bool reader_waits) {
    return cluster_module(96, 1,
                          {by_warp(2, {by_thread(64, {kWrite}), named(3, 64, writer_waits)}),
                           by_warp(0, {named(3, 64, reader_waits), by_thread(0, {kRead})})});
  };
  EXPECT_EQ(run(passing(false, true), 1), Floats{5});
  EXPECT_TRUE(faults(passing(true, false), Fault::Race, "s[0]"));
}

TEST(Barriers, ANamedOneMustFillOnlyIfAThreadWaits) {
  EXPECT_NO_THROW(run(cluster_module(32, 1, {named(1, 64, false)})));
  EXPECT_TRUE(faults(cluster_module(32, 1, {named(1, 64)}), Fault::Deadlock,
                     "thread 0 waits at named barrier 1 (which 32 of 64 threads have reached)"));
}

TEST(Barriers, ANamedOneHasOneNumberAndCount) {
  EXPECT_TRUE(faults(cluster_module(32, 1, {named(16, 32)}), Fault::Illegal, "numbers go from 1 to 15"));
  EXPECT_TRUE(faults(cluster_module(64, 1, {by_warp(0, {named(1, 64)}), by_warp(1, {named(1, 96)})}),
                     Fault::Illegal, "for 96 threads, while others use it for 64"));
}

TEST(Barriers, OnlyAClustersOrdersItsBlocks) {
  const auto across = [](Scope scope) {
    return cluster_module(1, 2,
                          {by_block(1, {put("y", kZero, number(5))}), Barrier{scope},
                           by_block(0, {put("y", integer(1), at("y", kZero))})});
  };
  EXPECT_EQ(run(across(Scope::Cluster), 2), (Floats{5, 5}));
  EXPECT_TRUE(faults(across(Scope::Block), Fault::Race, "No cluster barrier or signal separates them"));
}

TEST(Barriers, AClustersDoesNotWaitForThreadsThatHaveExited) {
  EXPECT_EQ(
      run(cluster_module(4, 2, {by_thread(2, {kWrite, Barrier{Scope::Cluster}, by_block(0, {kRead})})}), 1),
      Floats{5});
}

TEST(Registers, GrowOnlyByWhatOthersGiveBack) {
  const auto roles = [](int loader, int consumer) {
    return cluster_module(
        384, 1, {If{less(warp_index(), integer(8)), {SetRegisters{consumer, true}}, {SetRegisters{loader}}}});
  };
  EXPECT_NO_THROW(run(roles(40, 232)));
  EXPECT_NO_THROW(run(roles(24, 240)));
  EXPECT_TRUE(faults(roles(40, 240), Fault::Deadlock,
                     "waits for 240 registers (it has 168, and the block has 56 to spare)"));
  EXPECT_TRUE(faults(roles(36, 232), Fault::Illegal, "asks for 36 registers"));
  EXPECT_TRUE(faults(roles(40, 160), Fault::Illegal, "raises its registers from 168 to 160"));
}

TEST(Registers, ChangeForAWholeWarpGroup) {
  EXPECT_TRUE(faults(cluster_module(128, 1, {by_warp(0, {SetRegisters{40}})}), Fault::Deadlock,
                     "waits for the rest of its warp group"));
}

}  // namespace
}  // namespace tw
