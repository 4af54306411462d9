// The kernels of `queues bench`, and what is read from their beats.
#include "queues/bench/heartbeat.h"

#include <algorithm>
#include <array>

#include "codegen/codegen.h"
#include "codegen/tools.h"
#include "common/source_tree.h"
#include "frontend/frontend.h"
#include "queues/bench/busywork.h"
#include "queues/bench/overlap.h"
#include "runtime/devices.h"
#include "runtime/hip_compiler.h"
#include "session/variant.h"

namespace tw::queues::bench {
namespace {

using Heartbeat = CompilingTest;
using Runs = std::vector<bench::Run>;

Module lowered(const std::string& text, const Target& target, const std::map<std::string, int64_t>& sizes) {
  return lower(make_variant(specialize(parse_kernel(Source("k.tw", text)).program, sizes), target,
                            choose_schedule("recipe")));
}

TEST_F(Heartbeat, MarksTheCellOfTheMomentAndLeavesTheResultAlone) {
  const Target target = resolve_target("cpu", 1);
  // The kernel has the names that the heartbeat would take.
  const Module plain = lowered("domain {[i]: 0<=i<n}\ny[i] = beats[i] * beat_origin", target, {{"n", 3}});
  const Module beating = with_heartbeat(plain, target);
  verify(beating);
  int64_t before = 0;
  build_module(clock_module(target), target)->run({.arrays = {&before}}, nullptr);

  alignas(64) std::array<float, 3> x{1, 2, 3};
  alignas(64) std::array<float, 3> y{};
  alignas(64) static std::array<uint8_t, kBeatCells> cells;
  const auto executable = build_module(beating, target);
  const auto marked_with = [&](int64_t origin, int64_t shift) {
    cells.fill(0);
    executable->run({{3}, {2.0, origin, shift}, {x.data(), y.data(), cells.data()}}, nullptr);
    EXPECT_EQ(std::ranges::count(cells, 1), 1);
    return std::ranges::find(cells, 1) - cells.begin();
  };
  constexpr int64_t kHours = 44;  // 2^44 ns
  EXPECT_EQ(marked_with(before - (int64_t{7} << kHours), kHours), 7);
  EXPECT_EQ(marked_with(before + (int64_t{7} << kHours), kHours), 0);
  EXPECT_EQ(marked_with(before - (int64_t{1} << kHours), 0), kBeatCells - 1);
  EXPECT_EQ(y, (std::array<float, 3>{2, 4, 6}));
}

TEST_F(Heartbeat, StaysOutOfTheInnermostLoopOfACpu) {
  const Target target = parse_target("cpu:avx2");
  const Module beating = with_heartbeat(
      lowered("domain {[i,j,k]: 0<=i,j,k<n}\nc[i,j] = sum(k, a[i,k]*b[k,j])", target, {{"n", 384}}), target);
  const auto marks_in = [](const Block& block) {
    int marks = 0;
    visit(block, [&](const Instruction& instruction) {
      const auto* store = instruction.as<Store>();
      marks += store != nullptr && store->buffer == "beats" ? 1 : 0;
    });
    return marks;
  };
  int loops_over_terms = 0;
  visit(beating.host, [&](const Instruction& instruction) {
    const auto* loop = instruction.as<For>();
    if (loop == nullptr || !loop->name.starts_with("k") || loop->unroll <= 1) return;
    ++loops_over_terms;
    EXPECT_EQ(marks_in(loop->body), 0);
  });
  EXPECT_GT(loops_over_terms, 0);
  EXPECT_GT(marks_in(beating.host), 2);
}

TEST_F(Heartbeat, BeatsInsideTheLoopOfATensorCoreProduct) {
  REQUIRE_TOOL(cuda_toolkit(), "NVRTC");
  const Target target = parse_target("cuda:sm_90a");
  const Module beating =
      with_heartbeat(lowered("domain {[i,j,k]: 0<=i,j,k<n}\narg a, b: bf16\nc[i,j] = sum(k, a[i,k]*b[k,j])",
                             target, {{"n", 2048}}),
                     target);
  verify(beating);
  int beating_loops = 0;
  visit(beating.kernels.front().body, [&](const Instruction& instruction) {
    const auto* loop = instruction.as<For>();
    const If* first = loop != nullptr ? loop->body.front().as<If>() : nullptr;
    const Store* mark = first != nullptr ? first->then.front().as<Store>() : nullptr;
    beating_loops += mark != nullptr && mark->buffer == "beats" ? 1 : 0;
  });
  EXPECT_GT(beating_loops, 0);
  EXPECT_TRUE(has_text(loadable_source(beating, target), "globaltimer"));
  EXPECT_TRUE(compiles_cleanly(beating, target));
}

TEST_F(Heartbeat, ReadsTheClockOfEitherKindOfAmdGpu) {
  REQUIRE_TOOL(hip::find_clang(), "clang 17 or later");
  for (const char* architecture : {"gfx942", "gfx1100"}) {
    Target target = parse_target("hip:gfx942");
    target.gpu.name = architecture;
    const Module beating = with_heartbeat(busywork_module(target, small_grid(target)), target);
    EXPECT_EQ(hip::compile_with_clang(beating, target).scratch_bytes(), 0) << architecture;
  }
}

TEST(Busywork, TakesALittleOfTheDeviceOrAllOfIt) {
  const Target target = parse_target("cuda:sm_90a");
  EXPECT_DOUBLE_EQ(device_share(busywork_module(target, small_grid(target)), target), 4.0 / 132);
  EXPECT_EQ(device_share(busywork_module(target, filling_grid(target)), target), 1);
}

TEST(Beats, BecomeRunsWithoutTheCellsForOutside) {
  EXPECT_EQ(runs_in(std::vector<uint8_t>{1, 1, 1, 1, 0, 1, 0, 0, 1, 1, 1}), (Runs{{1, 3}, {5, 5}, {8, 9}}));
}

TEST(Beats, ShowTimeSlicesThoughEachKernelEnclosesTheOther) {
  const std::optional<Overlap> overlap =
      overlap_of({{{0, 20}, {50, 70}, {100, 120}}, {{25, 45}, {75, 95}, {125, 145}}}, {0, 1}, {0, 150}, 1e-4);
  ASSERT_TRUE(overlap && overlap->takes_turns());
  EXPECT_DOUBLE_EQ(overlap->processes_at_once, 1);
  EXPECT_DOUBLE_EQ(overlap->busy, 0.8);
  EXPECT_DOUBLE_EQ(*overlap->turn, 2e-3);
  EXPECT_DOUBLE_EQ(*overlap->handover, 0.5e-3);
}

TEST(Beats, TellOverlapOfStreamsFromOverlapOfProcesses) {
  const Runs early{{0, 10}, {20, 30}};
  const Runs late{{10, 20}, {30, 40}};
  const Overlap overlap = overlap_of({early, early, late, late}, {0, 0, 1, 1}, {0, 40}, 1).value();
  EXPECT_DOUBLE_EQ(overlap.clients_at_once, 2);
  EXPECT_DOUBLE_EQ(overlap.processes_at_once, 1);
  const Overlap together = overlap_of({early, late, early, late}, {0, 0, 1, 1}, {0, 40}, 1).value();
  EXPECT_DOUBLE_EQ(together.processes_at_once, 2);
  EXPECT_FALSE(together.takes_turns());
}

TEST(Beats, DoNotMakeTurnsOfProcessesThatSeldomMeetByChance) {
  std::vector<Runs> runs(2);
  for (int64_t at = 0; at < 10'000; at += 50) runs[0].push_back({at, at + 2});
  for (int64_t at = 0; at < 10'000; at += 53) runs[1].push_back({at, at + 2});
  const Overlap overlap = overlap_of(runs, {0, 1}, {0, 10'000}, 1).value();
  EXPECT_LT(overlap.processes_at_once, 1.05);
  EXPECT_FALSE(overlap.takes_turns());
  EXPECT_FALSE(overlap_of({{}, {}}, {0, 1}, {0, 10}, 1));
}

TEST(SharingApi, OurDeclarationsMatchTheVendors) {
  REQUIRE_TOOL(cuda_toolkit() && std::filesystem::exists("/usr/include/hip/hiprtc.h"),
               "cuda.h and HIP's headers");
  const std::string root = source_tree();
  for (const char* file : {"cuda_api_check.cc", "hip_api_check.cc"}) {
    EXPECT_TRUE(succeeds_silently({"c++", "-std=c++20", "-fsyntax-only", "-I", root + "/src", "-I",
                                   root + "/tests", "-isystem", (*cuda_toolkit() / "include").string(),
                                   root + "/tests/sharing/" + file}));
  }
}

}  // namespace
}  // namespace tw::queues::bench
