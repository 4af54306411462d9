#include "codegen/hip_math.h"

#include <fmt/core.h>

#include "codegen/gpu_printer.h"
#include "support/algorithm.h"

namespace tw::codegen {
namespace {

struct Definition {
  std::string name;
  std::string text;
};

struct MathFunction {
  std::string_view name;
  std::string_view parameters;
  std::string_view body;
  std::string_view result = "double";
};

constexpr std::string_view kOne = "double a";
constexpr std::string_view kTwo = "double a, double b";
constexpr std::string_view kTwoSums = "tw_sum a, tw_sum b";

// Each uses only those before it.
constexpr MathFunction kFunctions[] = {
    {"tw_add", kTwoSums, R"(const double high = a.high + b.high, taken = high - a.high;
const double low = (a.high - (high - taken)) + (b.high - taken) + a.low + b.low;
return {high + low, low - (high + low - high)};)",
     "tw_sum"},
    {"tw_multiply", kTwoSums, R"(const double high = a.high * b.high;
return tw_add({high, 0}, {fma(a.high, b.high, -high) + a.high * b.low + a.low * b.high, 0});)",
     "tw_sum"},

    {"tw_small_expm1", kOne, R"(double series = 1;
for (int n = 14; n > 1; --n) series = fma(series * (1.0 / n), a, 1.0);
return a * series;)"},
    {"tw_less_ln2", "double a, double times",
     "return fma(times, -0x1.abc9e3b39803fp-56, fma(times, -0x1.62e42fefa39efp-1, a));"},
    {"tw_exp", "tw_sum a", R"(if (!(fabs(a.high) < 1000)) return a.high < 0 ? 0 : a.high * __builtin_inf();
const double twos = __builtin_rint(a.high * 0x1.71547652b82fep+0);
return __builtin_ldexp(1 + tw_small_expm1(tw_less_ln2(a.high, twos) + a.low), (int)twos);)"},
    {"tw_expm1", kOne, R"(const double twos = __builtin_rint(a * 0x1.71547652b82fep+0);
const double power = __builtin_ldexp(1.0, (int)twos);
return fma(power, tw_small_expm1(tw_less_ln2(a, twos)), power - 1);)"},
    {"exp", kOne, "return tw_exp({a, 0});"},
    {"exp2", kOne, R"(if (!(fabs(a) < 1100)) return exp(a);
const double twos = __builtin_rint(a);
return __builtin_ldexp(1 + tw_small_expm1((a - twos) * 0x1.62e42fefa39efp-1), (int)twos);)"},
    {"cosh", kOne, R"(const bool is_large = fabs(a) > 700;
const double power = exp(fabs(is_large ? a / 2 : a));
return is_large ? power / 2 * power : (power + 1 / power) / 2;)"},
    {"sinh", kOne, R"(if (!(fabs(a) < 20)) return __builtin_copysign(cosh(a), a);
const double rise = tw_expm1(fabs(a));
return __builtin_copysign(rise + rise / (rise + 1), a) / 2;)"},
    {"tanh", kOne, R"(const double rise = tw_expm1(2 * fmin(fabs(a), 20.0));
return a != a ? a : __builtin_copysign(rise / (rise + 2), a);)"},

