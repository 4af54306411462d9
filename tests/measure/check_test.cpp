#include <bit>
#include <cmath>
#include <numeric>

#include "common/conformance.h"
#include "measure/subject.h"

namespace tw {
namespace {

/// To the nearest number with this many bits of fraction.
float rounded(float value, int bits) {
  const uint32_t unit = 1U << (23 - bits);
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + unit / 2) & ~(unit - 1));
}

struct Summation {
  int lanes = 1;
  int operand_bits = 23;
  int dropped_terms = 0;
  bool is_backwards = false;
};

float sum_of(int64_t terms, const Summation& how, const std::function<float(int64_t)>& term) {
  std::vector<float> lanes(how.lanes);
  for (int64_t k = how.dropped_terms; k < terms; ++k)
    lanes[k % how.lanes] += term(how.is_backwards ? terms - 1 - k : k);
  return std::accumulate(lanes.begin(), lanes.end(), 0.0F);
}

class LongProducts : public testing::TestWithParam<int64_t> {};

TEST_P(LongProducts, PassInAnyOrderButNotWithLessPrecisionOrFewerTerms) {
  const int64_t length = GetParam();
  const int64_t side = length > 5000 ? 3 : 8;
  for (const bool has_relu : {false, true}) {
    Subject subject(has_relu ? kCube + "c[i,j] = maximum(sum(k, a[i,k]*b[k,j]), 0)" : kMatmul,
                    {{"m", side}, {"n", side}, {"l", length}});
    const float* a = subject.array("a");
    const float* b = subject.array("b");
    const auto problem_with = [&](const Summation& how) {
      const auto operand = [&](float value) { return rounded(value, how.operand_bits); };
      return subject.trial
          .check([&] {
            for (int64_t cell = 0; cell < side * side; ++cell) {
              const float sum = sum_of(length, how, [&](int64_t k) {
                return operand(a[cell / side * length + k]) * operand(b[k * side + cell % side]);
              });
              subject.array("c")[cell] = has_relu ? std::max(sum, 0.0F) : sum;
            }
          })
          .problem;
    };
    for (const Summation& right : {Summation{}, {.is_backwards = true}, {.lanes = 2}, {.lanes = 256}}) {
      EXPECT_EQ(problem_with(right), "");
    }
    EXPECT_TRUE(has(problem_with({.operand_bits = 10}), "but should be")) << "TF32";
    EXPECT_TRUE(has(problem_with({.operand_bits = 7}), "but should be")) << "bf16";
    EXPECT_TRUE(has(problem_with({.dropped_terms = 1}), "but should be")) << "a dropped term";
    EXPECT_TRUE(has(problem_with({.dropped_terms = static_cast<int>(length)}), "is 0, but should be"));
  }
}

