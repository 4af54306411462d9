// The tensor-core recipe on a real device.
#include "codegen/tools.h"
#include "common/on_device.h"
#include "runtime/cuda_driver.h"
#include "tensor/products.h"

namespace tw {
namespace {

class GpuTensorCores : public CompilingTest, public testing::WithParamInterface<TensorCase> {
 protected:
  void SetUp() override {
    if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
    if (!resolve_target("cuda").gpu.has_mma) GTEST_SKIP() << "this card has no tensor cores that we use";
  }

  // `shifts` are the elements by which the arrays are off their alignment.
  static void check(const Setting& setting, const Sizes& sizes, const std::vector<int>& shifts = {0}) {
    const Planned planned(GetParam().kernel(), setting);
    ASSERT_EQ(planned.count({"tensorize"}), 1) << planned.text();
    const auto built = build(planned.plan.program, planned.target);
    const Signature& signature = planned.kernel.signature;
    const Sample sample(planned.kernel, make_data(signature, sizes_of(planned.kernel, sizes)),
                        GetParam().tolerance);
    for (const int shift : shifts) {
      EXPECT_NO_THROW(sample.check(
          signature, [&](const Arguments& arguments) { run_on_device(*built, signature, arguments, shift); }))
          << to_string(sizes) << ", shifted by " << shift << "\n"
          << planned.text();
    }
  }

  static std::string card() { return to_string(resolve_target("cuda")); }
};

TEST_P(GpuTensorCores, IsRightAtEachAlignment) {
  const Sizes sizes = mnl(104, 152, 200, 2, 2);
  check({card(), 1, sizes}, sizes, {0, 2, 1});
}

TEST_P(GpuTensorCores, IsRightWithTheTilesOfLargeSizes) {
  for (const Sizes& sizes : {mnl(264, 280, 72, 1, 2), mnl(70, 66, 330, 2, 1), mnl(33, 67, 131, 2, 2)})
    check({card(), 1, {}, mnl(4096, 4096, 4096)}, sizes);
}

TEST_P(GpuTensorCores, IsRightWithMmaSync) {
  const Sizes sizes = mnl(136, 152, 200, 2, 2);
  check({"cuda:sm_80", 1, sizes}, sizes);
}

INSTANTIATE_TEST_SUITE_P(, GpuTensorCores, testing::ValuesIn(tensor_cases()), kCaseName);

}  // namespace
}  // namespace tw
