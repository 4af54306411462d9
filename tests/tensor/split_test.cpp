// --precision split, on simulated tensor cores, is within 4 times f32's error against float64.
#include "tensor/schedules.h"

namespace tw {
namespace {

constexpr int64_t kRows = 24;
constexpr int64_t kColumns = 16;

struct Operands {
  int64_t depth = 0;
  std::vector<float> a, b;  // both with the depth last
};

Operands normal_operands(int64_t depth) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  Operands operands{depth, std::vector<float>(kRows * depth), std::vector<float>(kColumns * depth)};
  for (auto* operand : {&operands.a, &operands.b})
    std::ranges::generate(*operand, [&] { return normal(random); });
  return operands;
}

std::vector<float> split_product(Operands operands) {
  Program program = kernel_from(kProductDomain + "arg a, b, c: f32\nc[i,j] = sum(k, a[i,k]*b[j,k])");
  program.precision = Precision::Split;
  const Sizes sizes = mnl(kRows, kColumns, operands.depth);
  const Planned planned(program, {"sim:sm_90a", 1, sizes, {}, {{"depth_pieces", 1}}});
  EXPECT_EQ(planned.count({"tensorize"}), 1) << planned.text();
  std::vector<float> c(kRows * kColumns);
  Arguments arguments = Data{sizes}.arguments(planned.kernel.signature);
  const std::map<std::string, float*> arrays{
      {"a", operands.a.data()}, {"b", operands.b.data()}, {"c", c.data()}};
  for (const ArrayArgument& array : planned.kernel.signature.arrays)
    arguments.arrays.push_back(arrays.at(array.name));
  simulate(planned.lowered(), arguments);
  return c;
}

// Each element's error counts relative to the magnitudes of its own terms, so that no row hides behind a
// larger one. Elements with an infinite term are left out.
void expect_close_to_f32(const Operands& operands) {
  const std::vector<float> c = split_product(operands);
  double split_squares = 0;
  double f32_squares = 0;
  for (int64_t element = 0; element < std::ssize(c); ++element) {
    const float* a = &operands.a[element / kColumns * operands.depth];
    const float* b = &operands.b[element % kColumns * operands.depth];
    double exact = 0;
    double magnitude = 0;
    float in_f32 = 0;
    for (int64_t k = 0; k < operands.depth; ++k) {
      exact += double{a[k]} * b[k];
      magnitude += std::abs(double{a[k]} * b[k]);
      in_f32 = std::fma(a[k], b[k], in_f32);
    }
    if (!std::isfinite(exact)) {
      EXPECT_FALSE(std::isfinite(c[element])) << element;
    } else if (magnitude == 0) {
      EXPECT_EQ(c[element], 0) << element;
    } else {
      split_squares += std::pow((c[element] - exact) / magnitude, 2);
      f32_squares += std::pow((in_f32 - exact) / magnitude, 2);
    }
  }
  EXPECT_GT(f32_squares, 0);
  EXPECT_LE(std::sqrt(split_squares / f32_squares), 4) << "at depth " << operands.depth;
}

// Powers of ten between -`decades` and `decades`.
std::vector<float> scales(int64_t count, float decades, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> exponent(-decades, decades);
  std::vector<float> drawn(count);
  std::ranges::generate(drawn, [&] { return std::pow(10.0F, exponent(random)); });
  return drawn;
}

using Scale = std::function<float(int64_t line, int64_t k)>;
constexpr int64_t kDepth = 96;

Operands scaled(const Scale& of_a, const Scale& of_b) {
  Operands operands = normal_operands(kDepth);
  for (int64_t i = 0; i < std::ssize(operands.a); ++i) operands.a[i] *= of_a(i / kDepth, i % kDepth);
  for (int64_t i = 0; i < std::ssize(operands.b); ++i) operands.b[i] *= of_b(i / kDepth, i % kDepth);
  return operands;
}

Scale all(float scale) {
  return [=](int64_t, int64_t) { return scale; };
}

TEST(SplitError, OnNormalDataOfShortAndLongDepth) {
  for (const int64_t depth : {4, 16, 200, 1024}) expect_close_to_f32(normal_operands(depth));
}

TEST(SplitError, OnTermsOfOneSign) {
  Operands operands = normal_operands(512);
  for (auto* operand : {&operands.a, &operands.b}) {
    for (float& element : *operand) element = std::abs(element);
  }
  expect_close_to_f32(operands);
}

TEST(SplitError, AtAnyOverallScale) {
  expect_close_to_f32(scaled(all(1e-25F), all(1)));
  expect_close_to_f32(scaled(all(1e15F), all(1e15F)));
  expect_close_to_f32(scaled(all(1e15F), all(1e-25F)));
}

TEST(SplitError, WithRowsAndColumnsOfAnyScale) {
  const auto by_line = [](unsigned seed) -> Scale {
    return [drawn = scales(kRows, 12, seed)](int64_t line, int64_t) { return drawn[line]; };
  };
  expect_close_to_f32(scaled(by_line(1), all(1)));
  expect_close_to_f32(scaled(all(1), by_line(2)));
  expect_close_to_f32(scaled(by_line(1), by_line(2)));
}

TEST(SplitError, WithOppositeScalesAlongTheDepth) {
  const std::vector<float> drawn = scales(kDepth, 12, 3);
  expect_close_to_f32(
      scaled([&](int64_t, int64_t k) { return drawn[k]; }, [&](int64_t, int64_t k) { return 1 / drawn[k]; }));
}

TEST(SplitError, WithAScaleForEachElement) {
  const auto by_element = [](unsigned seed) -> Scale {
    return [drawn = scales(kRows * kDepth, 6, seed)](int64_t line, int64_t k) {
      return drawn[line * kDepth + k];
    };
  };
  expect_close_to_f32(scaled(by_element(4), by_element(5)));
}

TEST(SplitError, WithLinesOfZeros) {
  expect_close_to_f32(scaled([](int64_t line, int64_t k) { return line == 3 || k == 5 ? 0.0F : 1.0F; },
                             [](int64_t line, int64_t k) { return line == 7 || k == 9 ? 0.0F : 1.0F; }));
}

TEST(SplitError, AnInfinitySpoilsOnlyItsRowOrColumn) {
  expect_close_to_f32(scaled([](int64_t line, int64_t k) { return line == 3 && k == 5 ? INFINITY : 1; },
                             [](int64_t line, int64_t k) { return line == 7 && k == 9 ? NAN : 1; }));
}

}  // namespace
}  // namespace tw
