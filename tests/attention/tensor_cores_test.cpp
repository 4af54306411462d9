// 16-bit attention on tensor cores: in the simulator, through NVRTC, and on a real device.
#include "attention/attention.h"
#include "common/on_device.h"
#include "runtime/cuda_driver.h"

namespace tw {
namespace {

const auto kExamples =
    testing::Values("plain", "causal", "sliding_window", "alibi", "soft_cap", "bias", "boolean_mask",
                    "grouped_query", "cross", "variable_length", "logsumexp", "decoding");
const auto kName = [](const testing::TestParamInfo<std::string>& info) { return info.param; };

// With a window that small sizes can show, and that leaves some rows' first tiles all masked.
std::string example(const std::string& name) {
  return name == "sliding_window" ? replaced(attention_example(name), "1024", "41") : attention_example(name);
}

// Scores of about 1e4, and for the example that has one, a bias of -1e9 on the first keys.
Filling hard_data(int64_t keys) {
  return [=](const std::string& array, int64_t at) -> std::optional<double> {
    if (array == "bias") return at % keys < keys - 9 ? -1e9 : 0;
    if (array == "q") return at % 3 == 0 ? 64 : -32;
    return array == "k" ? std::optional<double>(at * 7919 % 61 * 4 - 120) : std::nullopt;
  };
}

testing::AssertionResult is_on_tensor_cores(const Planned& planned) {
  return testing::AssertionResult(planned.count({"tensorize"}) == 2 && planned.count({"online"}) == 1)
         << planned.text();
}

void expect_right(const std::string& text, const Setting& setting, const Sizes& sizes,
                  const Filling& filling = {}) {
  const Planned planned(text, setting);
  EXPECT_TRUE(is_on_tensor_cores(planned));
  EXPECT_TRUE(gives(planned, {attention_sample(planned.kernel, sizes, filling)}));
}

class TensorAttention : public CompilingTest, public testing::WithParamInterface<std::string> {};

TEST_P(TensorAttention, IsRightOnHopper) {
  const Sizes sizes = bhnmd(1, 1, 140, 150, 16);
  expect_right(example(GetParam()), {"sim:sm_90a", 1, sizes, {}, {{"block_rows", 128}, {"block_keys", 32}}},
               sizes);
}

TEST_P(TensorAttention, IsRightWithMmaSyncAndSymbolicLengths) {
  expect_right(example(GetParam()),
               {"sim:sm_80", 1, {{"D", 16}}, {}, {{"block_rows", 64}, {"block_keys", 16}}},
               bhnmd(1, 2, 37, 50, 16));
}

TEST_P(TensorAttention, NeitherSpillsNorIsSerialised) {
  const Planned planned(example(GetParam()), {"cuda:sm_90a", 1, bhnmd(4, 16, 4000, 4000, 128)});
  EXPECT_TRUE(is_on_tensor_cores(planned));
  EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target));
}

INSTANTIATE_TEST_SUITE_P(, TensorAttention, kExamples, kName);

TEST(TensorAttentions, TakeEveryHeadSize) {
  for (const int64_t features : {32, 64, 80, 96, 128, 256}) {
    const Sizes sizes = bhnmd(1, 1, 9, 20, features);
    expect_right(example("causal"), {"sim:sm_90a", 1, sizes, {}, {{"block_keys", 16}}}, sizes);
    for (const char* target : {"cuda:sm_90a", "cuda:sm_89"}) {
      const Planned planned(example("causal"), {target, 1, {{"D", features}}});
      EXPECT_TRUE(is_on_tensor_cores(planned));
      if (planned.target.gpu.has_wgmma || features == 64)
        EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target)) << features;
    }
  }
}

TEST(TensorAttentions, KeepLargeScoresAndMasksRight) {
  const Sizes sizes = bhnmd(1, 1, 20, 70, 16);
  for (const char* name : {"plain", "bias"})
    expect_right(example(name), {"sim:sm_90a", 1, sizes, {}, {{"block_keys", 16}}}, sizes, hard_data(70));
}

TEST(TensorAttentions, TakeAnOddNumberOfRowTilesInPairsAndEmptyArrays) {
  const Planned planned(example("causal"),
                        {"sim:sm_90a", 1, {{"D", 16}}, {}, {{"block_rows", 64}, {"block_keys", 32}}});
  EXPECT_EQ(planned.count({"grid", "persistent", "descending"}), 1);
  EXPECT_EQ(planned.lowered().kernels.size(), 1);
  EXPECT_TRUE(gives(planned, {attention_sample(planned.kernel, bhnmd(1, 2, 130, 100, 16)),
                              attention_sample(planned.kernel, bhnmd(1, 1, 3, 0, 16))}));
}

TEST(TensorAttentions, SplitTheKeysWhenDecoding) {
  const Sizes sizes = bhnmd(1, 2, 1, 300, 16);
  for (const char* target : {"sim:sm_90a", "sim:sm_80"})
    expect_right(example("decoding"), {target, 1, sizes, {}, {{"block_keys", 32}, {"pieces", 3}}}, sizes);
  EXPECT_GT(
      Planned(example("decoding"), {"cuda:sm_90a", 1, bhnmd(1, 16, 1, 16384, 128)}).plan.knobs.at("pieces"),
      1);
}

TEST(TensorAttentions, RefuseWeightsThatF16CannotHold) {
  const std::string text = replaced(example("plain"), "bf16", "f16");
  EXPECT_TRUE(fails_with("f16 cannot hold weights above 2^15", [&] {
    return Planned(text, {"cuda:sm_90a", 1, {{"D", 64}}, {}, {{"optimistic", 1}}});
  }));
}

TEST(TensorAttentions, AskForTheHeadSize) {
  EXPECT_EQ(Planned(example("cross"), {"cuda:sm_90a"}).plan.sizes_to_fix, std::set<std::string>{"D"});
}

class GpuAttention : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
    if (!resolve_target("cuda").gpu.has_mma) GTEST_SKIP() << "this card has no tensor cores that we use";
  }

  static void check(const std::string& target, const Sizes& fixed, const Sizes& sizes,
                    const Filling& filling = {}) {
    const Planned planned(example(GetParam()), {to_string(resolve_target(target)), 1, fixed});
    EXPECT_TRUE(is_on_tensor_cores(planned));
    const auto built = build(planned.plan.program, planned.target);
    const Signature& signature = planned.kernel.signature;
    EXPECT_NO_THROW(
        attention_sample(planned.kernel, sizes, filling)
            .check(signature,
                   [&](const Arguments& arguments) { run_on_device(*built, signature, arguments); }))
        << target << " " << to_string(sizes);
  }
};

TEST_P(GpuAttention, IsRightAtEachHeadSize) {
  for (const int64_t features : {32, 64, 80, 96, 128, 256}) {
    const Sizes sizes = bhnmd(1, 1, 270, 301, features);
    check("cuda", sizes, sizes);
  }
}

TEST_P(GpuAttention, IsRightWithSymbolicLengthsFewQueriesAndMmaSync) {
  for (const char* target : {"cuda", "cuda:sm_80"}) {
    check(target, {{"D", 64}}, bhnmd(2, 5, 133, 150, 64));
    check(target, bhnmd(2, 1, 2, 2100, 128), bhnmd(2, 1, 2, 2100, 128));
  }
}

TEST_P(GpuAttention, KeepsLargeScoresAndMasksRight) {
  const Sizes sizes = bhnmd(1, 1, 150, 300, 64);
  check("cuda", sizes, sizes, hard_data(300));
}

INSTANTIATE_TEST_SUITE_P(, GpuAttention, kExamples, kName);

}  // namespace
}  // namespace tw
