// These need a real device. tests/cuda_driver checks the same paths against a mock.
#include "runtime/gpu.h"

#include "codegen/modules.h"
#include "codegen/tools.h"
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

}  // namespace
}  // namespace tw
