// The GPU side of `bench`, against stand-ins for the driver and cuBLAS. The driver runs no kernel, and its
// clock moves on by a quarter of a second at each event.
#include "measure/bench.h"

#include "codegen/tools.h"
#include "common/mock_library.h"
#include "measure/products.h"
#include "runtime/devices.h"
#include "session/chunks.h"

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
  expect_right_products(library, true, kBare16BitProducts);
}

TEST_F(MockBench, AsksCublasForTf32OnlyWhenTold) {
  const Stream stream;
  const PeerLibrary library = load_cublas(stream.handle());
  const Program program = fixed_program(kMatmul, kSizes);
  Product product = find_library_product(program).value();
  product.uses_tf32 = true;
  Trial trial(program, bind_shapes(program.signature, {}), true);
  const std::vector<void*>& arrays = trial.arguments().arrays;
  const auto multiply = [&] { library.multiply(product, arrays[0], arrays[1], arrays[2]); };
  EXPECT_EQ(trial.check(multiply, {.precision = Precision::Tf32}).problem, "");
  EXPECT_TRUE(has(trial.check(multiply).problem, "but should be"));
}

/// Stands in for y[i] = 2*x[i], which it can since the stand-in's device memory is the host's.
struct Doubler : Executable {
  void run(const Arguments& arguments, StreamHandle stream) override {
    const auto* const x = static_cast<const float*>(arguments.arrays[0]);
    std::transform(x, x + 3, static_cast<float*>(arguments.arrays[1]), [](float value) { return 2 * value; });
    streams.push_back(stream);
  }

  std::vector<StreamHandle> streams;
};

TEST_F(MockBench, StreamsChunksThroughTwoLanesOfPinnedMemory) {
  const Signature signature = fixed_program(kLine + "y[i] = 2*x[i]", {{"n", 3}}).signature;
  Doubler doubler;
  std::vector<float> results;
  std::vector<size_t> waits_before_load;
  const auto load = [&](int64_t chunk, const std::vector<void*>& arrays) {
    std::fill_n(static_cast<float*>(arrays[0]), 3, static_cast<float>(chunk));
    waits_before_load.push_back(std::ranges::count(std::string_view(log), 'w'));
  };
  const auto save = [&](int64_t /*chunk*/, const std::vector<void*>& arrays) {
    results.push_back(static_cast<const float*>(arrays[1])[2]);
  };
  run_chunks(doubler, signature, bind_shapes(signature, {}), true, {5, load, save});
  EXPECT_EQ(results, (std::vector<float>{0, 2, 4, 6, 8}));
  EXPECT_EQ(waits_before_load, (std::vector<size_t>{0, 0, 1, 2, 3})) << "the chunk before is still under way";
  EXPECT_TRUE(
      has(log, "allocate 12; pin 12; allocate 12; pin 12; allocate 12; pin 12; allocate 12; pin 12; wait; "));
  EXPECT_NE(doubler.streams[0], doubler.streams[1]);
  EXPECT_EQ(doubler.streams[0], doubler.streams[2]);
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
