// More threads than a block holds become a cluster of blocks.
#include "common/expectations.h"
#include "lower/blocks.h"

namespace tw {
namespace {

const std::string kCentring =
    "domain {[i,j]: 0<=i<m and 0<=j<n}\n<> s[i] = sum(j, x[i,j])\ny[i,j] = x[i,j] - s[i]";
const Sizes kLongRows{{"m", 2}, {"n", 2500}};

Module spread(const std::string& schedule, const std::string& target = "sim:sm_90a") {
  return lower_verified(scheduled(kCentring, schedule, kLongRows), parse_target(target));
}

std::string with_threads(int threads) {
  return fmt::format("split s.j {0} -> round lane; split y.j {0} -> round lane; grid i; bind lane", threads);
}

void simulate_spread(const Module& module) {
  Sample(scheduled(kCentring, "", kLongRows), kLongRows)
      .check(module.signature, [&](const Arguments& arguments) {
        build_module(module, parse_target("sim:sm_90a"))->run(arguments, nullptr);
      });
}

TEST(Clusters, HaveBlocksOfHalfTheLargestSizeWhereTheyCan) {
  for (const auto& [threads, blocks] : {std::pair(1024, 1), {1536, 3}, {2048, 4}, {1056, 3}, {8192, 8}}) {
    const Module module = spread(with_threads(threads));
    EXPECT_EQ(module.kernels.at(0).cluster, blocks);
    EXPECT_EQ(module.kernels.at(0).threads * blocks, threads);
    EXPECT_NO_THROW(simulate_spread(module)) << threads;
  }
}

TEST(Clusters, MayBePersistent) {
  EXPECT_NO_THROW(simulate_spread(
      spread("split s.j 2048 -> round lane; split y.j 2048 -> round lane; grid i persistent; bind lane")));
}

TEST(Clusters, NeedEachOfTheirBarriers) {
  for (const int weakened : {0, 1}) {
    Module module = spread(with_threads(2048));
    int number = 0;
    lowering::rewrite(module.kernels.at(0).body, [&](Instruction instruction) {
      const bool is_it = instruction.as<Barrier>() != nullptr && number++ == weakened;
      return is_it ? Block{Barrier{}} : Block{std::move(instruction)};
    });
    EXPECT_EQ(number, 2);
    EXPECT_TRUE(
        fails_with(weakened == 0 ? "the block has started" : "s_shared", [&] { simulate_spread(module); }));
  }
}

TEST(Clusters, SayWhyTheyCannotStandIn) {
  EXPECT_TRUE(fails_with("has 2048 threads, and sim:sm_80 takes 1024",
                         [] { spread(with_threads(2048), "sim:sm_80"); }));
  EXPECT_TRUE(fails_with("no equal blocks of whole warps", [] { spread(with_threads(1100)); }));
  EXPECT_TRUE(fails_with("row is in the shared memory of one block",
                         [] { spread(with_threads(2048) + "; stage x at i as row shared"); }));
  EXPECT_TRUE(
      fails_with("its grid has clusters already", [] { spread(with_threads(2048) + "; cluster i"); }));
}

}  // namespace
}  // namespace tw
