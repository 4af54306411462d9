// The vector forms of functions, against the C library in long double, and of conversions, against
// ir/value.h.
#include <cfloat>
#include <cmath>
#include <numbers>
#include <random>

#include "codegen/codegen.h"
#include "codegen/modules.h"
#include "cross/machines.h"
#include "ir/value.h"
#include "runtime/executable.h"
#include "support/algorithm.h"

namespace tw {
namespace {

using Exact = long double;

struct Case {
  Function function;
  std::function<Exact(Exact)> exact;
  double most_ulp;
  double exponent = 0;
};

std::vector<Case> cases_for(Type type) {
  std::vector<Case> cases{{Function::Abs, fabsl, 0},
                          {Function::Floor, floorl, 0},
                          {Function::Ceil, ceill, 0},
                          {Function::Sqrt, sqrtl, 0.501},
                          {Function::Rsqrt, [](Exact x) { return 1 / sqrtl(x); }, 1.5},
                          {Function::Exp, expl, 1.5},
                          {Function::Exp2, exp2l, 1.5},
                          {Function::Log, logl, 2},
                          {Function::Log2, log2l, 2.5},
                          {Function::Tanh, tanhl, 3},
                          {Function::Sin, sinl, 3},
                          {Function::Cos, cosl, 3}};
  for (const double exponent : {-4.0, -1.5, -1.0, -0.5, 0.5, 2.0, 2.5, 3.0}) {
    cases.push_back({Function::Pow, [=](Exact x) { return powl(x, exponent); },
                     exponent < 0 ? 1 - 1.5 * exponent : 1 + exponent / 2, exponent});
  }
  if (type == Type::F32) append(cases, {{Function::Erf, erfl, 2}, {Function::Exp2Flushed, exp2l, 3}});
  return cases;
}

/// Numbers from all over the range, more from where the functions bend, and both sides of each seam.
template <typename Real>
std::vector<Real> arguments_to_try(int count) {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> all{0, Limits::infinity(), Limits::quiet_NaN(), Limits::max()};
  const auto add_around = [&](Exact exact) {
    const auto seam = static_cast<Real>(exact);
    append(all, {std::nextafter(seam, Real{0}), seam, std::nextafter(seam, Limits::infinity())});
  };
  for (const Exact limit : {Exact{Limits::max()}, Exact{Limits::min()}, Exact{Limits::denorm_min()}}) {
    for (const Exact seam : {limit, fabsl(logl(limit)), fabsl(log2l(limit)), fabsl(log2l(limit)) + 1})
      add_around(seam);
  }
  for (const double seam : {0.5, std::sqrt(0.5), 1.0, 4.0, 20.0, 25e3, 3e6, 0x1p22, 0x1p23, 0x1p51, 0x1p52})
    add_around(seam);
  std::mt19937_64 random;
  for (int number = 0; number < count; ++number) {
    const Real fraction = std::uniform_real_distribution<Real>()(random);
    const int exponent =
        std::uniform_int_distribution(Limits::min_exponent - Limits::digits, Limits::max_exponent)(random);
    append(all, {std::ldexp(fraction, exponent), fraction * 1.1F * Limits::max_exponent,
                 std::ldexp(std::uniform_real_distribution<Real>()(random), number % 5),
                 static_cast<Real>((random() >> (42 + number % 12)) * std::numbers::pi_v<Exact> / 2)});
  }
  std::ranges::sort(all.begin() + 4, all.end());  // so that few vectors mix large arguments with small ones
  for (size_t at = all.size(); at-- > 0;) all.push_back(-all[at]);
  return all;
}

/// Row r of y is `values[r]`, which read x[i].
Module mapping(Type from, Type to, int lanes, const std::function<std::vector<Expr>(const Expr&)>& values) {
  const auto [n, i] = std::array{var("n"), var("i")};
  Module module = empty_module("mapping", {{"n"}});
  for (const Expr& value : values(load_part(load("x", from, {i}, lanes), n - i))) {
    module.host.emplace_back(
        loop("i", n, {Store{"y", {integer(std::ssize(module.host)), i}, value, n - i}}, lanes));
  }
  add_array(module, "x", from, {n}, false);
  add_array(module, "y", to, {integer(std::ssize(module.host)), n}, true);
  return module;
}

/// Infinite if a NaN, an infinity or the sign of a zero is wrong.
template <typename Real>
double ulp_between(Real got, Exact exact) {
  using Limits = std::numeric_limits<Real>;
  const auto nearest = static_cast<Real>(exact);
  if (std::isnan(nearest) || std::isnan(got)) return std::isnan(nearest) && std::isnan(got) ? 0 : INFINITY;
  if (std::signbit(got) != std::signbit(nearest)) return INFINITY;
  if (exact == 0 || std::isinf(nearest)) return got == nearest ? 0 : INFINITY;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(got - exact), Limits::digits - 1 - exponent));
}