    {"tw_log", kOne, R"(// Of a positive, finite number. Near 1 it is 2 atanh(s), where s = (a - 1) / (a + 1).
int twos;
a = __builtin_frexp(a, &twos);
if (a < 0.7071) {
  a *= 2;
  --twos;
}
const double below = a + 1, high = (a - 1) / below;
const tw_sum s = {high, (fma(-high, below, a - 1) - high * (a - (below - 1))) / below};
const tw_sum square = tw_multiply(s, s);
double series = 0;
for (int n = 27; n > 3; n -= 2) series = (series + 2.0 / n) * square.high;
const tw_sum rest = tw_multiply(square, tw_add({2.0 / 3, 0x1.5555555555555p-55}, {series, 0}));
return tw_add(tw_multiply({(double)twos, 0}, {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}),
              tw_multiply(s, tw_add({2, 0}, rest)));)",
     "tw_sum"},
    {"tw_scaled_log", "double a, tw_sum scale",
     R"(if (a > 0 && a < __builtin_inf()) return tw_multiply(tw_log(a), scale).high;
return a == 0 ? -__builtin_inf() : a > 0 ? a : __builtin_nan("");)"},
    {"log", kOne, "return tw_scaled_log(a, {1, 0});"},
    {"log2", kOne, "return tw_scaled_log(a, {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56});"},
    {"log10", kOne, "return tw_scaled_log(a, {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57});"},
    {"pow", kTwo, R"(if (a == 1 || b == 0) return 1;
const double size = fabs(a), infinity = __builtin_inf();
const bool is_whole = floor(b) == b;
if (a != a || b != b || (a < 0 && size < infinity && !is_whole)) return __builtin_nan("");
double power = size == 1 ? 1 : (size < 1) == (b < 0) ? infinity : 0;
if (size > 0 && size < infinity && fabs(b) < 1e300) power = tw_exp(tw_multiply(tw_log(size), {b, 0}));
return is_whole && floor(b / 2) * 2 != b ? __builtin_copysign(power, a) : power;)"},

    {"tw_huge_angle", "double a, int& quarters",
     R"(// As below, for a positive angle: its 53 bits times the 192 of 2/pi that matter.
static constexpr unsigned long long two_over_pi[] = {
    0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
int twos;
const __uint128_t digits = (unsigned long long)(__builtin_frexp(a, &twos) * 0x1p53);
const auto times_word = [&](int word) {
  const int first = twos + 9 + 64 * word, skipped = first % 64;
  return digits * (two_over_pi[first / 64] << skipped | two_over_pi[first / 64 + 1] >> 1 >> (63 - skipped));
};
const __uint128_t turns = (times_word(0) << 64) + times_word(1) + (times_word(2) >> 64), rest = turns << 2;
const bool is_behind = rest >> 127 != 0;
quarters = (int)(turns >> 126) + is_behind;
const __uint128_t size = is_behind ? -rest : rest;
const double part = fma((double)(unsigned long long)size, 0x1p-64, (double)(unsigned long long)(size >> 64));
return (is_behind ? -part : part) * 0x1.921fb54442d18p-64;)"},
    {"tw_small_angle", "double a, int& quarters",
     R"(// What is left of an angle beside its nearest quarter turn.
quarters = 0;
if (fabs(a) < 0.78) return a;
if (!(fabs(a) < __builtin_inf())) return __builtin_nan("");
if (fabs(a) > 0x1p30) {
  const double rest = tw_huge_angle(fabs(a), quarters);
  if (a < 0) quarters = -quarters;
  return a < 0 ? -rest : rest;
}
const double whole = __builtin_rint(a * 0x1.45f306dc9c883p-1);
quarters = (int)whole;
a = fma(whole, -0x1.1a62633145c07p-54, fma(whole, -0x1.921fb54442d18p+0, a));
return fma(whole, 0x1.f1976b7ed8fbcp-110, a);)"},
    {"tw_turned_sine", "double a, int quarters", R"(double sine = 1, cosine = 1;
for (int n = 18; n > 0; n -= 2) {
  sine = fma(sine * (-1.0 / (n * (n + 1))), a * a, 1.0);
  cosine = fma(cosine * (-1.0 / (n * (n - 1))), a * a, 1.0);
}
const double value = (quarters & 1) == 0 ? a * sine : cosine;
return (quarters & 2) == 0 ? value : -value;)"},
    {"sin", kOne, R"(int quarters;
a = tw_small_angle(a, quarters);
return tw_turned_sine(a, quarters);)"},
    {"cos", kOne, R"(int quarters;
a = tw_small_angle(a, quarters);
return tw_turned_sine(a, quarters + 1);)"},
    {"tan", kOne, "return sin(a) / cos(a);"},

    {"atan2", kTwo, R"(if (a != a || b != b) return a + b;
const double eighth_turn = 0x1.921fb54442d18p-1, least = fmin(fabs(a), fabs(b)), most = fmax(fabs(a), fabs(b));
double slope = least == 0 ? 0 : least == most ? 1 : least / most, series = 0;
const bool is_steep = slope > 0.5;
if (is_steep) slope = (slope - 1) / (slope + 1);
for (int n = 53; n > 0; n -= 2) series = fma(series, -slope * slope, 1.0 / n);
double angle = fma(slope, series, is_steep ? eighth_turn : 0.0);
if (fabs(a) > fabs(b)) angle = 2 * eighth_turn - angle;
return __builtin_copysign(__builtin_signbit(b) ? 4 * eighth_turn - angle : angle, a);)"},
    {"atan", kOne, "return atan2(a, 1.0);"},
    {"asin", kOne, "return atan2(a, sqrt(fma(-a, a, 1.0)));"},
    {"acos", kOne, "return atan2(sqrt(fma(-a, a, 1.0)), a);"},

    {"tw_small_erf", kOne, R"(double series = 1;
for (int n = 51; n > 1; n -= 2) series = fma(series * (2.0 / n), a * a, 1.0);
return a * (0x1.20dd750429b6dp+0 * series * exp(-a * a));)"},
    {"tw_large_erfc", kOne, R"(// By a continued fraction.
if (a > 28) return 0;
const double square = a * a;
double tail = 0;
for (int n = 2 * (8 + (int)(120 / square)); n > 0; n -= 2) tail = n * (n - 1) / (2 * square + (2 * n + 1) - tail);
return 0x1.20dd750429b6dp+0 * a / (2 * square + 1 - tail) * tw_exp({-square, fma(-a, a, square)});)"},
    {"erf", kOne,
     "return fabs(a) > 1.25 ? __builtin_copysign(1 - tw_large_erfc(fabs(a)), a) : tw_small_erf(a);"},
    {"erfc", kOne, "return a > 0.5 ? tw_large_erfc(a) : 1 - erf(a);"},
};

