// The tables of kernels on a real device.
#include "runtime/gpu.h"

#include "codegen/tools.h"
#include "common/conformance.h"
#include "recipes/planning.h"
#include "runtime/cuda_driver.h"

namespace tw {
namespace {

// Runs on copies of the arrays that start `shift` elements past an aligned address, between bands of NaNs.
void run_on_device(Executable& executable, const Signature& signature, const Arguments& arguments,
                   int shift) {
  constexpr size_t kBand = 4096;
  constexpr uint8_t kPoison = 0xFF;
  Sizes sizes;
  for (size_t i = 0; i < signature.sizes.size(); ++i) sizes[signature.sizes[i].name] = arguments.sizes[i];
  const auto bytes = [&](size_t i) -> size_t {
    return elements_of(signature.arrays[i], sizes) * bytes_of(signature.arrays[i].type);
  };
  const auto start = [&](size_t i) {
    return kBand + static_cast<size_t>(shift) * bytes_of(signature.arrays[i].type);
  };

  Arguments on_device = arguments;
  std::vector<DeviceBuffer> buffers;
  for (size_t i = 0; i < arguments.arrays.size(); ++i) {
    const DeviceBuffer& buffer = buffers.emplace_back(start(i) + bytes(i) + kBand);
    fill_device(buffer.data(), kPoison, buffer.bytes());
    on_device.arrays[i] = static_cast<std::byte*>(buffer.data()) + start(i);
    if (bytes(i) > 0) copy_to_device(on_device.arrays[i], arguments.arrays[i], bytes(i));
  }
  executable.run(on_device, nullptr);
  synchronize();
  for (size_t i = 0; i < buffers.size(); ++i) {
    std::vector<uint8_t> all(buffers[i].bytes());
    copy_to_host(all.data(), buffers[i].data(), all.size());
    std::copy_n(all.data() + start(i), bytes(i), static_cast<uint8_t*>(arguments.arrays[i]));
    std::fill_n(all.data() + start(i), bytes(i), kPoison);
    if (std::ranges::count(all, kPoison) != std::ssize(all))
      fail("a stray write beside {}", signature.arrays[i].name);
  }
}

class OnDevice : public CompilingTest {
 protected:
  void SetUp() override {
    if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
  }

  static void check(const std::string& text, Setting setting, const std::vector<Sizes>& all_sizes,
                    const std::vector<int>& shifts) {
    setting.target = to_string(resolve_target("cuda"));
    const Planned planned(text, setting);
    const auto built = build(planned.plan.program, planned.target);
    const Signature& signature = planned.kernel.signature;
    for (const Sizes& sizes : all_sizes) {
      const Sample sample = planned.sample(sizes);
      for (const int shift : shifts) {
        EXPECT_NO_THROW(sample.check(
            signature,
            [&](const Arguments& arguments) { run_on_device(*built, signature, arguments, shift); }))
            << to_string(sizes) << ", shifted by " << shift << "\n"
            << planned.text();
      }
    }
  }
};

class GpuContractions : public OnDevice, public testing::WithParamInterface<Example> {};
class GpuOthers : public OnDevice, public testing::WithParamInterface<Example> {};
using GpuConformance = OnDevice;

TEST_P(GpuContractions, AgreeWithTheInterpreter) {
  const Sizes round = mnl(72, 100, 68);
  check(GetParam().text, {.fixed = round}, {round}, {0, 1});
  check(GetParam().text, {},
        {mnl(0, 3, 2), mnl(5, 3, 0), mnl(1, 1, 1, 1, 1), mnl(131, 37, 67), mnl(36, 260, 72)}, {0});
}

TEST_P(GpuOthers, AgreeWithTheInterpreter) {
  const bool is_vector = kernel_from(GetParam().text).signature.sizes.size() == 1;
  const Sizes large = is_vector ? mnl(300007, 1, 1) : mnl(523, 1031, 7);
  check(GetParam().text, {.fixed = large}, {large}, {0});
  check(GetParam().text, {}, {mnl(0, 3, 2), mnl(3, 0, 2), mnl(1, 1, 1), large}, {0, 1});
}

TEST_F(GpuConformance, EveryCaseIsRight) {
  const Target target = resolve_target("cuda");
  for (const std::string& name : conformance_cases()) {
    check_conformance(name, [&](const Program& program, const Arguments& arguments) {
      run_on_device(*build(plan(program, target).program, target), program.signature, arguments, 0);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, GpuContractions, testing::ValuesIn(concat(kLayouts, kContractions)),
                         kExampleName);
INSTANTIATE_TEST_SUITE_P(Gpu, GpuOthers, testing::ValuesIn(kOthers), kExampleName);

}  // namespace
}  // namespace tw
