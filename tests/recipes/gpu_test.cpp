// The tables of kernels on a real device.
#include "codegen/tools.h"
#include "common/conformance.h"
#include "common/on_device.h"
#include "recipes/sweeps.h"
#include "runtime/cuda_driver.h"

namespace tw {
namespace {

class OnDevice : public CompilingTest {
 protected:
  void SetUp() override {
    if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
  }

  static void check(const std::string& text, Setting setting, const std::vector<Sizes>& all_sizes,
                    const std::vector<int>& shifts, bool rounds = false) {
    setting.target = to_string(resolve_target("cuda"));
    const Planned planned(text, setting);
    const auto built = build(planned.plan.program, planned.target);
    const Signature& signature = planned.kernel.signature;
    for (const Sizes& sizes : all_sizes) {
      const Sample sample = planned.sample(sizes, rounds);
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
class GpuSweeps : public OnDevice, public testing::WithParamInterface<SweepCase> {};
using GpuConformance = OnDevice;
using GpuLongRows = OnDevice;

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

TEST_P(GpuSweeps, AgreeWithTheInterpreter) {
  const SweepCase& tested = GetParam();
  for (const Sizes& sizes : tested.sizes)
    check(tested.text, {.fixed = sizes, .multiprocessors = 1}, {sizes}, {0, 1}, tested.rounds);
  check(tested.text, {}, tested.sizes, {0}, tested.rounds);
}

TEST_F(GpuLongRows, AgreeWithTheInterpreter) {
  for (const Sizes& sizes : {mnl(40, 52001, 1), mnl(3, 151936, 1)})
    check(kExactPasses, {.fixed = sizes, .multiprocessors = 1}, {sizes}, {0, 1});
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
INSTANTIATE_TEST_SUITE_P(Gpu, GpuSweeps, testing::ValuesIn(kSweeps), kSweepName);
INSTANTIATE_TEST_SUITE_P(Gpu, GpuOthers, testing::ValuesIn(kOthers), kExampleName);

}  // namespace
}  // namespace tw