/// What clang makes a few instructions of, and how many operands it takes.
constexpr std::pair<std::string_view, size_t> kBuiltins[] = {
    {"fabs", 1},  {"floor", 1},  {"ceil", 1},  {"sqrt", 1},  {"fmin", 2},  {"fmax", 2},  {"fma", 3},
    {"fabsf", 1}, {"floorf", 1}, {"ceilf", 1}, {"sqrtf", 1}, {"fminf", 2}, {"fmaxf", 2}, {"fmaf", 3},
    {"expf", 1},  {"exp2f", 1},  {"logf", 1},  {"log2f", 1}, {"log10f", 1}};

Definition forwarding(const std::string& name, size_t operands, const std::string& callee) {
  const std::string_view type = name.ends_with('f') ? "float" : "double";
  std::vector<Code> parameters;
  std::vector<Code> arguments;
  for (const char letter : std::string_view("abc").substr(0, operands)) {
    parameters.push_back({fmt::format("{} {}", type, letter)});
    arguments.push_back({{letter}});
  }
  return {name, fmt::format("__device__ inline {} {} {{ return {}; }}", type,
                            invocation(name, parameters).text, invocation(callee, arguments).text)};
}

std::vector<Definition> make_library() {
  std::vector<Definition> library{
      {"tw_sum", "struct tw_sum { double high, low; };  // a number of twice the precision"}};
  for (const auto& [name, operands] : kBuiltins)
    library.push_back(forwarding(std::string(name), operands, fmt::format("__builtin_{}", name)));
  for (const auto& [name, parameters, body, result] : kFunctions) {
    const Lines head{{fmt::format("__device__ inline {} {}({})", result, name, parameters)}};
    library.push_back({std::string(name), assemble(braced(head, lines_of(body))).text});
    const std::string single = std::string(name) + "f";
    if (!name.starts_with("tw_") && std::ranges::count(library, single, &Definition::name) == 0)
      library.push_back(forwarding(single, parameters == kTwo ? 2 : 1, fmt::format("(float){}", name)));
  }
  return library;
}

}  // namespace

Lines math_stand_ins(const Lines& code) {
  static const std::vector<Definition> library = make_library();
  Lines needed;
  for (auto definition = library.rbegin(); definition != library.rend(); ++definition) {
    if (mentions_word(needed, definition->name) || mentions_word(code, definition->name))
      needed = concat(lines_of(definition->text), std::move(needed));
  }
  return needed;
}

}  // namespace tw::codegen
