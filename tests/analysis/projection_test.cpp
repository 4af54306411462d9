#include "analysis/projection.h"

#include <gtest/gtest.h>

#include "analysis/variables.h"
#include "ir/simplify.h"

namespace tw {
namespace {

const Expr zero = integer(0);

TEST(Projection, AgreesWithEnumeration) {
  const std::vector<std::vector<Expr>> sets{
      {less_equal(zero, j), less(j, i), less(i, n)},
      {equal(i, j * 3 + 1)},
      {less(zero, j), less(j, n - 1), equal(floor_mod(i + j, 2), integer(1))},
      {less_equal(i * 2, j * 5), less_equal(j * 7, n * 3)},
      {less_equal(minimum(j, n), i), less(i, j * 2), less(j, integer(3))},
      {less(j, j)},
  };
  for (const std::vector<Expr>& set : sets) {
    const Expr whole = conjunction(set);
    const Expr shadow = conjunction(project(set, {"j"}));
    for (int64_t point = 0; point < 100; ++point) {
      std::map<std::string, int64_t> values{{"i", point / 10 - 3}, {"n", point % 10 - 3}};
      const bool projected = evaluate(shadow, values) != 0;
      bool exists = false;
      for (values["j"] = -10; values["j"] < 10; ++values["j"])
        exists = exists || evaluate(whole, values) != 0;
      ASSERT_EQ(projected, exists) << to_string(whole) << " gave " << to_string(shadow);
    }
  }
}

TEST(Projection, FindsLargestValues) {
  const std::vector<Expr> triangle{less_equal(zero, j), less(j, i), less(i, n)};
  EXPECT_EQ(largest_values(i + j, triangle, {"i", "j"}), std::vector{simplify(n * 2 - 3)});
  EXPECT_EQ(largest_values(i, {less(i, n), less(i, integer(8))}, {"i"}).size(), 2);
  EXPECT_TRUE(largest_values(i, {less(n, i)}, {"i"}).empty());
  EXPECT_TRUE(largest_values(i, {less(i, cast(Type::Index, load("count", Type::I32, {})))}, {"i"}).empty());
}

TEST(Projection, HullHasNoDivisions) {
  EXPECT_EQ(to_string(conjunction(convex_hull({less(floor_div(i, 2), n)}))), "i < 2*n");
}

}  // namespace
}  // namespace tw
