// Kernels that other compilers are known to get wrong. Each gives the right value or a clear refusal.
#include "reports/everywhere.h"

namespace tw {
namespace {

class Report : public Everywhere {};

Values counting(int count, double first = 0, double step = 1) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = first + step * i;
  return values;
}

TEST_P(Report, APrefixSumSurvivesASplitAndIsNotParallel) {
  const Invocation run{corpus_kernel("prefix_sum"), {{"x", {Type::F32, counting(7, 1)}}}};
  expect(run, {{"x", {1, 3, 6, 10, 15, 21, 28}}}, {"none", "auto", "split i 4"});
  expect_error(run, "parallel i", "iteration i=1 of x writes x[1], which iteration i=2 of x reads");
}

TEST_P(Report, ASweepRunsItsOuterBlockOutermost) {
  // With i outermost it would be 1, 2, 4, 8.
  const Invocation run{"domain {[i,t]: 1<=i<n and 0<=t<2}\nfor t\nfor i\nx[i] = x[i] + x[i-1]\nend\nend",
                       {{"x", {Type::I32, {1, 0, 0, 0}}}}};
  expect(run, {{"x", {1, 2, 3, 4}}});
}

TEST_P(Report, ARuleOfRulesIsStagedPerTile) {
  const Invocation run{corpus_kernel("nested_rules"), {{"x", {Type::F32, counting(19, 100)}}}};
  expect(run, {{"e", counting(19, 100, 5)}},
         {"split i 8; stage D at i0", "split i 8; grid i0; bind i1; precompute D at i0 shared",
          "split i 8; stage C at i0"});
}

TEST_P(Report, SparseRowsAreUnrolledAndVectorized) {
  const Invocation run{corpus_kernel("csr"),
                       {{"start", {Type::I32, {0, 2, 2, 5, 6, 7}}},
                        {"column", {Type::I32, {0, 2, 0, 1, 2, 1, 2}}},
                        {"value", {Type::F32, counting(7, 1)}},
                        {"x", {Type::F32, {1, 10, 100}}}}};
  expect(run, {{"y", {201, 0, 543, 60, 700}}},
         {"auto", "unroll i 2", "split i 4; unroll i1", "vectorize i 4", "split i 4; vectorize i1"});
  expect_error(run, "unroll k", "only a constant number can be unrolled");
}

TEST(RaggedRows, GetAnAutomaticScheduleThatFitsAGpu) {
  const Program kernel = kernel_from(
      "domain {[i]: 0<=i<m}\ndomain {[k]: first<=k<last}\narg x, y, z: [m,n]\n<> first = start[i]\n<> last = "
      "stop[i]\n"
      "y[i,k] = x[i,k]\n<> v = x[i,(k+1)%n]\nz[i,k] = v + w[i] {if=x[i,k] > 1}");
  for (const int64_t length : {8, 40, 300, 2048, 1 << 16}) {
    const Target target = parse_target("sim:gfx942");
    const Program planned = plan(kernel, target, {{"m", length}, {"n", length}}).program;
    const Outcome outcome = try_out(planned, {}, {Sample(kernel, Sizes{{"m", 9}, {"n", 7}})}, {"sim:gfx942"});
    EXPECT_EQ(outcome.fault + join(outcome.misfits, "\n"), "");
  }
}

TEST_P(Report, AVectorKeepsAConditionOnItsOwnLoop) {
  const Invocation run{kLine + "if i % 3 == 0 and x[i] > 0\ny[i] = 2*x[i]\nend",
                       {{"x", {Type::F32, counting(10, -2)}}, {"y", {Type::F32, Values(10, 7)}}}};
  expect(run, {{"y", {7, 7, 7, 2, 7, 7, 8, 7, 7, 14}}}, {"auto", "vectorize i 4", "split i 8; vectorize i1"});
}

TEST_P(Report, PartialResultsIgnoreTheTailOfASplit) {
  const Invocation run{kLine + "total = sum(i, x[i])\ntop = max(i, x[i])",
                       {{"x", {Type::F32, counting(10, -10)}}}};
  expect(run, {{"total", {-55}}, {"top", {-1}}},
         {"split i 4; rfactor total i1; rfactor top i1", "split i 4; rfactor total i0; rfactor top i0"});
}

TEST_P(Report, SplitTriangularLoopsAreReordered) {
  const Invocation run{corpus_kernel("lower_triangle"),
                       {{"a", {Type::F32, Values(49, 1), Shape{7, 7}}}, {"x", {Type::F32, counting(7, 1)}}}};
  expect(run, {{"y", {1, 3, 6, 10, 15, 21, 28}}},
         {"split i 3; split j 2; reorder i0 j0 i1 j1", "split i 4; split j 3; reorder j1 j0 i1 i0"});
}

TEST_P(Report, OperatorsGroupAsInPython) {
  const Invocation run{kLine + "y[i] = 3*i%4\nz[i] = 1 if 0<i<5 else 0", {}, {{"n", 7}}};
  expect(run, {{"y", {0, 3, 2, 1, 0, 3, 2}}, {"z", {0, 1, 1, 1, 1, 0, 0}}});
}

TEST_P(Report, DivisionRoundsDown) {
  const Invocation run{kLine +
                           "q[i] = x[i]//3\nr[i] = x[i]%3\ns[i] = x[i]//d[i]\nt[i] = x[i]%d[i]\n"
                           "u[i] = (i-4)//3\nv[i] = (i-4)%4",
                       {{"x", {Type::I32, {-7, -3, -1, 7, 2}}}, {"d", {Type::I32, {2, -2, 4, -2, -3}}}}};
  expect(run,
         {{"q", {-3, -1, -1, 2, 0}},
          {"r", {2, 0, 2, 1, 2}},
          {"s", {-4, 1, -1, -4, -1}},
          {"t", {1, -1, 3, -1, -1}},
          {"u", {-2, -1, -1, -1, 0}},
          {"v", {0, 1, 2, 3, 0}}},
         {"none", "vectorize i 4"});
}

TEST_P(Report, DivisionRoundsDownInProofsToo) {
  const std::string negatives = "domain {[i]: -3<=i<=0}\n";
  expect({negatives + "y[i//2 + 2] += 1\nz[i%4] = i", {{"y", {Type::I32, {0, 0, 0}}}}},
         {{"y", {1, 2, 1}}, {"z", {0, -3, -2, -1}}});
  // Rounding toward zero would put these in bounds, and keep these apart.
  expect_error({negatives + "y[i//2 + 1] = 1"}, "none", "with i = -3 it is y[-1]");
  expect_error({"domain {[i]: -2<=i<0}\ny[i//2 + 1] = i"}, "parallel i",
               "iterations i=-2 and i=-1 both write y[0]");
}

TEST_P(Report, HalfOfAnUnsignedStaysAnInteger) {
  const auto arrays = results({kLine + "y[i] = (x[i] - 1) // 2", {{"x", {Type::U64, {0, 8}}}}}, "auto");
  ASSERT_EQ(arrays.at("y").type(), Type::U64);
  EXPECT_EQ(load_element(Type::U64, arrays.at("y").data(), 0).integer, INT64_MAX);
  EXPECT_EQ(load_element(Type::U64, arrays.at("y").data(), 1).integer, 3);
}

TEST_P(Report, LiteralsAndFunctionsKeepTheirTypes) {
  const Invocation run{
      kLine + "<int32> b = x[i]*0.5\nhalves[i] = b\nroots[i] = w[i]*sqrt(2.0)\nless[i] = abs(k[i]) - 5",
      {{"x", {Type::I32, {9, -9}}}, {"w", {Type::F64, {1, 2}}}, {"k", {Type::I32, {-1, 7}}}}};
  expect(run, {{"halves", {4, -4}}, {"roots", {std::sqrt(2.0), 2 * std::sqrt(2.0)}}, {"less", {-4, 2}}});
}

TEST_P(Report, ASumOfComparisonsCounts) {
  expect({kLine + "count = sum(i, x[i]>0)", {{"x", {Type::F32, counting(300, -9)}}}}, {{"count", {290}}});
}

TEST_P(Report, NotANumberIsSeen) {
  expect({kLine + "y[i] = 7 if isnan(x$tagged[i]) else x[i]", {{"x", {Type::F32, {1, std::nan(""), 3, 4}}}}},
         {{"y", {1, 7, 3, 4}}});
}

TEST_P(Report, AChainOfFloatTermsIsAnUpdateOnlyUnderASchedule) {
  Invocation run{kLine + "h[at[i]] = h[at[i]] + a[i] - b[i]",
                 {{"h", {Type::F32, {1}}},
                  {"at", {Type::I32, {0, 0}}},
                  {"a", {Type::F32, {1e9, 2}}},
                  {"b", {Type::F32, {1e9, 0}}}}};
  expect(run, {{"h", {2}}}, {"none"});
  expect(run, {{"h", {3}}}, {"atomic h; parallel i"});
}

TEST_P(Report, AnAssumptionIsCheckedAtTheCall) {
  const Invocation run{kLine + "assume n mod 4 = 0\ny[i] = x[i]", {{"x", {Type::F32, counting(5)}}}};
  expect_error(run, "split i 4", "the kernel assumes n % 4 == 0, but n = 5");
}

TEST_P(Report, ATemporaryThatWasNeverWrittenIsNotRead) {
  Invocation run{kLine + "if x[i] > 0\n<> t = x[i]\nend\ny[i] = t", {{"x", {Type::F32, {-1, 2}}}}, {}, true};
  expect_error(run, "auto", "Statement y (line 5), at i=0, reads t, which was never written.");
  run.kernel = "domain {[i]: 1<=i<n}\ndomain {[p]: 0<=p<n}\n<> t[i] = x[i]\ny[p] = t[p]";
  expect_error(run, "auto", "Statement y (line 4), at p=0, reads t[0], which was never written.");
}

TEST_P(Report, ALayoutDoesNotChangeWhatSubscriptsMean) {
  const std::string kernel = "domain {[i,j]: 0<=i<m and 0<=j<n}\ny[i,j] = 10*x[i,j] + w[j]\n";
  Invocation run{kernel, {{"x", {Type::F32, counting(6), Shape{2, 3}}}, {"w", {Type::F32, counting(3)}}}};
  const Values wanted{0, 11, 22, 30, 41, 52};
  expect(run, {{"y", wanted}},
         {"layout x column_major", "layout y strides[1,ld]; layout w strides[step]; vectorize j 4"});
  run.kernel += "arg x: strides[2*ld,2]\narg y: f32[m,n] order[1,0]";
  run.sizes["ld"] = 5;
  expect(run, {{"y", wanted}});
  run.sizes["ld"] = 2;
  expect_error(run, "none", "the kernel assumes n <= ld, but ld = 2 and n = 3");
}

TEST_P(Report, EachOfManyArgumentsReachesItsNest) {
  Invocation run{"", {{"x", {Type::F32, {1, 2, 3}}}}};
  std::string total = "0";
  for (int size = 0; size < 70; ++size) {
    run.sizes[fmt::format("s{}", size)] = size;
    if (size < 69) total += fmt::format(" + s{}", size);
  }
  run.kernel = kLine + "domain {[p]: 0<=p<n}\n<> t[i] = x[i] + " + total + "\ny[p] = t[n-1-p]*s69";
  expect(run, {{"y", {2349 * 69, 2348 * 69, 2347 * 69}}}, {"parallel i; parallel p"});
}

INSTANTIATE_TEST_SUITE_P(Targets, Report, testing::ValuesIn(kEveryKindOfTarget), test_name);

}  // namespace
}  // namespace tw
