// Signals, and the TMA copies that count towards them.
#include "sim/modules.h"
#include "support/algorithm.h"

namespace tw {
namespace {

const Expr kOne = integer(1);
const Expr kFull = load("full", Type::U64, {kZero});
const Store kReadAll = put("y", kThread, at("s", kThread));
const SignalWait kWait{kFull, kZero};
const Barrier kClusterBarrier{Barrier::Scope::Cluster};
const Block kFinishStores{AsyncCommit{Engine::TensorStore}, AsyncWait{0, Engine::TensorStore}};

/// Sets up the signal `full` before `body`. The maps `from_x` and `to_y` have boxes of 4, and end at 10.
Module with_signal(int arrivals, Block body, int blocks = 1) {
  const Block start{Declare{"full"}, by_thread(0, {SignalInit{kFull, arrivals}, Fence{Fence::Kind::Signals}}),
                    kClusterBarrier};
  Module module = cluster_module(4, blocks, concat(start, std::move(body)),
                                 {{"full", buffer(Space::Shared, 1, 128, Type::U64)}});
  module.kernels[0].maps = {{"from_x", "x", {{0, integer(10), 4}}}, {"to_y", "y", {{0, integer(10), 4}}}};
  return module;
}

TensorLoad fill(int64_t first, const Expr& ranks = {}) {
  return {"from_x", {integer(first)}, at("s", kZero), kFull, ranks, "fill"};
}

If loading(int64_t first, int64_t bytes = 16) {
  return by_thread(0, {SignalArrive{kFull, bytes}, fill(first)});
}

TensorStore drain(int64_t first) {
  return {"to_y", {integer(first)}, at("s", kZero), "drain"};
}

TEST(Signal, PassesOnWhatPrecedesAnArrival) {
  const If reader = by_thread(0, {kWait, kRead});
  EXPECT_EQ(run(with_signal(1, {reader, by_thread(3, {kWrite, SignalArrive{kFull}})}), 1), Floats{5});
  EXPECT_TRUE(
      faults(with_signal(1, {reader, by_thread(3, {SignalArrive{kFull}, kWrite})}), Fault::Race, "s[0]"));
}

TEST(Signal, RemembersEveryReader) {
  for (const int silent : {1, 2, 3}) {
    const If reader{
        less(kZero, kThread),
        {Let{"v", at("s", kZero)}, If{negation(equal(kThread, integer(silent))), {SignalArrive{kFull}}}}};
    const Block body{by_thread(0, {kWrite}), Barrier{}, reader, by_thread(0, {kWait, kWrite})};
    EXPECT_TRUE(
        faults(with_signal(2, body), Fault::Race, fmt::format("thread {} of block 0 reads s[0]", silent)));
  }
}

TEST(Signal, RemembersAnEarlyReaderAmongMany) {
  const Block body{by_thread(0, {kWrite}), Barrier{}, by_thread(1, {Let{"v", at("s", kZero)}}),
                   by_thread(2, {repeat("i", 2000, {Let{"v", at("s", kZero)}}), SignalArrive{kFull}}),
                   by_thread(3, {kWait, kWrite})};
  EXPECT_TRUE(faults(with_signal(1, body), Fault::Race, "thread 1 of block 0 reads s[0]"));
}

TEST(Signal, AFreshOnePassesParityOne) {
  EXPECT_NO_THROW(run(with_signal(1, {SignalWait{kFull, kOne}})));
  EXPECT_TRUE(faults(with_signal(1, {SignalWait{kFull, integer(2)}}), Fault::Illegal, "2 is no parity"));
}

TEST(Signal, ADeadlockSaysWhatIsLacking) {
  EXPECT_TRUE(faults(
      with_signal(2, {by_thread(1, {SignalArrive{kFull}}), by_thread(0, {kWait})}), Fault::Deadlock,
      "thread 0 waits for phase 0 of full[0] (which has 1 of 2 arrivals), but thread 1 has finished."));
  EXPECT_TRUE(faults(with_signal(1, {loading(0, 48), kWait}), Fault::Deadlock, "and lacks 32 bytes"));
  EXPECT_TRUE(faults(with_signal(1, {loading(0, 8), kWait}), Fault::Deadlock, "and 8 bytes too many"));
}

TEST(Signal, AWaitMustNotBeAbleToPassTwoPhasesEarly) {
  const If arrivals = by_thread(0, {SignalArrive{kFull}, SignalArrive{kFull}});
  const If second = by_thread(1, {SignalWait{kFull, kOne}});
  EXPECT_TRUE(faults(with_signal(1, {arrivals, second}), Fault::Race, "it has not seen phase 0 end"));
  EXPECT_NO_THROW(run(with_signal(1, {arrivals, Barrier{}, second})));
}

TEST(Signal, TakesNoMoreArrivalsThanItCounts) {
  EXPECT_TRUE(
      faults(with_signal(1, {SignalArrive{kFull, 16}}), Fault::Illegal, "has had all its 1 arrivals"));
  EXPECT_TRUE(faults(with_signal(0, {}), Fault::Illegal, "no signal can count 0 arrivals"));
}

TEST(Signal, MustBeSeenToBeInitialised) {
  const Module whole = with_signal(4, {SignalArrive{kFull}});
  Module module = whole;
  replace<SignalInit>(module.kernels[0].body, {});
  EXPECT_TRUE(faults(module, Fault::Uninitialised, "has not seen that signal initialised"));
  module = whole;
  replace<Barrier>(module.kernels[0].body, {});
  EXPECT_TRUE(faults(module, Fault::Race, "thread 0 of block 0 initialises full[0]"));
  module = with_signal(1, {by_thread(0, {kWrite, SignalArrive{kFull}})});
  module.buffers["full"].offset = kZero;
  EXPECT_TRUE(faults(module, Fault::Uninitialised, "s[0] has overwritten that signal"));
}

TEST(Signal, AHoldCoversTheThreadsCopies) {
  const AsyncCopy copy{"s", {kThread * 4}, at("x", kThread * 4, 4)};
  const Store next = put("y", kThread, at("s", floor_mod(kThread + 1, 4) * 4));
  const SignalArrive arrive{kFull};
  EXPECT_EQ(run(with_signal(4, {copy, SignalHold{kFull}, kWait, next})), (Floats{4, 8, 12, 0}));
  EXPECT_TRUE(faults(with_signal(4, {copy, arrive, kWait, next}), Fault::Race, "no wait has covered it"));
  EXPECT_TRUE(faults(with_signal(4, {copy, SignalHold{kFull}, Barrier{}, next}), Fault::Race,
                     "no wait has covered it"));
  EXPECT_EQ(run(with_signal(4, {copy, AsyncCommit{}, SignalHold{kFull}, AsyncWait{0}, Barrier{}, next})),
            (Floats{4, 8, 12, 0}));
}

TEST(Signal, AnotherBlockArrivesOnlyWhileItLives) {
  const If arrive = by_block(0, {SignalArrive{kFull, 0, kOne}});
  EXPECT_NO_THROW(run(with_signal(4, {arrive, by_block(1, {kWait})}, 2)));
  EXPECT_NO_THROW(run(with_signal(4, {arrive, kClusterBarrier}, 2)));
  EXPECT_TRUE(faults(with_signal(4, {arrive}, 2), Fault::EarlyExit,
                     "block 1 may exit before the remote arrival by thread 0 of block 0"));
  EXPECT_TRUE(faults(with_signal(4, {arrive}), Fault::Illegal, "has no block of rank 1"));
  Module module = with_signal(4, {arrive, kClusterBarrier}, 2);
  replace<Fence>(module.kernels[0].body, {});
  EXPECT_TRUE(faults(module, Fault::MissingFence, "no signal fence follows its initialisation"));
}

TEST(TensorLoad, FillsWithZerosBeyondTheExtent) {
  EXPECT_EQ(run(with_signal(1, {loading(4), kWait, kReadAll})), (Floats{4, 5, 6, 7}));
  EXPECT_EQ(run(with_signal(1, {loading(8), kWait, kReadAll})), (Floats{8, 9, 0, 0}));
  EXPECT_EQ(run(with_signal(1, {loading(-4), kWait, kReadAll})), (Floats{0, 0, 0, 0}));
}

TEST(TensorLoad, IsSeenOnlyThroughItsSignal) {
  EXPECT_TRUE(faults(with_signal(1, {loading(0), Barrier{}, kReadAll, kWait}), Fault::Race,
                     "writes s[0] in statement fill. That is a TMA load"));
  EXPECT_TRUE(
      faults(with_signal(1, {loading(0), Barrier{}}), Fault::EarlyExit,
             "block 0 may exit before the TMA load by thread 0 of block 0 in statement fill is done with s"));
}

TEST(TensorLoad, OverwritesOnlyWhatHasBeenRead) {
  const auto twice = [](const Instruction& between) {
    return with_signal(
        1, {loading(0), kWait, Barrier{}, kReadAll, between, loading(4), SignalWait{kFull, kOne}});
  };
  EXPECT_EQ(run(twice(Barrier{})), (Floats{0, 1, 2, 3}));
  EXPECT_TRUE(faults(twice(Fence{}), Fault::Race, "writes s[1] in statement fill"));
}

TEST(TensorLoad, MulticastsToTheBlocksInItsMask) {
  const auto to = [](int64_t mask, Block receive) {
    return with_signal(
        1, {by_block(0, {by_thread(0, {fill(4, integer(mask))})}), by_block(2, std::move(receive))}, 3);
  };
  EXPECT_EQ(run(to(0b100, {by_thread(0, {SignalArrive{kFull, 16}}), kWait, kReadAll})), (Floats{4, 5, 6, 7}));
  EXPECT_TRUE(
      faults(to(0b100, {}), Fault::EarlyExit, "block 2 may exit before the TMA load by thread 0 of block 0"));
  EXPECT_TRUE(faults(to(0b1000, {}), Fault::Illegal, "the mask 0b1000 does not fit a cluster of 3"));
}

TEST(TensorLoad, IsAlignedOnBothSides) {
  EXPECT_TRUE(faults(with_signal(1, {loading(2)}), Fault::Misaligned, "its rows start at byte 8"));
  TensorLoad shifted = fill(0);
  shifted.target = at("s", integer(4));
  EXPECT_TRUE(faults(with_signal(1, {shifted}), Fault::Misaligned, "no multiple of 128"));
  Module module = with_signal(1, {loading(0)});
  module.buffers["s"].offset = integer(128);
  module.buffers["full"].offset = kZero;
  module.kernels[0].maps[0].swizzle = 32;
  EXPECT_TRUE(faults(module, Fault::Misaligned, "no multiple of 256"));
}

TEST(TensorLoad, StaysInItsBuffer) {
  Module module = with_signal(1, {loading(0)});
  module.kernels[0].maps[0].dimensions[0].box = 20;
  EXPECT_TRUE(
      faults(module, Fault::OutOfBounds, "80 bytes from s[0] in statement fill, but the shape is s[16]"));
}

TEST(TensorMap, KeepsTheDriversRules) {
  const auto with = [](const std::vector<int64_t>& shape, int64_t box, int swizzle = 0) {
    Module module = with_signal(1, {});
    TensorMap map{"m", "x", {}, swizzle};
    module.buffers["x"].shape.clear();
    for (const int64_t length : shape) {
      map.dimensions.insert(map.dimensions.begin(), {map.dimensions.size(), integer(length), box});
      module.buffers["x"].shape.push_back(integer(length));
    }
    module.kernels[0].maps = {map};
    return module;
  };
  EXPECT_NO_THROW(run(with({2, 2, 2, 2, 4}, 256)));
  EXPECT_TRUE(faults(with({1, 2, 2, 2, 2, 4}, 4), Fault::Illegal, "has 6 dimensions"));
  EXPECT_TRUE(faults(with({64}, 260), Fault::Illegal, "has a box of 260"));
  EXPECT_TRUE(faults(with({64}, 6), Fault::Illegal, "rows of 24 bytes, which is no multiple of 16"));
  EXPECT_TRUE(faults(with({64}, 16, 32), Fault::Illegal, "wider than its swizzle of 32"));
  EXPECT_NO_THROW(run(with({0}, 4))) << "an empty array needs no map until something is copied";
  EXPECT_TRUE(faults(with({8, 6}, 4), Fault::Misaligned, "a stride of 24 bytes"));
  Module module = with({64}, 4);
  module.argument_alignment = 8;
  EXPECT_TRUE(
      faults(module, Fault::Misaligned, "tensor map m of x is not known to start at a multiple of 16"));
}

// The extent is 10, and the recorded H100 stores the whole of the 16 bytes that it cuts.
TEST(TensorStore, ClipsWholePiecesAndDoesNotReadThem) {
  const Store four = put("s", kThread, number(5));
  const Block body{four, Fence{}, Barrier{}, by_thread(0, concat<Instruction>({drain(8)}, kFinishStores))};
  EXPECT_EQ(run(with_signal(1, body), 12), (Floats{-1, -1, -1, -1, -1, -1, -1, -1, 5, 5, 5, 5}));
  const If two{less(kThread, integer(2)), {four}};
  EXPECT_TRUE(faults(with_signal(1, {two, Fence{}, Barrier{}, by_thread(0, {drain(8)})}),
                     Fault::Uninitialised, "s[2]"));
  EXPECT_EQ(run(with_signal(1, {by_thread(0, concat<Instruction>({drain(12)}, kFinishStores))}), 12),
            Floats(12, -1));
  EXPECT_TRUE(faults(with_signal(1, {drain(-4)}), Fault::Illegal, "negative coordinate"));
}

TEST(TensorStore, NeedsAProxyFenceAnywhereOnTheWay) {
  const auto fenced_at = [](int place, int thread) {
    Block body{by_thread(1, {put("s", kZero, at("x", kZero, 4))}), Barrier{}, Barrier{},
               by_thread(0, concat<Instruction>({drain(0)}, kFinishStores))};
    body.insert(body.begin() + place, by_thread(thread, {Fence{}}));
    return with_signal(1, body);
  };
  for (const auto& [place, thread] : {std::pair{1, 1}, {2, 2}, {3, 0}}) {
    EXPECT_EQ(run(fenced_at(place, thread)), (Floats{0, 1, 2, 3}));
  }
  for (const auto& [place, thread] : {std::pair{0, 1}, {1, 2}, {3, 1}}) {
    EXPECT_TRUE(faults(fenced_at(place, thread), Fault::MissingFence,
                       "no proxy fence follows the write by thread 1 of block 0 in statement set_s"));
  }
}

TEST(TensorStore, KeepsItsSourceUntilAWait) {
  const auto then = [](Block rest) {
    return with_signal(
        1, {by_thread(0, concat({put("s", kZero, at("x", kZero, 4)), Fence{}, drain(0)}, std::move(rest)))});
  };
  const AsyncCommit commit{Engine::TensorStore};
  EXPECT_EQ(run(then(concat(kFinishStores, {kWrite}))), (Floats{0, 1, 2, 3}));
  EXPECT_TRUE(
      faults(then({commit, AsyncWait{1, Engine::TensorStore}, kWrite}), Fault::Race, "That is a TMA store"));
  EXPECT_TRUE(faults(then({commit, AsyncWait{0}}), Fault::EarlyExit, "before the TMA store"));
  EXPECT_TRUE(
      faults(then(concat(kFinishStores, {Let{"v", at("y", kZero)}})), Fault::Race, "only a later launch"));
}

}  // namespace
}  // namespace tw
