#include "codegen/tools.h"
#include "insight/examined.h"

namespace tw::insight {
namespace {

constexpr double kCube = 4096.0 * 4096 * 4096;
constexpr double kSquare = 4096.0 * 4096;
const std::string kTiles =
    "split i 32; split j 32; split k 32; reorder i0 j0 k0 i1 j1 k1; grid i0 j0; stage c at j0 register; "
    "bind i1 j1; stage a at k0 shared; stage b at k0 shared";

double exact(const Count& count) {
  EXPECT_TRUE(count.is_exact);
  return count.value;
}

double operations(const Statistics& statistics, const std::string& name) {
  const auto found = std::ranges::find(statistics.operations, name, &OperationCount::name);
  return found == statistics.operations.end() ? 0 : exact(found->count);
}

Traffic traffic(const Statistics& statistics, Level level) {
  const auto found = std::ranges::find(statistics.levels, level, &Traffic::level);
  return found == statistics.levels.end() ? Traffic{} : *found;
}

using StatisticsTest = CompilingTest;

TEST_F(StatisticsTest, ANaiveProductReadsThreeElementsForEachTerm) {
  const Statistics statistics = statistics_of(Examined(kProduct, cube(4096), "cpu:avx2", "").subject);
  EXPECT_EQ(operations(statistics, "multiply"), kCube);
  EXPECT_EQ(operations(statistics, "add"), kCube);
  EXPECT_EQ(statistics.operations.size(), 2);
  EXPECT_EQ(exact(statistics.flops), 2 * kCube);
  EXPECT_EQ(exact(statistics.needed_operations), 2 * kCube);
  EXPECT_EQ(exact(traffic(statistics, Level::Global).read), 12 * kCube);
  EXPECT_EQ(exact(traffic(statistics, Level::Global).written), 4 * (kCube + kSquare));
  EXPECT_NEAR(statistics.roofline.intensity, 2.0 / 16, 1e-4);
  EXPECT_DOUBLE_EQ(statistics.roofline.best_intensity, 2 * kCube / (12 * kSquare));
  EXPECT_TRUE(statistics.kernels.empty());
  EXPECT_TRUE(statistics.notes.empty());
  EXPECT_FALSE(statistics.roofline.ceilings);
}

TEST_F(StatisticsTest, TilesOf32InSharedMemoryCutGlobalReads32Times) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  const Statistics statistics = statistics_of(Examined(kProduct, cube(4096), "cuda:sm_80", kTiles).subject);
  EXPECT_EQ(operations(statistics, "multiply-add"), kCube);
  EXPECT_EQ(exact(traffic(statistics, Level::Global).read), 8 * kCube / 32);
  EXPECT_EQ(exact(traffic(statistics, Level::Global).written), 4 * kSquare);
  EXPECT_EQ(exact(traffic(statistics, Level::Shared).read), 8 * kCube);
  EXPECT_EQ(exact(traffic(statistics, Level::Shared).written), 8 * kCube / 32);

