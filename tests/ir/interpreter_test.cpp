#include "ir/interpreter.h"

#include <gtest/gtest.h>

#include "support/error.h"

namespace tw {
namespace {

using Floats = std::vector<float>;

const Expr kN = var("n");
const Expr kI = var("i");

Expr at(const std::string& array, std::vector<Expr> subscripts = {}) {
  return load(array, Type::F32, std::move(subscripts));
}

Loop loop(const std::string& name, Body body, std::vector<std::string> locals = {}) {
  return {.name = name, .begin = integer(0), .end = kN, .locals = std::move(locals), .body = std::move(body)};
}

Statement set_y(const Expr& value) {
  return {.id = "out", .array = "y", .subscripts = {kI}, .value = value, .origin = {.line = 7}};
}

/// Runs `body` with the arrays x[n] and y[n], the scalar alpha = 0.1 and the temporary t. Returns y.
Floats run(Body body, Floats x, const Temporary& t = {}) {
  const Program program{.signature = {.name = "test",
                                      .sizes = {{"n"}},
                                      .scalars = {{"alpha", Type::F32}},
                                      .arrays = {{.name = "x", .shape = {kN}, .read = true},
                                                 {.name = "y", .shape = {kN}, .written = true}}},
                        .temporaries = {{"t", t}},
                        .body = std::move(body)};
  Floats y(x.size(), -1);
  interpret(program, {.sizes = {std::ssize(x)}, .scalars = {0.1}, .arrays = {x.data(), y.data()}});
  return y;
}

std::string error_of(Body body, Floats x, const Temporary& t = {}) {
  try {
    run(std::move(body), std::move(x), t);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Interpreter, RunsAReductionIntoALocal) {
  const Statement prefix{.id = "t",
                         .array = "t",
                         .value = at("x", {var("k")}),
                         .reducer = Reducer::Sum,
                         .reduced = {"k"},
                         .term_conditions = {less(var("k"), kI)}};
  const Body body{loop("i", {loop("k", {prefix}), set_y(at("t"))}, {"t"})};
  EXPECT_EQ(run(body, {1, 2, 3, 4}), (Floats{0, 1, 3, 6}));
  EXPECT_EQ(run(body, {}), Floats{});
}

TEST(Interpreter, RoundsScalarsToTheirType) {
  EXPECT_EQ(run({loop("i", {set_y(var("alpha", Type::F32) * at("x", {kI}))})}, {9}), Floats{0.1F * 9});
}

TEST(Interpreter, EvaluatesOnlyWhatMatters) {
  const Expr has_next = less(kI + 1, kN);
  Statement guarded = set_y(at("x", {kI + 1}));
  guarded.conditions = {has_next, less(at("x", {kI}), at("x", {kI + 1}))};
  EXPECT_EQ(run({loop("i", {guarded})}, {1, 3, 2}), (Floats{3, -1, -1}));
  EXPECT_EQ(run({loop("i", {set_y(select(has_next, at("x", {kI + 1}), real(0, Type::F32)))})}, {1, 3}),
            (Floats{3, 0}));
}

TEST(Interpreter, ReportsASubscriptOutOfBounds) {
  EXPECT_EQ(error_of({loop("i", {set_y(at("x", {cast(Type::Index, at("x", {kI}))}))})}, {1, 0, 5}),
            "Statement out (line 7), at i=2, reads x[5], which is out of bounds for x[3].");
}

TEST(Interpreter, ChecksEachAxisOnItsOwn) {
  const Statement fill{.id = "fill", .array = "t", .subscripts = {integer(0), kI}, .value = at("x", {kI})};
  EXPECT_EQ(error_of({loop("i", {fill})}, {1, 2, 3}, {.shape = {kN, integer(2)}}),
            "Statement fill, at i=2, writes t[0,2], which is out of bounds for t[3,2].");
}

TEST(Interpreter, NoLaterIterationSeesALocal) {
  for (const int64_t reader : {1, 255, 256, 510}) {
    const Statement first{
        .id = "t", .array = "t", .value = at("x", {kI}), .conditions = {equal(kI, integer(0))}};
    Statement later = set_y(at("t"));
    later.conditions = {equal(kI, integer(reader))};
    EXPECT_EQ(error_of({loop("i", {first, later}, {"t"})}, Floats(600)),
              fmt::format("Statement out (line 7), at i={}, reads t, which was never written.", reader));
  }
}

TEST(Interpreter, RefusesATemporaryBeyondAnyMemory) {
  const Expr huge = integer(kLargestSize);
  EXPECT_TRUE(error_of({}, {}, {.shape = {huge, huge, huge}}).starts_with("There is not enough memory"));
}

}  // namespace
}  // namespace tw
