#include "ir/simplify.h"

#include <gtest/gtest.h>

#include <random>

#include "ir/tree.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

const Expr kIndex = var("i");
const Expr kJ = var("j");
const Expr kSize = var("n");
const Ranges kRanges{{kIndex, {0, 15}}, {kJ, {0, 3}}};

std::string simplified(const Expr& expr) {
  return to_string(simplify(expr, kRanges));
}

TEST(Simplify, GivesEqualSumsOneForm) {
  EXPECT_EQ(simplified(kJ + (kIndex + 1) * 4 - 4), "4*i + j");
  EXPECT_EQ(simplified(integer(3) - kSize + kIndex - kIndex), "3 - n");
  EXPECT_EQ(simplify(kSize * kIndex + kJ), simplify(kJ + kSize * kIndex));
}

TEST(Simplify, TakesDigitsApart) {
  EXPECT_EQ(simplified(floor_div(kIndex * 4 + kJ, 4)), "i");
  EXPECT_EQ(simplified(floor_mod(kIndex * 4 + kJ + 8, 4)), "j");
  EXPECT_EQ(simplified(floor_div(kIndex * 4 + kSize, 4)), "i + n // 4");
  EXPECT_EQ(simplified(ceil_div(ceil_div(kSize, 4), 2)), "(n + 7) // 8");
}

TEST(Simplify, DecidesWhatTheRangesSettle) {
  EXPECT_EQ(simplify(less(kIndex * 4 + kJ, integer(64)), kRanges), boolean(true));
  EXPECT_EQ(simplify(equal(kJ, integer(4)), kRanges), boolean(false));
  EXPECT_EQ(simplified(less(kIndex * 4 + kJ, integer(63))), "4*i + j < 63");
  EXPECT_EQ(simplified(minimum(kJ, kIndex + 3)), "j");
  EXPECT_EQ(simplified(select(less(kJ, integer(0)), kIndex, kSize)), "n");
}

TEST(Simplify, BalancesComparisons) {
  EXPECT_EQ(simplified(less_equal(integer(0), kSize - kIndex - 1)), "i < n");
  EXPECT_EQ(simplified(negation(less(kIndex, kSize))), "n <= i");
}

TEST(Simplify, LeavesOtherTypesAsWritten) {
  const Expr x = var("x", Type::F32);
  const Expr k = var("k", Type::I8);
  for (const Expr& expr :
       {binary(Op::Sub, x, x), x * real(0, Type::F32), negation(less(x, x)), floor_div(k * 2, 2)})
    EXPECT_EQ(simplify(expr), expr);
}

TEST(Simplify, ReportsOverflow) {
  const int64_t huge = int64_t{1} << 40;
  EXPECT_THROW(simplify(kSize * huge * huge), Error);
  EXPECT_THROW(evaluate(kSize * kSize, {{"n", huge}}), Error);
}

TEST(Simplify, DoesNotWrapAtTheEndsOf64Bits) {
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  const Expr holds_from_zero = simplify(less_equal(integer(0), kSize + kLargest));
  EXPECT_EQ(evaluate(holds_from_zero, {{"n", 0}}), 1);
  EXPECT_THROW(simplify(less(kSize + kLargest, integer(0))), Error);
  static_assert(floor_mod(-kLargest, 3) == 2);
}

class RandomExpressions {
 public:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  Expr index(int depth) {
    if (depth == 0) return std::vector{kIndex, kJ, kSize, integer(between(-9, 9))}[between(0, 3)];
    const Expr a = index(depth - 1);
    const Expr b = between(0, 1) == 0 ? integer(between(-2, 8)) : index(depth - 1);
    if (between(0, 9) == 0) return select(condition(depth - 1), a, b);
    const std::vector ops{Op::Add, Op::Add, Op::Sub, Op::Mul, Op::FloorDiv, Op::Mod, Op::Min, Op::Max};
    return binary(ops[between(0, 7)], a, b);
  }

  Expr condition(int depth) {
    const Expr a = index(depth);
    const Expr b = index(depth / 2);
    const Expr test =
        binary(std::vector{Op::Less, Op::LessEqual, Op::Equal, Op::NotEqual}[between(0, 3)], a, b);
    if (depth == 0 || between(0, 1) == 0) return test;
    const Expr other = negation(condition(depth - 1));
    return binary(between(0, 1) == 0 ? Op::And : Op::Or, test, other);
  }

  std::map<std::string, int64_t> point() {
    return {{"i", between(0, 15)}, {"j", between(0, 3)}, {"n", between(-20, 20)}};
  }

 private:
  std::minstd_rand random_;
};

TEST(Simplify, KeepsTheValueOfRandomExpressions) {
  RandomExpressions random;
  for (int round = 0; round < 10000; ++round) {
    const Expr expr = round % 2 == 0 ? random.index(1 + round % 3) : random.condition(round % 3);
    const Expr simpler = simplify(expr, kRanges);
    for (int sample = 0; sample < 8; ++sample) {
      const auto point = random.point();
      ASSERT_EQ(evaluate(simpler, point), evaluate(expr, point))
          << to_string(expr) << " became " << to_string(simpler);
    }
  }
}

TEST(Bounds, HoldForRandomExpressions) {
  RandomExpressions random;
  const Loop outer{.name = "i", .begin = integer(0), .end = integer(16)};
  const Loop inner{.name = "j", .begin = integer(0), .end = integer(4)};
  int bounded = 0;
  for (int round = 0; round < 5000; ++round) {
    const Expr expr = simplify(random.index(1 + round % 3));
    const Interval range = interval_of(expr, kRanges);
    const Expr low = lower_bound(expr, {&outer, &inner});
    const Expr high = upper_bound(expr, {&outer, &inner});
    bounded += low && high ? 1 : 0;
    for (int sample = 0; sample < 8; ++sample) {
      const auto point = random.point();
      const int64_t value = evaluate(expr, point);
      ASSERT_TRUE(range.low <= value && value <= range.high) << to_string(expr);
      ASSERT_TRUE(!low || evaluate(low, {{"n", point.at("n")}}) <= value) << to_string(expr);
      ASSERT_TRUE(!high || evaluate(high, {{"n", point.at("n")}}) >= value) << to_string(expr);
    }
  }
  EXPECT_GT(bounded, 2500);
}

}  // namespace
}  // namespace tw