  const KernelStatistics& kernel = statistics.kernels.at(0);
  EXPECT_EQ(exact(kernel.launches), 1);
  EXPECT_EQ(exact(kernel.blocks), 128 * 128);
  EXPECT_EQ(kernel.threads, 1024);
  EXPECT_EQ(kernel.shared_bytes, 2 * 32 * 32 * 4);
  EXPECT_EQ(exact(kernel.barriers), 2 * 128);
  EXPECT_GE(kernel.registers, 16);
  EXPECT_LE(kernel.registers, 64);
  EXPECT_EQ(kernel.spilled_bytes, 0);
  EXPECT_EQ(kernel.store_sectors, 4);
  EXPECT_EQ(kernel.conflict_share, 0);
}

TEST_F(StatisticsTest, UnrolledCopiesOfAReadCountOnce) {
  const std::string tiles = "split i 4; split j 2; reorder i0 j0 k i1 j1; stage c at j0 register";
  const auto bytes_read = [](const std::string& schedule) {
    return exact(
        traffic(statistics_of(Examined(kProduct, cube(4096), "cpu:avx2", schedule).subject), Level::Global)
            .read);
  };
  EXPECT_EQ(bytes_read(tiles), 8 * kCube);
  EXPECT_EQ(bytes_read(tiles + "; unroll i1; unroll j1"), 4 * kCube / 2 + 4 * kCube / 4);
}

TEST_F(StatisticsTest, OnlyTheLanesWithinAnArrayMoveBytes) {
  const std::string scale = "domain {[i]: 0<=i<n}\ny[i] = 2*x[i]";
  const Statistics statistics =
      statistics_of(Examined(scale, {{"n", 1003}}, "cpu:avx2", "vectorize i 8").subject);
  EXPECT_EQ(exact(traffic(statistics, Level::L1).read), 4 * 1003);
  EXPECT_EQ(exact(traffic(statistics, Level::L1).written), 4 * 1003);
  EXPECT_EQ(operations(statistics, "multiply"), 1008);
}

TEST_F(StatisticsTest, TensorCoresDoEveryTermOnce) {
  for (const char* target : {"cuda:sm_80", "cuda:sm_90a"}) {
    const Statistics statistics = statistics_of(Examined(kHalfProduct, cube(4096), target, kRecipe).subject);
    // mma.sync runs a step behind its loads, and so has one more than the 256 that the depth takes.
    EXPECT_EQ(operations(statistics, "tensor multiply-add"),
              has_text(target, "sm_80") ? kCube / 256 * 257 : kCube);
    EXPECT_EQ(exact(traffic(statistics, Level::Global).written), 2 * kSquare) << target;
    EXPECT_TRUE(statistics.roofline.uses_tensor_cores);
  }
}

TEST_F(StatisticsTest, WhatDependsOnFloatsIsMarkedAndExplained) {
  const std::string kernel = "domain {[i]: 0<=i<1000}\ny[i] = exp(x[i]) if x[i] < 0 else 1";
  const Statistics statistics = statistics_of(Examined(kernel, {}, "cpu:avx2", "").subject);
  EXPECT_EQ(operations(statistics, "compare"), 1000);
  EXPECT_EQ(exact(traffic(statistics, Level::L1).read), 4000);
  EXPECT_FALSE(statistics.flops.is_exact);
  EXPECT_TRUE(has_text(statistics.notes.at(0), "half the time"));
}

TEST_F(StatisticsTest, OtherGpusHaveNoRegistersAndSaySo) {
  const Statistics statistics = statistics_of(Examined(kProduct, cube(256), "hip:gfx942", kTiles).subject);
  EXPECT_FALSE(statistics.kernels.at(0).registers);
  EXPECT_EQ(statistics.kernels.at(0).occupancy.most_warps, 32);
  EXPECT_TRUE(has_text(statistics.notes.at(0), "upper bound"));
}

TEST(Occupancy, IsLimitedByWhatRunsOutFirst) {
  const auto blocks = [](const char* target, int threads, int64_t shared_bytes, int registers) {
    return occupancy_of({.threads = threads, .shared_bytes = shared_bytes}, parse_target(target).gpu,
                        registers)
        .blocks;
  };
  EXPECT_EQ(blocks("cuda:sm_80", 256, 0, 32), 8);  // 2048 threads
  EXPECT_EQ(blocks("cuda:sm_80", 256, 0, 33), 6);  // 40 are allotted, so a quarter holds 12 warps
  EXPECT_EQ(blocks("cuda:sm_80", 32, 0, 200), 8);  // 2 warps a quarter, though 10 would fit the whole
  EXPECT_EQ(blocks("cuda:sm_80", 32, 0, 16), 32);  // slots
  EXPECT_EQ(blocks("cuda:sm_86", 32, 0, 16), 16);
  EXPECT_EQ(blocks("cuda:sm_80", 128, 40 << 10, 32), 4);  // 164 KiB, with one more for each block
  EXPECT_EQ(blocks("cuda:sm_80", 128, 41 << 10, 32), 3);
  EXPECT_EQ(blocks("cuda:sm_75", 128, 32 << 10, 32), 2);  // which this one does not take
}

TEST(Ceilings, AreMeasuredOrElseLabelled) {
  const Program kernel = specialize(kernel_from(kProduct), cube(4096));
  const Ceilings stated = *ceilings_of(kernel, parse_target("cuda:sm_90a"), std::nullopt);
  EXPECT_EQ(stated.flops.data_sheet, "H100 SXM");
  EXPECT_LT(ceilings_of(kernel_from("arg a, b: f64\n" + kProduct), parse_target("cuda:sm_90a"), std::nullopt)
                ->flops.value,
            stated.flops.value);

  const Ceilings measured = *ceilings_of(kernel, parse_target("cuda:sm_90a"), Peaks{1e13, 1e12});
  EXPECT_EQ(measured.flops.data_sheet, "");
  EXPECT_EQ(measured.tensor_flops->data_sheet, "H100 SXM");
  EXPECT_DOUBLE_EQ(roofline_seconds(count_work(kernel), measured, false), 2 * kCube / 1e13);
  EXPECT_DOUBLE_EQ(roofline_seconds(count_work(kernel), measured, true), 12 * kSquare / 1e12);
  for (const GpuMachine& gpu : gpu_machines())
    EXPECT_EQ(ceilings_of(kernel, {.is_gpu = true, .gpu = gpu}, std::nullopt).has_value(),
              gpu.dialect != Dialect::OpenCl)
        << gpu.name;
}

}  // namespace
}  // namespace tw::insight
