// The GPU side of `bench`, against stand-ins for the driver and cuBLAS. The driver runs no kernel, and its
// clock moves on by a quarter of a second at each event.
#include "measure/bench.h"

#include "codegen/tools.h"
#include "common/mock_library.h"
#include "measure/products.h"
#include "runtime/devices.h"

namespace tw {
namespace {

class MockBench : public CompilingTest {
 protected:
  void SetUp() override {
    REQUIRE_TOOL(cuda_toolkit(), "cuda.h");
    static const DynamicLibrary driver = load_mock("cuda_driver/mock_driver.c", "libcuda.so.1");
    static const DynamicLibrary cublas = load_mock("cuda_bench/mock_cublas.c", "libcublas.so.13");
    *driver.get<int>("mock_capability") = 90;
    *driver.get<int>("mock_version") = 13000;
    *driver.get<size_t>("mock_memory_bytes") = 512 << 20;
    log = driver.get<char>("mock_log");
    log[0] = '\0';
  }

  char* log = nullptr;

 private:
  // A toolkit named here would come before the stand-in.
  ScopedVariable home_{"CUDA_HOME", std::nullopt};
  ScopedVariable path_{"CUDA_PATH", std::nullopt};
};

TEST_F(MockBench, CallsCublasRightlyForEveryLayout) {
  const Stream stream;
  const PeerLibrary library = load_cublas(stream.handle());
  EXPECT_EQ(library.version, "13.12.11");
  expect_right_products(library, true);
}

TEST_F(MockBench, TimesReplaysOfGraphs) {
  int calls = 0;
  const Timing timing = Stopwatch(true).compare({[&] { ++calls; }}, 2).at(0);
  EXPECT_EQ(calls, 1) << "only to be captured";
  EXPECT_EQ(timing.samples, std::vector<double>(2, 0.25));
  EXPECT_TRUE(has(log, "replay; replay; replay; replay; "));
}

TEST_F(MockBench, CompilesAndCountsThePeakKernels) {
  Stopwatch stopwatch(true);
  const Peaks peaks = measure_peaks(resolve_target("cuda"), Type::F32, stopwatch);
  EXPECT_DOUBLE_EQ(peaks.flops, 2.0 * (114 * 2048) * (8 * 32 * 512) / 0.25);
  EXPECT_DOUBLE_EQ(peaks.bytes_per_second, (512 << 20) / 0.25);
}

TEST_F(MockBench, GivesNoSpeedToAKernelThatWritesNothing) {
  const Program program = fixed_program(kMatmul, kSizes);
  const BenchReport report =
      bench({program, bind_shapes(program.signature, {}), resolve_target("cuda"), {"auto", "none"}});
  ASSERT_EQ(report.variants.size(), 2);
  for (const VariantResult& variant : report.variants) {
    EXPECT_TRUE(has(variant.failure, "c[0,0] was never written"));
    EXPECT_FALSE(variant.timing);
  }
  EXPECT_EQ(report.why_no_peer, "there is nothing to compare it with");
}

TEST_F(MockBench, RacesCublasWithARightKernel) {
  // No condition holds, so doing nothing is right.
  const Program program =
      fixed_program(kCube + "if keep[i] > 9\nc[i,j] = sum(k, a[i,k]*b[k,j])\nend", kSizes);
  const BenchReport report =
      bench({program, bind_shapes(program.signature, {}), resolve_target("cuda"), {"none"}, 2});
  ASSERT_EQ(report.variants.at(0).failure, "");
  ASSERT_TRUE(report.peer) << report.why_no_peer;
  EXPECT_EQ(report.peer->library.name, "cuBLAS");
  EXPECT_EQ(speed_ratio(report.variants[0].timing.value(), report.peer->timing), 1);
}

}  // namespace
}  // namespace tw
