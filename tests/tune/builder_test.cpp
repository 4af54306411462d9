#include "tune/builder.h"

#include <array>

#include "codegen/tools.h"
#include "tune/problems.h"
#include "tune/rewritten.h"

namespace tw::tune {
namespace {

Result prepared(const std::string& target, const Candidate& candidate) {
  return prepare(program_of(matmul(512)), parse_target(target),
                 {.candidate = candidate, .most_spilled_bytes = 0});
}

TEST(Builder, PrunesWhatIsIllegalOrDoesNotFitOrSpills) {
  const auto expect = [](const Result& result, Outcome outcome, const std::string& reason) {
    EXPECT_EQ(name_of(result.outcome), name_of(outcome));
    EXPECT_TRUE(has(result.reason, reason));
  };
  expect(prepared("cpu", {.schedule = "parallel k"}), Outcome::Refused, "both update c[0,0]");
  expect(prepared("cpu", {.schedule = "layout b column_major"}), Outcome::Refused,
         "how the kernel is called");
  expect(prepared("cpu", {.knobs = Knobs{{"tile_rows", 0}}}), Outcome::Refused, "is not between");
  expect(prepared("cpu", {.knobs = Knobs{{"tile_rows", 8}, {"tile_vectors", 4}}}), Outcome::Spills,
         "registers");
  expect(prepared("cuda:sm_80", {.schedule = "grid i; stage b at i shared"}), Outcome::Unfit,
         "shared memory");
}

TEST(Rewritten, CudaStartsWithAThreadForEachElementAndSaysHowItIsLaunched) {
  const std::vector<LaunchLine> launches =
      launch_lines_in(naive_source(program_of(matmul(512)), parse_target("cuda")));
  ASSERT_EQ(launches.size(), 1);
  EXPECT_EQ(launches[0].grid[0] * launches[0].block[0], 512 * 512);

  const LaunchLine own =
      launch_lines_in("// launch it once\n  // launch k block=32,8 grid=4,5,6 shared=64\r\n").at(0);
  EXPECT_EQ(std::tie(own.kernel, own.grid, own.block, own.shared_bytes),
            std::tuple("k", std::array{4U, 5U, 6U}, std::array{32U, 8U, 1U}, 64U));
  EXPECT_TRUE(has(error_of([] { launch_lines_in("// launch k grid=N/4"); }), "cannot read `grid=N/4`"));
  EXPECT_TRUE(has(error_of([] { launch_lines_in("int x;"); }), "has no line"));
}

TEST(Builder, AsksPtxasWhetherCudaSpills) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  const auto with_tile = [](int columns) {
    return prepared(
        "cuda:sm_80",
        {.schedule = fmt::format("split j {}; reorder k j1; parallel i j0; unroll j1; stage c at j0 register",
                                 columns)});
  };
  const Result small = with_tile(4);
  EXPECT_EQ(small.outcome, Outcome::Right) << small.reason;
  EXPECT_GT(small.statistics.at("registers"), 4);
  EXPECT_EQ(name_of(with_tile(256).outcome), "spills");
}

TEST(Rewritten, CudaCompilesAsTheModelIsShownIt) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  const Target target = parse_target("cuda:sm_80");
  const std::string source = naive_source(program_of(matmul(512)), target);
  EXPECT_TRUE(has(compile_cuda_source(source, target), launch_lines_in(source).at(0).kernel));
}

}  // namespace
}  // namespace tw::tune
