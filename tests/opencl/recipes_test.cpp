// Whole kernels, from their text to their results on the device.
#include "attention/attention.h"
#include "common/conformance.h"
#include "opencl/pocl.h"

namespace tw {
namespace {

// Optimising takes most of PoCL's time, so this program goes without. The tests of operations and of the
// command line leave it on, and so does setting this variable to -cl-std=CL1.2.
const ScopedVariable kQuickBuilds("POCL_EXTRA_BUILD_FLAGS",
                                  environment("POCL_EXTRA_BUILD_FLAGS").value_or("-cl-opt-disable"));

class OpenClConformance : public OnOpenCl, public testing::WithParamInterface<std::string> {};

TEST_P(OpenClConformance, WithAndWithoutRecipes) {
  for (const bool has_recipes : {true, false}) {
    SCOPED_TRACE(has_recipes ? "auto" : "none");
    check_conformance(GetParam(), [&](const Program& program, const Arguments& arguments) {
      const Program scheduled = has_recipes ? plan(program, target_).program : program;
      built(lower_verified(scheduled, target_, {.fuse_multiply_add = has_recipes}))->run(arguments, nullptr);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, OpenClConformance, testing::ValuesIn(conformance_cases()),
                         [](const auto& tested) { return tested.param; });

class OpenClRecipes : public OnOpenCl {
 protected:
  /// Plans within `target_`'s limits, and returns the plan.
  std::string expect_right(const std::string& text, const Sizes& sizes, bool is_softmax = false) const {
    const Program kernel = specialize(kernel_from(text), sizes_of(kernel_from(text), sizes));
    const Plan made = plan(kernel, target_);
    const Module module = lower_verified(made.program, target_);
    for (const Kernel& each : module.kernels) {
      EXPECT_LE(each.threads, target_.gpu.threads_per_block);
      EXPECT_LE(each.shared_bytes, target_.gpu.shared_bytes_per_block);
    }
    const Sample sample =
        is_softmax ? attention_sample(kernel, sizes) : Sample(kernel, sizes_of(kernel, sizes));
    const auto executable = built(module);
    EXPECT_NO_THROW(sample.check(kernel.signature, [&](const Arguments& arguments) {
      executable->run(arguments, nullptr);
    })) << to_string(made);
    return to_string(made);
  }

  void shrink_device() {
    target_.gpu.threads_per_block = 64;
    target_.gpu.shared_bytes_per_block = 16 << 10;
  }
};

TEST_F(OpenClRecipes, AProductIsTiled) {
  EXPECT_TRUE(has_text(expect_right(kDenseLayer, mnl(67, 72, 41)), "A block computes"));
  shrink_device();
  EXPECT_TRUE(
      has_text(expect_right(kIjk + "arg a, b: bf16\nc[i,j] = " + kAb, mnl(67, 72, 41)), "A block computes"));
}

TEST_F(OpenClRecipes, AttentionIsFusedWithinASmallDevicesLimits) {
  shrink_device();
  EXPECT_TRUE(has_text(expect_right(attention_example("causal"), bhnmd(1, 2, 37, 45, 16), true),
                       "Each thread sums a tile of each product"));
}

TEST_F(OpenClRecipes, ThoseForMemoryBoundKernelsKeepWithinThemToo) {
  shrink_device();
  for (const char* statement : {"y[j,i] = x[i,j]", "y[i] = sum(j, x[i,j])", "y[j] = sum(i, x[i,j])",
                                "y[0] = max((i,j), x[i,j])", "arg x: i32\narg y: f32[n]\ny[x[i,j]] += 1"}) {
    expect_right(kIj + statement, mnl(131, 516, 1));
  }
}

}  // namespace
}  // namespace tw
