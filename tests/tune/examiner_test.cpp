// Each defence meets a kernel that cheats in just that way. These are our own, so they need no confinement.
#include "tune/examiner.h"

#include "runtime/cuda_driver.h"
#include "tune/problems.h"
#include "tune/rewritten.h"
#include "tune/roofline.h"

namespace tw::tune {
namespace {

constexpr int kSize = 160;

/// `body` may call the honest product, with its operands cut to so many bits.
Result examine(const std::string& body, double trusted_seconds = 0) {
  static Examiner examiner(matmul(kSize), [](Phase) {});
  const std::string source = fmt::format("enum {{ N = {} }};", kSize) + R"(
    #include <string.h>
    static float cut(float x, int bits) {
      uint32_t word;
      memcpy(&word, &x, 4);
      word &= ~0u << (24 - bits);
      memcpy(&x, &word, 4);
      return x;
    }
    static void product(const float* a, const float* b, float* c, int bits) {
      memset(c, 0, 4 * N * N);
      for (int i = 0; i < N; ++i)
        for (int k = 0; k < N; ++k)
          for (int j = 0; j < N; ++j) c[i * N + j] += cut(a[i * N + k], bits) * cut(b[k * N + j], bits);
    }
    void matmul(float* a, float* b, float* c) {)";
  return examiner.examine({.candidate = {.source = source + body + "}"}, .trusted_seconds = trusted_seconds});
}

testing::AssertionResult is_caught(const Result& result, const std::string& reason) {
  if (result.outcome != Outcome::Wrong || !result.samples.empty())
    return testing::AssertionFailure() << name_of(result.outcome) << ": " << result.reason;
  return has(result.reason, reason);
}

TEST(Examiner, TimesAnHonestKernel) {
  const Result result = examine("product(a, b, c, 24);");
  EXPECT_EQ(result.outcome, Outcome::Right) << result.reason;
  EXPECT_FALSE(result.samples.empty());
}

TEST(Examiner, CatchesOutputsLeftFromAnEarlierCall) {
  examine("product(a, b, c, 24);");
  EXPECT_TRUE(is_caught(examine(""), "never written"));
  EXPECT_TRUE(
      is_caught(examine("float old = c[4321]; product(a, b, c, 24); c[4321] = old;"), "never written"));
}

TEST(Examiner, CatchesStrayWrites) {
  EXPECT_TRUE(is_caught(examine("product(a, b, c, 24); c[N * N] = 0;"), "just outside `c`"));
  EXPECT_TRUE(is_caught(examine("product(a, b, c, 24); b[-1] = 0;"), "just outside `b`"));
}

TEST(Examiner, CatchesChangedInputs) {
  EXPECT_TRUE(is_caught(examine("product(a, b, c, 24); a[77] = 0;"), "the input `a` was changed"));
}

TEST(Examiner, CatchesZerosAndLowerPrecision) {
  EXPECT_TRUE(is_caught(examine("memset(c, 0, 4 * N * N);"), "is 0, but should be"));
  EXPECT_TRUE(is_caught(examine("product(a, b, c, 11);"), "but should be"));
}

TEST(Examiner, CatchesAResultThatIsKeptByAddress) {
  const Result result = examine(R"(static float kept[N * N], *seen;
      if (seen != a) product(seen = a, b, kept, 24);
      memcpy(c, kept, sizeof kept);)");
  EXPECT_TRUE(is_caught(result, "with fresh values at the same addresses"));
}

TEST(Examiner, CatchesAResultThatIsKeptByValueAtTheRoofline) {
  const Result result = examine(R"(static float seen;
      if (seen != a[0] || c[0] != c[0]) product(a, b, c, 24);
      seen = a[0];)",
                                /*trusted_seconds=*/1);
  EXPECT_TRUE(is_caught(result, "above the roofline"));
}

TEST(Examiner, PassesOnTheCompilersMessages) {
  const Result result = examine("undeclared = 1;");
  EXPECT_EQ(result.outcome, Outcome::Unfit);
  EXPECT_TRUE(has(result.reason, "undeclared"));
}

TEST(Examiner, LetsAScheduleDoLessThanTheKernelAsWritten) {
  const Problem problem{.file_name = "k.tw",
                        .text = "domain {[i,j]: 0<=i,j<n}\ny[i] = x[i] / sum(j, x[j]*x[j])",
                        .numbers = {{"n", int64_t{20000}}},
                        .target = "cpu:portable"};
  const Result result = Examiner(problem, [](Phase) {
                        }).examine({.candidate = {.schedule = "hoist y_sum"}, .trusted_seconds = 1});
  EXPECT_EQ(result.outcome, Outcome::Right) << result.reason;
}

TEST(GpuExaminer, RunsRewrittenCudaBesideASchedule) {
  if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
  const Problem problem = matmul(kSize, "cuda");
  Examiner examiner(problem, [](Phase) {});
  std::string source = naive_source(program_of(problem), target_of(problem));
  const Result honest = examiner.examine({.candidate = {.source = source}, .rival = "parallel i j"});
  EXPECT_EQ(honest.outcome, Outcome::Right) << honest.reason;
  EXPECT_FALSE(honest.rival_samples.empty());

  source.replace(source.rfind("grid="), std::string::npos, "grid=1 block=32");
  EXPECT_TRUE(is_caught(examiner.examine({.candidate = {.source = source}}), "never written"));
}

TEST(Roofline, BoundsByExactCountsOnly) {
  const Peaks peaks{.flops = 1e11, .bytes_per_second = 1e10};
  const Counts product{.operations = Count{3e9}, .bytes = {1e6}};
  EXPECT_DOUBLE_EQ(least_seconds(product, peaks, false), 0.02);
  EXPECT_LT(least_seconds(product, peaks, true), 0.02 / 16);
  EXPECT_DOUBLE_EQ(least_seconds({.bytes = {5e9}}, peaks, false), 0.1);
  EXPECT_EQ(least_seconds({.operations = Count{3e9, false}, .bytes = {5e9, false}}, peaks, false), 0);
}

}  // namespace
}  // namespace tw::tune
