// A checked build reports a bad subscript in the interpreter's words, and leaves every array as it was.
#include "reports/everywhere.h"

namespace tw {
namespace {

class Checked : public Everywhere {
 protected:
  static void expect_fault(Invocation run, const std::vector<std::string>& schedules,
                           const std::string& message) {
    run.is_checked = true;
    for (const std::string& schedule : schedules) {
      std::map<std::string, HostArray> arrays;
      EXPECT_TRUE(fails_with(message, [&] { run.on(GetParam(), schedule, arrays); })) << schedule;
      for (const auto& [name, array] : arrays) {
        const Values before =
            run.inputs.contains(name) ? run.inputs.at(name).values : Values(array.elements());
        EXPECT_EQ(values_of(array), before) << name << ", " << schedule;
      }
    }
  }
};

TEST_P(Checked, AGatherReportsItsFirstBadSubscript) {
  Invocation run{kLine + "y[i] = x[at[i]]",
                 {{"x", {Type::F32, {5, 6, 7}}}, {"at", {Type::I64, {2, 0, 1, 1, 2, 0x1p32, 0, 3, 1}}}}};
  expect_fault(run, {"none", "parallel i; vectorize i 4", "split i 4; stage x at i0"},
               "Statement y (line 2), at i=5, reads x[4294967296], which is out of bounds for x[3].");
  run.inputs["at"].values = {2, 0, 1};
  run.is_checked = true;
  expect(run, {{"y", {7, 5, 6}}}, {"parallel i; vectorize i 4"});
}

TEST_P(Checked, AHistogramWithAtomics) {
  const Invocation run{
      "domain {[i,j]: 0<=i,j<2}\narg h: [2,3]\n<int32> bin = x[i,j]*0.5\nh[i,bin] += 1",
      {{"x", {Type::F32, {1, 5, 2, 6}, Shape{2, 2}}}, {"h", {Type::I32, Values(6, 1), Shape{2, 3}}}}};
  expect_fault(run, {"atomic h; parallel i j", "privatize h at i"},
               "Statement h (line 4), at i=1, j=1, reads h[1,3], which is out of bounds for h[2,3].");
}

TEST_P(Checked, BoundsThatComeFromData) {
  const Invocation run{corpus_kernel("csr"),
                       {{"start", {Type::I32, {0, 2, 4}}},
                        {"column", {Type::I32, {0, 1, 1}}},
                        {"value", {Type::F32, {1, 2, 3}}},
                        {"x", {Type::F32, {1, 10}}}}};
  expect_fault(run, {"auto", "vectorize i 4"},
               "at i=1, k=3, reads value[3], which is out of bounds for value[3].");
}

TEST_P(Checked, SubscriptsThatTheKernelWritesItself) {
  const Invocation run{kLine + "domain {[p]: 0<=p<n}\narg y: [n]\nat[i] = at[i] + 1\ny[at[p]] = 1.0f",
                       {{"at", {Type::I32, {0, 1, 2}}}}};
  expect_fault(run, {"auto"}, "Statement y (line 5), at p=2, writes y[3], which is out of bounds for y[3].");
}

TEST_P(Checked, OnlyAccessesThatHappenCount) {
  const Invocation run{kLine + "y[i] = x[at[i]] if at[i] >= 0 else 0",
                       {{"x", {Type::F32, {5, 6}}}, {"at", {Type::I32, {1, -1, 0}}}},
                       {},
                       true};
  expect(run, {{"y", {6, 0, 5}}}, {"auto"});
}

INSTANTIATE_TEST_SUITE_P(Targets, Checked, testing::ValuesIn(kEveryKindOfTarget), test_name);

TEST(Simulator, ReportsABadSubscriptWithoutChecks) {
  const Invocation run{kLine + "y[i] = x[at[i]]",
                       {{"x", {Type::F32, {5, 6, 7}}}, {"at", {Type::I32, {2, 9}}}}};
  for (const char* words : {"line 2", "x[9]", "x[3]"}) {
    std::map<std::string, HostArray> arrays;
    EXPECT_TRUE(fails_with(words, [&] { run.on("sim:sm_90a", "auto", arrays); }));
  }
}

class GpuChecked : public CompilingTest {};

TEST_F(GpuChecked, ReportsAFaultAndOtherwiseComputes) {
  if (!is_runnable("cuda")) GTEST_SKIP() << "there is no CUDA device";
  Invocation run{kLine + "y[i] = x[at[i]]",
                 {{"x", {Type::F32, {5, 6, 7}}}, {"at", {Type::I64, {2, 0x1p32, 3}}}},
                 {},
                 true};
  std::map<std::string, HostArray> arrays;
  EXPECT_TRUE(fails_with("at i=1, reads x[4294967296]", [&] { run.on("cuda", "auto", arrays); }));
  run.inputs["at"].values = {2, 0, 1};
  arrays.clear();
  run.on("cuda", "auto", arrays);
  EXPECT_EQ(values_of(arrays.at("y")), (Values{7, 5, 6}));
}

bool needs_checks(const std::string& text, const std::string& target, const std::string& schedule = "") {
  return needs_checks({parse_target(target), {.program = scheduled(text, schedule)}},
                      kernel_from(text_of(text)));
}

TEST(UnaskedChecks, AreForReadsThatMayFindNothingWritten) {
  for (const CorpusKernel& kernel : concat(corpus(), softmax_corpus()))
    EXPECT_FALSE(needs_checks(kernel.text, "cpu")) << kernel.name;
  EXPECT_TRUE(needs_checks(kLine + "if x[i] > 0\n<> t = x[i]\nend\ny[i] = t", "cpu"));
}

TEST(UnaskedChecks, AreForCopiesThatWouldMisleadTheSimulator) {
  EXPECT_TRUE(needs_checks("gather", "sim", "stage x at i"));
  EXPECT_FALSE(needs_checks("gather", "sim", "parallel i"));
  EXPECT_FALSE(needs_checks("product", "sim", "stage a at i"));
}

using CheckedSource = CompilingTest;

TEST_F(CheckedSource, ExplainsItsRecordAndCompilesForAGpu) {
  REQUIRE_TOOL(cuda_toolkit(), "NVRTC");
  const Program kernel = kernel_from(corpus_kernel("csr"));
  Variant variant = make_variant(kernel, parse_target("cuda:sm_90a"), choose_schedule("recipe"));
  add_checks(variant, kernel);
  EXPECT_TRUE(has_text(source_of(variant), "reads x[column[k]], which is out of bounds for x[n]."));
  verify(lower(variant));
  EXPECT_FALSE(has_text(compile_cuda(lower(variant), variant.target).report.messages, "warning"));
}

}  // namespace
}  // namespace tw
