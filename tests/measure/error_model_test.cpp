// Tensor cores are imitated here from their published behaviour, and owe nothing to the simulator.
#include "measure/error_model.h"

#include <cmath>

#include "ir/tree.h"
#include "measure/inputs.h"
#include "measure/subject.h"
#include "session/precision.h"
#include "session/sizes.h"

namespace tw {
namespace {

constexpr int64_t kTile = 16;
const ErrorModel kTensorCores{.on_tensor_cores = true};
const ErrorModel kNarrowed{.narrows = true, .on_tensor_cores = true};
const ErrorModel kTf32{.precision = Precision::Tf32, .on_tensor_cores = true};
const ErrorModel kSplit{.precision = Precision::Split, .on_tensor_cores = true};

using Change = std::function<double(double)>;

double same(double value) {
  return value;
}

double last_place(double value, int bits) {
  return value == 0 ? 1 : std::ldexp(1, std::ilogb(value) + 1 - bits);
}

Change cut_to(int bits) {
  return [=](double value) { return value - std::fmod(value, last_place(value, bits)); };
}

Change rounded_to(int bits) {
  return [=](double value) { return value - std::remainder(value, last_place(value, bits)); };
}

double in_two_parts(double value) {
  const double high = rounded_to(11)(value);
  return high + rounded_to(11)(value - high);
}

/// A tile's terms are cut to two bits below the last place of the largest addend, and their sum to f32.
double add_tile(double sum, const std::vector<double>& terms) {
  double largest = std::abs(sum);
  for (const double term : terms) largest = std::max(largest, std::abs(term));
  const double unit = last_place(largest, 26);
  for (const double term : terms) sum += term - std::fmod(term, unit);
  return cut_to(24)(sum);
}

struct Method {
  Change a = same;
  Change b = same;
  Change after_each_tile = same;
  Change result = same;
  int64_t first = 0;
  bool promotes = false;  // each tile starts from 0, and is added in f32
};

class Imitation {
 public:
  Imitation(const std::string& text, int64_t depth)
      : side_(depth > 1000 ? 4 : 12),
        depth_(depth),
        subject_(text, {{"m", side_}, {"n", side_}, {"l", depth}}) {}

  std::string problem_with(const Method& method, const ErrorModel& model, const Change& prologue = same) {
    const auto run = [&] {
      const Type type = subject_.program.type_of("c");
      for (int64_t cell = 0; cell < side_ * side_; ++cell) {
        const double sum = method.result(sum_at(cell, method, prologue));
        store_element(type, subject_.array<void>("c"), cell, from_double(sum, type));
      }
    };
    return subject_.trial.check(run, model).problem;
  }

  bool fails(const Method& method, const ErrorModel& model) {
    return has(problem_with(method, model), "but should be");
  }

 private:
  [[nodiscard]] double sum_at(int64_t cell, const Method& method, const Change& prologue) const {
    const auto reader = [&](const char* name) {
      return [type = subject_.program.type_of(name), data = subject_.array<void>(name)](int64_t index) {
        return load_element(type, data, index).real();
      };
    };
    const auto a = reader("a");
    const auto b = reader("b");
    double sum = 0;
    for (int64_t tile = method.first; tile < depth_; tile += kTile) {
      std::vector<double> terms;
      for (int64_t k = tile; k < std::min(depth_, tile + kTile); ++k) {
        terms.push_back(method.a(prologue(a(cell / side_ * depth_ + k))) *
                        method.b(prologue(b(k * side_ + cell % side_))));
      }
      sum = method.after_each_tile(method.promotes ? rounded_to(24)(sum + add_tile(0, terms))
                                                   : add_tile(sum, terms));
    }
    return sum;
  }

