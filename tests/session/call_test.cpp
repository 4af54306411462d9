#include "session/call.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

namespace tw {
namespace {

const Expr n = var("n");
const Expr m = var("m");

class CallTest : public testing::Test {
 protected:
  void declare(const std::string& name, std::vector<Expr> shape, bool written = false) {
    for (const Expr& formula : shape) {
      for (const std::string& size : variables_in(formula)) {
        if (std::ranges::count(signature.sizes, size, &Size::name) == 0) signature.sizes.push_back({size});
      }
    }
    signature.arrays.push_back({name, Type::F32, std::move(shape), !written, written});
  }

  ArrayView give(const std::string& name, Shape shape, Type type = Type::F32) {
    return call.arrays[name] = arrays_.emplace_back(name, type, std::move(shape)).view();
  }

  void expect_refused(const std::string& reason) {
    try {
      Binding binding = bind_call(signature, call);
      allocate_missing_arrays(signature, binding);
      ADD_FAILURE() << "accepted, but expected: " << reason;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(reason), std::string::npos) << error.what();
    }
  }

  SizeValues sizes() { return bind_call(signature, call).sizes; }

  Signature signature;
  Call call;

 private:
  std::deque<HostArray> arrays_;
};

TEST_F(CallTest, SolvesSizesInTurn) {
  declare("b", {m * 2 + var("r")});
  declare("a", {n + 2, m * 2 + 1});
  give("a", {12, 7});
  give("b", {11});
  EXPECT_EQ(sizes(), (SizeValues{{"m", 3}, {"n", 10}, {"r", 5}}));
}

TEST_F(CallTest, SolvesAProductOnceAFactorIsKnown) {
  declare("flat", {n * m});
  give("flat", {12});
  expect_refused("are not given");
  call.numbers["m"] = int64_t{4};
  EXPECT_EQ(sizes().at("n"), 3);
}

TEST_F(CallTest, SolvesSizesTogether) {
  declare("a", {n + m, n - m});
  give("a", {9, 5});
  EXPECT_EQ(sizes(), (SizeValues{{"m", 2}, {"n", 7}}));
  give("a", {9, 4});
  expect_refused("no sizes fit these shapes: `a` is [9, 4]");
}

TEST_F(CallTest, DoesNotGuessAmongSeveralSolutions) {
  declare("a", {floor_div(n, 2)});
  give("a", {4});
  expect_refused("the size `n` is not given");
  signature.assumptions.push_back(equal(floor_mod(n, 2), integer(1)));
  EXPECT_EQ(sizes().at("n"), 9);
}

TEST_F(CallTest, TrustsAnEmptyAxisLast) {
  declare("inner", {n - 2});
  give("inner", {0});
  EXPECT_EQ(sizes().at("n"), 2);
  declare("whole", {n});
  give("whole", {1});
  EXPECT_EQ(sizes().at("n"), 1);
}

TEST_F(CallTest, NamesBothSidesOfAConflict) {
  declare("a", {n});
  declare("b", {n + 1});
  give("a", {4});
  give("b", {4});
  expect_refused("`b` has shape [4], but the kernel needs [n + 1] with n = 4 (from the shape of `a`)");
  call.numbers["n"] = int64_t{3};
  expect_refused("`a` has shape [4], but the kernel needs [n] with n = 3");
}

TEST_F(CallTest, RefusesALengthThatNoSizeGives) {
  declare("a", {n * 2 + 1});
  give("a", {4});
  expect_refused("no whole n makes");
}

TEST_F(CallTest, ChecksNamesTypesAndRanks) {
  declare("bias", {n});
  expect_refused("the input `bias` is not given");
  give("bias", {2}, Type::F64);
  expect_refused("`bias` has type f64, but the kernel needs f32");
  give("bias", {2, 1});
  expect_refused("of rank 2, but the kernel needs rank 1");
  call.arrays.clear();
  give("bais", {2});
  expect_refused("Did you mean `bias`?");
  call.arrays.clear();
  call.numbers["N"] = int64_t{2};
  expect_refused("no size or scalar `N`");
}

TEST_F(CallTest, ChecksAssumptionsAndFixedSizes) {
  declare("a", {n});
  signature.assumptions.push_back(equal(floor_mod(n, 4), integer(0)));
  give("a", {5});
  expect_refused("but n = 5 (from the shape of `a`)");
  signature.sizes[0].fixed = 8;
  call.numbers["n"] = int64_t{4};
  expect_refused("compiled for n = 8");
}

TEST_F(CallTest, ConvertsScalarsOnlyWithoutLoss) {
  signature.scalars = {{"alpha", Type::F32}, {"count", Type::U8}};
  call.numbers = {{"alpha", 0.1}};
  expect_refused("the scalar `count` is not given");
  call.numbers["count"] = 255.0;
  EXPECT_EQ(bind_call(signature, call).arguments.scalars,
            (std::vector<ScalarValue>{double{0.1F}, int64_t{255}}));
  call.numbers["count"] = int64_t{256};
  expect_refused("count = 256 is out of range");
  call.numbers["count"] = 1.5;
  expect_refused("count = 1.5 must be a whole number");
}

TEST_F(CallTest, RefusesOutputsThatCannotExist) {
  declare("c", {n, n, m}, true);
  call.numbers = {{"n", int64_t{1} << 30}, {"m", int64_t{1} << 30}};
  expect_refused("too large for any memory");
  call.numbers["m"] = int64_t{1};
  expect_refused("4.0 EiB of memory, but this machine has");
  call.numbers["m"] = int64_t{1} << 40;
  expect_refused("out of range");
}

TEST_F(CallTest, AllocatesOutputsAsZeros) {
  declare("c", {n + 1}, true);
  call.numbers["n"] = int64_t{2};
  Binding binding = bind_call(signature, call);
  const auto made = allocate_missing_arrays(signature, binding);
  ASSERT_EQ(binding.arguments.arrays[0], made.at("c").data());
  const auto* c = static_cast<const float*>(binding.arguments.arrays[0]);
  EXPECT_EQ(std::vector<float>(c, c + made.at("c").elements()), std::vector<float>(3, 0));
}

TEST_F(CallTest, RebindsOnlyArraysOfTheSameKind) {
  declare("a", {n});
  declare("c", {n}, true);
  const ArrayView a = give("a", {3});
  Binding binding = bind_call(signature, call);
  const ArrayView c = give("c", {3});
  EXPECT_TRUE(rebind_arrays(signature, std::vector{a, c}, binding));
  EXPECT_EQ(binding.arguments.arrays[1], c.data);
  EXPECT_FALSE(rebind_arrays(signature, std::vector{a, give("c", {4})}, binding));
  EXPECT_FALSE(rebind_arrays(signature, std::vector{a, give("c", {3}, Type::I32)}, binding));
  EXPECT_THROW(rebind_arrays(signature, std::vector{a, a}, binding), Error);
  call.arrays["c"] = a;
  expect_refused("`c` is written, so it may not share memory with `a`");
}

TEST(Number, ParsesWhatPeopleType) {
  EXPECT_EQ(parse_number("-12"), Number(int64_t{-12}));
  EXPECT_EQ(parse_number(" +3 "), Number(int64_t{3}));
  EXPECT_EQ(parse_number("18446744073709551615"), Number(~uint64_t{0}));
  EXPECT_EQ(parse_number("1e-3"), Number(0.001));
  EXPECT_EQ(parse_number("True"), Number(int64_t{1}));
  for (const char* text : {"", "12x", "1 2", "+-1", "."}) EXPECT_FALSE(parse_number(text)) << text;
}

}  // namespace
}  // namespace tw