class VectorFunctions : public OnMachine {
 protected:
  [[nodiscard]] int lanes_of(Type type) const { return target.cpu.vector_bytes / bytes_of(type); }

  template <typename Real>
  void expect_accuracy(Type type) {
    const std::vector<Case> cases = cases_for(type);
    const Module module = mapping(type, type, lanes_of(type), [&](const Expr& x) {
      std::vector<Expr> values;
      for (const Case& each : cases) {
        std::vector<Expr> operands{x, broadcast(real(each.exponent, type), x->lanes)};
        operands.resize(arity_of(each.function));
        values.push_back(call(each.function, operands));
      }
      return values;
    });
    EXPECT_FALSE(has_text(emit_source(module, target).text, "result = {0}"))
        << "a function is a loop over lanes";
    std::vector<Real> x = arguments_to_try<Real>(target.runner.empty() ? 4000 : 600);
    std::vector<Real> y(cases.size() * x.size());
    build_module(module, target)->run({.sizes = {std::ssize(x)}, .arrays = {x.data(), y.data()}}, nullptr);

    for (size_t row = 0; row < cases.size(); ++row) {
      const Case& each = cases[row];
      std::pair<double, Real> worst;
      for (size_t at = 0; at < x.size(); ++at) {
        const Real got = y[row * x.size() + at];
        const Exact exact = each.exact(x[at]);
        if (each.function == Function::Exp2Flushed && exact < FLT_MIN && got == 0) continue;
        worst = std::max(worst, {ulp_between(got, exact), x[at]});
      }
      EXPECT_LE(worst.first, each.most_ulp)
          << fmt::format("{} of {} ({})", name_of(each.function), worst.second, each.exponent);
    }
  }

  void expect_exact_conversion(Type from, Type to, const std::vector<Value>& values) {
    const int lanes = std::min(lanes_of(from), lanes_of(to));
    const Module module = mapping(from, to, lanes, [&](const Expr& x) { return std::vector{cast(to, x)}; });
    std::vector<int64_t> x(values.size());
    std::vector<int64_t> y(values.size());
    for (int64_t at = 0; at < std::ssize(values); ++at) store_element(from, x.data(), at, values[at]);
    build_module(module, target)->run({.sizes = {std::ssize(x)}, .arrays = {x.data(), y.data()}}, nullptr);
    for (int64_t at = 0; at < std::ssize(values); ++at) {
      const Value got = load_element(to, y.data(), at);
      const Value wanted = convert(values[at], from, to);
      if (got.integer == wanted.integer ||
          (is_float(to) && std::isnan(got.real()) && std::isnan(wanted.real())))
        continue;
      FAIL() << fmt::format("{} as {} is {}, not {}", values[at].real(), name_of(to), to_double(got, to),
                            to_double(wanted, to));
    }
  }
};

TEST_P(VectorFunctions, AreGoodToAFewUlp) {
  expect_accuracy<float>(Type::F32);
  expect_accuracy<double>(Type::F64);
}

TEST_P(VectorFunctions, ConvertEvery16BitFloatAndEveryTie) {
  for (const Type half : {Type::F16, Type::BF16}) {
    std::vector<Value> numbers;
    std::vector<Value> between;
    for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) numbers.push_back(load_element(half, &bits));
    for (size_t at = 1; at < numbers.size(); ++at) {
      const auto tie = static_cast<float>(std::midpoint(numbers[at - 1].real(), numbers[at].real()));
      for (const float near : {std::nextafter(tie, -INFINITY), tie, std::nextafter(tie, INFINITY)})
        between.push_back(Value::from_real(near));
    }
    for (const float number : arguments_to_try<float>(100)) between.push_back(Value::from_real(number));
    expect_exact_conversion(half, Type::F32, numbers);
    expect_exact_conversion(Type::F32, half, between);
  }
}

TEST_P(VectorFunctions, TruncateToIntegers) {
  std::vector<Value> numbers;
  for (const float number : arguments_to_try<float>(300)) numbers.push_back(Value::from_real(number));
  expect_exact_conversion(Type::F32, Type::I32, numbers);
  expect_exact_conversion(Type::F64, Type::U64, numbers);
}

INSTANTIATE_TEST_SUITE_P(, VectorFunctions, every_machine(), machine_name);

}  // namespace
}  // namespace tw