INSTANTIATE_TEST_SUITE_P(Check, LongProducts, testing::Values(1, 7, 300, 4096, 50'000));

TEST(Check, AllowsForSumsThatDriftOrPileUpInLanes) {
  constexpr int64_t kLength = 1'000'000;
  const std::map<std::string, std::function<float(float, int64_t)>> terms{
      {"x[i]*x[i]", [](float x, int64_t) { return x * x; }},
      {"0.1f + 0*x[i]", [](float, int64_t) { return 0.1F; }},
      {"x[i]*x[i]*(1 - 2*(i % 2))", [](float x, int64_t i) { return i % 2 == 0 ? x * x : -x * x; }}};
  for (const auto& entry : terms) {
    Subject subject(kLine + "total = sum(i, " + entry.first + ")", {{"n", kLength}});
    const float* x = subject.array("x");
    for (const int lanes : {1, 2, 8}) {
      const float total = sum_of(kLength, {.lanes = lanes}, [&](int64_t i) { return entry.second(x[i], i); });
      EXPECT_EQ(subject.trial.check([&] { *subject.array("total") = total; }).problem, "") << entry.first;
    }
  }
}

TEST(Check, HoldsDoublesToTheirOwnPrecision) {
  Subject subject("arg a, b: f64\n" + kMatmul, {{"m", 4}, {"n", 4}, {"l", 500}});
  EXPECT_EQ(subject.interpreted().problem, "");
  EXPECT_TRUE(has(subject.interpreted([&] { subject.array<double>("c")[5] += 1e-11; }).problem, "c[1,1] is"));
}

TEST(Check, AllowsCancellationAndEitherSideOfACloseCall) {
  Subject cancelling(kLine + "y[i] = (x[i] + 1000) - 1000", {{"n", 100}});
  EXPECT_EQ(cancelling.interpreted().problem, "");

  Subject close(kLine + "y[i] = 1 if x[i]*3/3 > x[i] else 2\nz[i] = 1 if x[i]*3 > x[i] else 2", {{"n", 100}});
  const auto flip = [&](const char* name) { return [&, name] { close.array<int>(name)[9] ^= 3; }; };
  EXPECT_EQ(close.interpreted(flip("y")).problem, "");
  EXPECT_TRUE(has(close.interpreted(flip("z")).problem, "z[9] is"));
}

TEST(Check, SamplesTheCornersAndScansForPoison) {
  Subject subject(kMatmul, {{"m", 60}, {"n", 50}, {"l", 2}}, kNoEffort);
  const Verdict right = subject.interpreted();
  EXPECT_EQ(right.problem, "");
  EXPECT_LT(right.compared, 50);
  EXPECT_EQ(right.elements, 3000);
  for (const int corner : {0, 49, 2950, 2999}) {
    EXPECT_TRUE(has(subject.interpreted([&] { subject.array("c")[corner] += 1; }).problem, "but should be"));
  }
  EXPECT_TRUE(has(subject.interpreted([&] { subject.array<int>("c")[1234] = -1; }).problem,
                  "c[24,34] was never written"));
  EXPECT_TRUE(
      has(subject.interpreted([&] { subject.array("c")[1234] = INFINITY; }).problem, "c[24,34] is inf"));
}

TEST(Check, FindsALoneFaultWithASecondOpinion) {
  Subject subject(kMatmul, {{"m", 60}, {"n", 50}, {"l", 2}}, kNoEffort);
  const auto spoil = [&] { subject.array("c")[1234] += 0.001F; };
  ASSERT_EQ(subject.interpreted(spoil).problem, "") << "the sample should miss this element";
  subject.interpreted();
  subject.trial.keep_as_second_opinion();
  EXPECT_TRUE(has(subject.interpreted(spoil).problem, "c[24,34] is"));
}

TEST(Check, NoticesStrayWritesAndRecovers) {
  Subject subject("domain {[i,j]: 0<=j<=i<n}\ny[i,j] = x[i,j]", {{"n", 5}});
  const auto problem_after = [&](const char* name, int index) {
    return subject.interpreted([&] { subject.array(name)[index] = 1; }).problem;
  };
  EXPECT_EQ(problem_after("y", 25), "memory just outside `y` was overwritten");
  EXPECT_EQ(problem_after("x", -1), "memory just outside `x` was overwritten");
  EXPECT_EQ(problem_after("x", 0), "the input `x` was changed");
  EXPECT_EQ(problem_after("y", 1), "y[0,1] was changed, but the kernel does not write it");
  EXPECT_EQ(subject.interpreted().problem, "");
}

TEST(Check, TriesPositiveDataWhereResultsAreNotNumbers) {
  Subject defined(kLine + "y[i] = log(x[i])", {{"n", 100}});
  EXPECT_EQ(defined.interpreted().vague, 0);
  Subject undefined(kLine + "y[i] = log(-2 - x[i])", {{"n", 100}});
  EXPECT_EQ(undefined.interpreted().vague, 100);
}

TEST(Check, MakesUpSubscriptsThatFit) {
  Subject gather(kLine + "arg x: [m]\ny[i] = x[where[i] + 40]", {{"n", 200}, {"m", 100}});
  EXPECT_EQ(gather.interpreted().problem, "");
  EXPECT_GT(*std::max_element(gather.array<int>("where"), gather.array<int>("where") + 200), 10);
  try {
    const Subject hopeless(kLine + "arg x: [m]\ny[i] = x[where[i] - 400]", {{"n", 200}, {"m", 100}});
    ADD_FAILURE() << "the data were accepted";
  } catch (const Error& error) {
    EXPECT_TRUE(has(error.what(), "made-up data do not suit this kernel"));
    EXPECT_TRUE(has(error.what(), "as subscript 1 of `x`, whose shape is [100]"));
  }
}

TEST(Check, RunsTheWholeProgramWhereChainsAreLong) {
  Subject subject("domain {[i]: 1<=i<n}\nx[i] = x[i] + 0.5*x[i-1]", {{"n", 20'000}}, kNoEffort);
  const Verdict verdict = subject.interpreted();
  EXPECT_EQ(verdict.problem, "");
  EXPECT_EQ(verdict.compared, 20'000);
}

void expect_replay_matches_whole_run(const Program& program, const Arguments& arguments) {
  Reference whole(program, arguments, count_work(program), kUnknown);
  const ResolvedProgram resolved(program, arguments);
  Replay replay(resolved, kUnknown);
  for (size_t array = 0; array < program.signature.arrays.size(); ++array) {
    if (!resolved.arrays[array].is_written) continue;
    for (int64_t index = resolved.arrays[array].elements(); index-- > 0;) {
      const auto expected = whole.result(array, index).value_or(Estimate{.error = -1});
      const auto got = replay.result(array, index).value_or(Estimate{.error = -1});
      EXPECT_EQ(got.value.integer, expected.value.integer) << resolved.arrays[array].describe(index);
      EXPECT_EQ(got.error, expected.error) << resolved.arrays[array].describe(index);
    }
  }
}

TEST(Check, AgreesWithTheInterpreterOnEveryKindOfKernel) {
  for (const std::string& name : conformance_cases()) {
    check_conformance(name, [&](const Program& symbolic, const Arguments& arguments) {
      Call call;
      SizeValues sizes;
      const Signature& signature = symbolic.signature;
      for (size_t i = 0; i < signature.sizes.size(); ++i) sizes[signature.sizes[i].name] = arguments.sizes[i];
      for (size_t i = 0; i < signature.scalars.size(); ++i) {
        call.numbers[signature.scalars[i].name] =
            std::visit([](auto value) { return Number(value); }, arguments.scalars[i]);
      }
      const Program program = specialize(symbolic, sizes);
      expect_replay_matches_whole_run(program, arguments);

      Trial made_up(program, bind_shapes(program.signature, call), false);
      EXPECT_EQ(made_up.check([&] { interpret(program, made_up.arguments()); }).problem, "");
      EXPECT_NE(made_up.check([] {}).problem, "");
      interpret(program, arguments);
    });
  }
}

}  // namespace
}  // namespace tw
