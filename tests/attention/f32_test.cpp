// f32 attention on GPUs: as three products of f16 parts on tensor cores, and in the threads' registers.
#include "attention/attention.h"
#include "common/on_device.h"
#include "runtime/cuda_driver.h"

namespace tw {
namespace {

Program in_f32(const std::string& text, Precision precision) {
  Program program = kernel_from(has_text(text, "bf16") ? replaced(text, "bf16", "f32") : text);
  program.precision = precision;
  return program;
}

// With a window that small sizes can show.
std::string f32_example(const std::string& name) {
  const std::string text = attention_example(name);
  return name == "sliding_window" ? replaced(text, "1024", "40") : text;
}

// The tiles are those of large sizes, in one piece.
Planned planned(const std::string& text, Precision precision, const std::string& target, int64_t features,
                Knobs knobs = {}) {
  knobs.emplace("pieces", 1);
  Planned result(in_f32(text, precision), {target, 1, {{"D", features}}, {}, knobs});
  if (precision == Precision::Split ? result.count({"tensorize"}) != 6 : result.tiled_reductions() != 1)
    ADD_FAILURE() << result.text();
  return result;
}

// Every value has all 24 bits, so that leaving out a low part shows.
Sample sample_of(const Planned& plan, const Sizes& sizes, const std::map<std::string, double>& scales = {},
                 const Filling& filling = {}) {
  std::minstd_rand random(3);
  const auto scale_of = [&](const std::string& array) {
    return scales.contains(array) ? scales.at(array) : 1;
  };
  Sample sample = attention_sample(plan.kernel, sizes, [&](const std::string& array, int64_t at) {
    const std::optional<double> given = filling ? filling(array, at) : std::nullopt;
    // Steep slopes would make scores in the hundreds, whose own rounding outweighs all else.
    if (array == "slope") return std::optional(0.0625 / static_cast<double>(at + 1));
    if (given || !is_float(plan.kernel.type_of(array))) return given;
    return std::optional(std::uniform_real_distribution(-2.0, 2.0)(random) * scale_of(array));
  });
  sample.softmax_tolerance *= scale_of("v");
  return sample;
}

const auto kF32Examples =
    testing::Values("plain", "causal", "sliding_window", "alibi", "soft_cap", "bias", "boolean_mask",
                    "grouped_query", "cross", "variable_length", "logsumexp", "decoding");
const auto kF32Name = [](const auto& tested) { return tested.param; };

class F32Examples : public testing::TestWithParam<std::string> {
 protected:
  static testing::AssertionResult is_right(Precision precision, const std::string& target,
                                           const Knobs& knobs) {
    const Planned plan = planned(f32_example(GetParam()), precision, target, 16, knobs);
    const Sizes sizes = GetParam() == "grouped_query" ? bhnmd(1, 5, 3, 20, 16) : bhnmd(1, 1, 67, 70, 16);
    return gives(plan, {sample_of(plan, sizes), sample_of(plan, bhnmd(2, 2, 2, 3, 16))});
  }
};

TEST_P(F32Examples, AreRightInPartsWithWgmma) {
  EXPECT_TRUE(is_right(Precision::Split, "sim:sm_90a", {{"block_rows", 64}, {"block_keys", 32}}));
}

TEST_P(F32Examples, AreRightInPartsWithMmaSync) {
  EXPECT_TRUE(is_right(Precision::Split, "sim:sm_80", {{"block_rows", 32}, {"block_keys", 32}}));
}

TEST_P(F32Examples, AreRightInRegisters) {
  EXPECT_TRUE(is_right(Precision::Default, "sim:sm_80", {{"block_rows", 32}}));
}

INSTANTIATE_TEST_SUITE_P(Attention, F32Examples, kF32Examples, kF32Name);

TEST(F32Attention, IsRightAtEachHeadSize) {
  for (const int64_t features : {32, 80, 128}) {
    for (const auto& [precision, target] : {std::pair{Precision::Split, "sim:sm_90a"},
                                            {Precision::Split, "sim:sm_80"},
                                            {Precision::Default, "sim:sm_75"}}) {
      const Planned plan = planned(f32_example("plain"), precision, target, features);
      EXPECT_TRUE(gives(plan, {sample_of(plan, bhnmd(1, 1, 5, 67, features))}));
    }
  }
}

TEST(F32Attention, TakesOddHeadSizesAndOtherTypesInRegisters) {
  for (const std::string type : {"f16", "f32", "f64"}) {
    const Planned plan(replaced(f32_example("causal"), "bf16", type), {"sim:sm_80", 1, {{"D", 21}}});
    EXPECT_EQ(plan.tiled_reductions(), 1) << plan.text();
    EXPECT_TRUE(gives(plan, {attention_sample(plan.kernel, bhnmd(1, 1, 35, 37, 21))}));
  }
}

TEST(F32Attention, IsRightInPiecesAndWithoutKeys) {
  for (const Precision precision : {Precision::Split, Precision::Default}) {
    const Planned plan =
        planned(f32_example("decoding"), precision, "sim:sm_90a", 16, {{"pieces", 3}, {"block_rows", 64}});
    EXPECT_TRUE(
        gives(plan, {sample_of(plan, bhnmd(1, 1, 2, 270, 16)), sample_of(plan, bhnmd(1, 1, 2, 0, 16))}));
  }
}

TEST(SplitAttention, KeepsItsPrecisionFarOutsideTheRangeOfF16) {
  const Planned plan = planned(f32_example("plain"), Precision::Split, "sim:sm_80", 16);
  const Sizes sizes = bhnmd(1, 1, 4, 70, 16);
  EXPECT_TRUE(gives(plan, {sample_of(plan, sizes, {{"q", 1e-20}, {"k", 1e20}, {"v", 1e-30}}),
                           sample_of(plan, sizes, {{"q", 1e20}, {"k", 1e-20}, {"v", 1e30}}),
                           sample_of(plan, sizes, {{"q", 0}})}));
}

// Each weight but the first is too small to change a total that holds the first.
TEST(F32Attention, LosesNoSmallWeights) {
  const Filling filling = [](const std::string& array, int64_t at) -> std::optional<double> {
    if (array == "q") return 1;
    return array == "k" ? (at < 16 ? 4.2 : 0) : (at < 16 ? 1 : 0);
  };
  for (const Precision precision : {Precision::Split, Precision::Default}) {
    const Planned plan = planned(f32_example("plain"), precision, "sim:sm_80", 16, {{"block_rows", 16}});
    constexpr int64_t kKeys = 1024;
    Sample sample = sample_of(plan, bhnmd(1, 1, 1, kKeys, 16), {}, filling);
    const auto& arrays = plan.kernel.signature.arrays;
    std::byte* result =
        sample.expected.arrays[std::ranges::find(arrays, "o", &ArrayArgument::name) - arrays.begin()].data();
    for (int64_t at = 0; at < 16; ++at)
      store_element(Type::F32, result, at, from_double(1 / (1 + (kKeys - 1) * std::exp(-16.8)), Type::F32));
    sample.tolerance = sample.softmax_tolerance = 5e-6;
    EXPECT_TRUE(gives(plan, {sample}));
  }
}

TEST(SplitAttention, TakesNoScaleFromBeyondALength) {
  const std::string in_domain = R"(
domain {[b,i,d,e]: 0<=b<B and 0<=i<N and 0<=d,e<D}
domain {[j]: 0<=j<last and j<M}
<> last = length[b]
<> s[b,i,j] = sum(d, q[b,i,d]*k[b,j,d]) / sqrt(D)
<> top[b,i] = max(j, s[b,i,j])
<> p[b,i,j] = exp(s[b,i,j] - top[b,i])
o[b,i,e] = sum(j, p[b,i,j]*v[b,j,e]) / sum(j, p[b,i,j]))";
  const Filling filling = [](const std::string& array, int64_t at) -> std::optional<double> {
    if (array == "length") return 11;
    return (array == "k" || array == "v") && at >= int64_t{11} * 16 ? std::optional(1e30) : std::nullopt;
  };
  for (const std::string& text : {in_domain, f32_example("variable_length")}) {
    const Planned plan = planned(text, Precision::Split, "sim:sm_90a", 16, {{"block_rows", 64}});
    EXPECT_TRUE(gives(plan, {sample_of(plan, bhnmd(1, 1, 4, 30, 16), {}, filling)}));
  }
}

TEST(SplitAttention, TakesOperandsWhereTheyLie) {
  const std::string plain = f32_example("plain");
  const auto reading = [&](const std::string& key, const std::string& value) {
    return replaced(replaced(plain, "k[b,h,j,d]", key), "v[b,h,j,e]", value);
  };
  const std::string packed = replaced(reading("k[b,0,h,j,d]", "k[b,1,h,j,e]"), "k, v,", "k,");
  const std::string computed =
      replaced(reading("x[b,h,j,d]", "v[b,h,j,e]"), "<> s[", "<> x[b,h,j,d] = k[b,h,j,d] + 1\n<> s[");
  for (const std::string& text : {reading("k[b,h,d,j]", "v[b,h,e,j]"), packed, computed}) {
    const Planned plan = planned(text, Precision::Split, "sim:sm_80", 16);
    EXPECT_TRUE(gives(plan, {sample_of(plan, bhnmd(2, 1, 3, 67, 16))}));
  }
}

TEST(SplitAttention, SaysWhyItLeavesAKernelToThreads) {
  const Planned plan(in_f32(f32_example("plain"), Precision::Split), {"sim:sm_90a", 1, {{"D", 24}}});
  EXPECT_TRUE(has_text(plan.text(), "not scheduled on tensor cores, since its features")) << plan.text();
  EXPECT_EQ(plan.count({"split_operands"}), 0);
}

class CompiledF32Attention : public CompilingTest {};

TEST_F(CompiledF32Attention, HasNoSpillsAtTheBenchmarksLengths) {
  for (const auto& [precision, target, features] : {std::tuple{Precision::Split, "cuda:sm_90a", 64},
                                                    {Precision::Split, "cuda:sm_80", 128},
                                                    {Precision::Default, "cuda:sm_90a", 256}}) {
    const Planned plan(in_f32(f32_example("plain"), precision),
                       {target, 1, bhnmd(500, 1, 2048, 2048, features)});
    EXPECT_EQ(plan.count({"tensorize"}), precision == Precision::Split ? 6 : 0);
    EXPECT_TRUE(compiles_cleanly(plan.lowered(), plan.target)) << target << ", D = " << features;
  }
}

class GpuF32Attention : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
    if (!resolve_target("cuda").gpu.has_mma) GTEST_SKIP() << "this card has no tensor cores that we use";
  }

  static void check(Precision precision, const std::string& target, int64_t features) {
    const Planned plan = planned(f32_example(GetParam()), precision, target, features);
    const auto built = build(plan.plan.program, plan.target);
    const Signature& signature = plan.kernel.signature;
    const Sample sample = sample_of(plan, bhnmd(1, 2, 201, 333, features));
    EXPECT_NO_THROW(sample.check(signature, [&](const Arguments& arguments) {
      run_on_device(*built, signature, arguments, 0);
    })) << plan.text();
  }
};

TEST_P(GpuF32Attention, IsRightInParts) {
  check(Precision::Split, to_string(resolve_target("cuda")), 64);
  check(Precision::Split, "cuda:sm_80", 32);
}

TEST_P(GpuF32Attention, IsRightInRegisters) {
  check(Precision::Default, to_string(resolve_target("cuda")), 40);
}

INSTANTIATE_TEST_SUITE_P(Attention, GpuF32Attention, kF32Examples, kF32Name);

}  // namespace
}  // namespace tw