  int64_t side_;
  int64_t depth_;
  Subject subject_;
};

class Depths : public testing::TestWithParam<int64_t> {};

TEST_P(Depths, ProductsOf16BitOperandsKeepF32Sums) {
  for (const std::string types : {"arg a, b: bf16\n", "arg a, b: f16\n"}) {
    Imitation product(types + kMatmul, GetParam());
    EXPECT_EQ(product.problem_with({}, kTensorCores), "");
    EXPECT_TRUE(product.fails({.after_each_tile = rounded_to(11)}, kTensorCores)) << "sums in f16";
    EXPECT_TRUE(product.fails({.a = rounded_to(6)}, kNarrowed)) << "there is nothing to narrow";
    EXPECT_TRUE(product.fails({.first = kTile}, kTensorCores)) << "a dropped tile";
  }
}

TEST_P(Depths, ResultsOf16BitsAreRoundedOnce) {
  Imitation bf16("arg a, b, c: bf16\n" + kMatmul, GetParam());
  EXPECT_EQ(bf16.problem_with({}, kTensorCores), "");
  EXPECT_TRUE(bf16.fails({.first = kTile}, kTensorCores));
  EXPECT_TRUE(bf16.fails({.first = GetParam()}, kTensorCores)) << "zeros";
  Imitation f16("arg a, b, c: f16\n" + kMatmul, GetParam());
  EXPECT_EQ(f16.problem_with({}, kTensorCores), "");
  EXPECT_TRUE(f16.fails({.result = rounded_to(8)}, kTensorCores)) << "by way of bf16";
}

TEST_P(Depths, AnOperandIsNarrowedOnlyByAStepAndOnlyToItsFellowsType) {
  Imitation bf16("arg b: bf16\n" + kMatmul, GetParam());
  EXPECT_EQ(bf16.problem_with({.a = rounded_to(8)}, kNarrowed), "");
  EXPECT_TRUE(bf16.fails({.a = rounded_to(8)}, kTensorCores));
  EXPECT_TRUE(bf16.fails({.a = rounded_to(8), .first = kTile}, kNarrowed));
  Imitation f16("arg b: f16\n" + kMatmul, GetParam());
  EXPECT_EQ(f16.problem_with({.a = rounded_to(11)}, kNarrowed), "");
  EXPECT_TRUE(f16.fails({.a = rounded_to(7)}, kNarrowed));
}

TEST_P(Depths, EachPrecisionRefusesTheNextLower) {
  Imitation product(kMatmul, GetParam());
  const Method tf32{.a = cut_to(11), .b = cut_to(11)};
  EXPECT_EQ(product.problem_with({.a = in_two_parts, .b = in_two_parts, .promotes = true}, kSplit), "");
  EXPECT_EQ(product.problem_with(tf32, kTf32), "");
  EXPECT_TRUE(product.fails(tf32, {}));
  EXPECT_TRUE(product.fails(tf32, kSplit));
  EXPECT_TRUE(product.fails({.a = in_two_parts, .b = rounded_to(11)}, kSplit)) << "a missing product";
  EXPECT_TRUE(product.fails({.a = rounded_to(8), .b = rounded_to(8)}, kTf32)) << "bf16";
  EXPECT_TRUE(product.fails({.a = cut_to(11), .b = cut_to(11), .first = kTile}, kTf32));
}

INSTANTIATE_TEST_SUITE_P(ErrorModel, Depths, testing::Values(1, 40, 8192));

TEST(ErrorModel, TruncationPilesUpWhereTermsHaveOneSign) {
  Imitation product("arg a, b: f16\n" + kCube + "c[i,j] = sum(k, abs(a[i,k])*abs(b[k,j]))", 16384);
  const Change magnitude = [](double value) { return std::abs(value); };
  EXPECT_EQ(product.problem_with({}, kTensorCores, magnitude), "");
  EXPECT_TRUE(has(product.problem_with({}, {}, magnitude), "but should be")) << "only tensor cores may";
}

TEST(ErrorModel, LongAttentionIsCheckedRowByRow) {
  // The scores of all rows would take 4 TiB, and those of one take no time.
  const std::string text = R"(
    domain {[b,i,j,d,e]: 0<=b<1024 and 0<=i<32768 and 0<=j<32768 and 0<=d,e<1}
    arg q, k, v, o: bf16
    <> s[b,i,j] = sum(d, q[0,i,d]*k[0,j,d]) if j <= i else -inf
    <> top[b,i] = max(j, s[b,i,j])
    <> p[b,i,j] = exp(s[b,i,j] - top[b,i])
    <> total[b,i] = sum(j, p[b,i,j])
    o[b,i,e] = sum(j, p[b,i,j] / total[b,i] * v[0,j,e]))";
  const Program program = fixed_program(text, {});
  std::vector<HostArray> arrays;
  Arguments arguments;
  for (const ArrayArgument& array : program.signature.arrays) {
    arguments.arrays.push_back(arrays.emplace_back(array.name, array.type, shape_at(array.shape, {})).data());
    if (array.read) fill_random(arrays.back(), arrays.size());
  }
  Reference reference(program, arguments, count_work(program), Checker::kUsualEffort, kNarrowed);
  const size_t output = program.argument("o") - program.signature.arrays.data();
  const Estimate last = reference.result(output, arrays[output].elements() - 1).value();
  EXPECT_FALSE(reference.is_complete());
  EXPECT_LT(reference.work(), 50 * 32768);
  // Results are about 3e-3, and a tile of 128 keys contributes 2e-4 to one.
  EXPECT_LT(last.error, 2e-4);
}

TEST(ErrorModel, FollowsWhatTheScheduleDoes) {
  Plan plan{.program = fixed_program(kMatmul, {})};
  plan.program.precision = Precision::Tf32;
  EXPECT_EQ(error_model_of(plan), ErrorModel{});
  const auto tensorize = [&](const char* atom) {
    for_each_statement(plan.program.body, [&](Statement& statement) { statement.tensorized = {atom}; });
  };
  tensorize("mma.m16n8k8");
  EXPECT_EQ(error_model_of(plan), kTf32);
  tensorize("mma.m16n8k16");
  EXPECT_EQ(error_model_of(plan), kTensorCores);
  plan.schedule = {{.words = {"narrow"}}};
  EXPECT_EQ(error_model_of(plan), kNarrowed);
  plan.schedule = {{.words = {"split_operands"}}};
  EXPECT_EQ(error_model_of(plan), kSplit);
  EXPECT_EQ(precision_of(plan.program, precision_used(plan)), "split");
}

}  // namespace
}  // namespace tw
