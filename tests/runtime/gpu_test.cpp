// These need a real device. tests/cuda_driver checks the same paths against a mock.
#include "runtime/gpu.h"

#include "codegen/codegen.h"
#include "codegen/matrix_modules.h"
#include "codegen/tools.h"
#include "common/on_device.h"
#include "runtime/cuda_driver.h"
#include "runtime/devices.h"

namespace tw {
namespace {

using Gpu = CompilingTest;

TEST_F(Gpu, RunsAModuleDirectlyAndFromAGraph) {
  if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
  if (cuda::current_device().capability < 80) GTEST_SKIP() << "this GPU has no asynchronous copies";
  constexpr size_t kBytes = 1000 * sizeof(float);
  const DeviceBuffer x(kBytes);
  const DeviceBuffer y(kBytes);
  copy_to_device(x.data(), counting(1000).data(), kBytes);
  Floats expected = counting(1000);
  for (float& value : expected) value = 10 * value + 2;
  const Arguments arguments{.sizes = {1000, 256, 3}, .scalars = {10.0}, .arrays = {x.data(), y.data()}};
  const auto take_result = [&](StreamHandle stream) {
    Floats result(1000);
    copy_to_host(result.data(), y.data(), kBytes, stream);
    fill_device(y.data(), 0xff, kBytes, stream);
    return result;
  };

  for (const char* target : {"cuda", "cuda:sm_80"}) {
    const auto executable = build_module(gpu_pipeline(), resolve_target(target));
    executable->run(arguments, nullptr);
    EXPECT_EQ(take_result(nullptr), expected) << target;

    const Stream stream;
    const Graph graph(stream.handle(), [&] { executable->run(arguments, stream.handle()); });
    Event start;
    Event end;
    start.record(stream.handle());
    graph.launch(stream.handle());
    end.record(stream.handle());
    EXPECT_GT(end.seconds_since(start), 0);
    EXPECT_EQ(take_result(stream.handle()), expected) << target;
  }
}

/// Runs hand-written modules on the device, on whole numbers.
class GpuInstructions : public CompilingTest {
 protected:
  void SetUp() override {
    if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
    target_ = resolve_target("cuda");
  }

  static void expect_right(Executable& executable, const Signature& signature, const Sample& sample) {
    EXPECT_NO_THROW(sample.check(signature, [&](const Arguments& arguments) {
      run_on_device(executable, signature, arguments);
    })) << to_string(sample.input.sizes);
  }
  void expect_right(const Module& module, const Sample& sample) const {
    expect_right(*build_module(module, target_), module.signature, sample);
  }

  Target target_;
};

/// With one tile, with ragged edges, and with more tiles than a device has room for.
std::vector<Sample> product_samples() {
  const Program product = kernel_from(transposed_product(Type::BF16, Type::BF16));
  return {Sample(product, {{"m", 128}, {"n", 64}, {"l", 64}}),
          Sample(product, {{"m", 301}, {"n", 72}, {"l", 200}}),
          Sample(product, {{"m", 40000}, {"n", 8}, {"l", 8}})};
}

TEST_F(GpuInstructions, APipelineWithRolesMultiplies) {
  if (!target_.gpu.has_wgmma) GTEST_SKIP() << "this GPU has no wgmma";
  const std::vector<Sample> samples = product_samples();
  for (const int cluster : {1, 2}) {
    const Module module = HopperProduct(cluster).module();
    const auto executable = build_module(module, target_);
    for (const Sample& sample : samples) expect_right(*executable, module.signature, sample);
  }
}

/// The launcher that `emit` prints for a HopperProduct, built by nvcc.
class EmittedProduct final : public Executable {
 public:
  explicit EmittedProduct(const std::string& library)
      : launch_(DynamicLibrary(library).get<Launcher>("product")) {}

  void run(const Arguments& call, StreamHandle stream) override {
    EXPECT_EQ(launch_(call.arrays[0], call.arrays[1], call.arrays[2], call.sizes[0], call.sizes[1],
                      call.sizes[2], stream),
              0);
  }

 private:
  using Launcher = int(void*, void*, void*, int64_t, int64_t, int64_t, StreamHandle);
  Launcher* launch_;
};

TEST_F(GpuInstructions, TheEmittedLauncherRunsThePipeline) {
  if (!target_.gpu.has_wgmma) GTEST_SKIP() << "this GPU has no wgmma";
  REQUIRE_TOOL(cuda_toolkit(), "nvcc");
  const std::vector<Sample> samples = product_samples();
  for (const int cluster : {1, 2}) {
    const Module module = HopperProduct(cluster).module();
    const std::string library = file(fmt::format("product{}.so", cluster));
    ASSERT_TRUE(builds_for_hopper(file("product.cu", emit_source(module, target_).text), library));
    EmittedProduct emitted(library);
    for (const Sample& sample : samples) expect_right(emitted, module.signature, sample);
  }
}

TEST_F(GpuInstructions, AWarpMultipliesEachType) {
  if (!target_.gpu.has_mma) GTEST_SKIP() << "this GPU has no mma.sync of these shapes";
  target_ = resolve_target("cuda:sm_80");
  for (const Type type : {Type::F16, Type::BF16, Type::F32}) {
    const Sizes sizes{{"m", 16}, {"n", 8}, {"l", 32 / bytes_of(type)}};
    expect_right(warp_product(type), Sample(kernel_from(transposed_product(type, Type::F32)), sizes));
  }
}

TEST_F(GpuInstructions, PairsAndWarpOperationsAgreeWithTheSimulator) {
  for (const Type type : {Type::F16, Type::BF16}) {
    const Module module = pair_exercise(type);
    Data expected = make_data(module.signature, {});
    Data found = expected;
    simulate(module, expected.arguments(module.signature));
    run_on_device(*build_module(module, target_), module.signature, found.arguments(module.signature));
    EXPECT_EQ(found.arrays, expected.arrays) << name_of(type);
  }
}

}  // namespace
}  // namespace tw
