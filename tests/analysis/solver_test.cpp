#include "analysis/solver.h"

#include <gtest/gtest.h>

#include <random>

#include "analysis/variables.h"
#include "ir/simplify.h"
#include "support/error.h"

namespace tw {
namespace {

Expr within(const Expr& value, int64_t begin, int64_t end) {
  return conjunction({less_equal(integer(begin), value), less(value, integer(end))});
}

TEST(Solver, ReasonsAboutIntegersNotRationals) {
  EXPECT_FALSE(is_satisfiable({equal(i * 2, j * 4 + 1)}));
  EXPECT_TRUE(is_satisfiable({equal(i * 3, j * 5 + 1)}));
  // Pugh's example: it has rational solutions, and no unknown can be eliminated exactly.
  EXPECT_FALSE(is_satisfiable({within(i * 11 + j * 13, 27, 46), within(i * 7 - j * 9, -10, 5)}));
}

TEST(Solver, ProvesThatTilesAreDisjoint) {
  const Expr a = var("a");
  const Expr b = var("b");
  EXPECT_TRUE(implies({within(a, 0, 4), within(b, 0, 4), equal(i * 4 + a, j * 4 + b)}, equal(i, j)));
  EXPECT_FALSE(implies({within(a, 0, 5), within(b, 0, 4), equal(i * 4 + a, j * 4 + b)}, equal(i, j)));
}

TEST(Solver, TreatsOtherExpressionsAsUnknownsThatRecur) {
  const Expr element = cast(Type::Index, load("x", Type::I32, {i}));
  EXPECT_TRUE(implies({less(element, n)}, less(element, n + 1)));
  EXPECT_TRUE(is_satisfiable({less(i * i, integer(0))}));
  const Expr positive = less(real(0, Type::F32), load("y", Type::F32, {i}));
  EXPECT_TRUE(is_satisfiable({positive}));
  EXPECT_FALSE(is_satisfiable({positive, negation(positive)}));
}

TEST(Solver, PrefersSmallNonNegativeExamples) {
  EXPECT_EQ(find_example({less(i, j), less(j, n)}), (Example{{"i", 0}, {"j", 1}, {"n", 2}}));
  EXPECT_EQ(find_example({less(i, integer(-2))}), (Example{{"i", -3}}));
  EXPECT_EQ(find_example({less(i, i)}), std::nullopt);
}

std::string refusal_of(const std::vector<Expr>& conditions) {
  try {
    is_satisfiable(conditions);
  } catch (const Error& error) {
    return error.what();
  }
  return "answered";
}

TEST(Solver, RefusesNumbersThatOverflow) {
  const int64_t huge = int64_t{1} << 62;
  EXPECT_NE(refusal_of({equal(i, j * huge), less(i * huge, n)}).find("too large"), std::string::npos);
}

TEST(Solver, RefusesADenseSystem) {
  std::mt19937 engine(1);
  std::vector<Expr> conditions;
  for (int row = 0; row < 30; ++row) {
    Expr sum = integer(0);
    for (int column = 0; column < 30; ++column) {
      sum = sum + var(fmt::format("x{}", column)) * (static_cast<int64_t>(engine() % 41) - 20);
    }
    conditions.push_back(within(sum, 7, 31));
  }
  EXPECT_NE(refusal_of(conditions).find("too intricate"), std::string::npos);
}

class RandomConditions {
 public:
  Expr condition(int depth) {
    switch (pick(0, depth > 0 ? 6 : 3)) {
      case 0: return less(index(depth), index(depth));
      case 1: return less_equal(index(depth), index(depth));
      case 2: return equal(index(depth), index(depth));
      case 3: return binary(Op::NotEqual, index(depth), index(depth));
      case 4: return unary(Op::Not, condition(depth - 1));
      case 5: return binary(Op::And, condition(depth - 1), condition(depth - 1));
      default: return binary(Op::Or, condition(depth - 1), condition(depth - 1));
    }
  }

 private:
  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }

  Expr index(int depth) {
    switch (depth > 0 ? pick(0, 6) : 0) {
      case 0: return i * pick(-3, 3) + j * pick(-3, 3) + pick(-6, 6);
      case 1: return index(depth - 1) - index(depth - 1);
      case 2: return binary(Op::FloorDiv, index(depth - 1), integer(pick(-3, 4)));
      case 3: return binary(Op::Mod, index(depth - 1), integer(pick(-3, 4)));
      case 4: return minimum(index(depth - 1), index(depth - 1));
      case 5: return maximum(index(depth - 1), index(depth - 1));
      default: return select(condition(depth - 1), index(depth - 1), index(depth - 1));
    }
  }

  std::mt19937 engine_{1};
};

TEST(Solver, AgreesWithEnumeration) {
  RandomConditions random;
  for (int trial = 0; trial < 500; ++trial) {
    const Expr condition = conjunction(
        {within(i, -3, 4), within(j, -3, 4), random.condition(2), random.condition(1), random.condition(1)});
    bool expected = false;
    for (int point = 0; point < 49; ++point) {
      expected = expected || evaluate(condition, {{"i", point / 7 - 3}, {"j", point % 7 - 3}}) != 0;
    }
    ASSERT_EQ(is_satisfiable({condition}), expected) << to_string(condition);
    if (!expected) continue;
    ASSERT_EQ(evaluate(condition, find_example({condition}).value()), 1) << to_string(condition);
  }
}

}  // namespace
}  // namespace tw
