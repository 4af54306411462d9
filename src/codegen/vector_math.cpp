// Each function reduces its argument to a short range, and evaluates a polynomial there. The polynomials were
// fitted by Remez's exchange for the least relative error of the function, which stands beside each.
//
// Whole numbers come from adding a "shifter", 1.5 * 2^$FRACTION. That rounds a small number, and leaves the
// result in the lowest bits of the sum, where integer instructions can get at it with no conversion.
#include "codegen/c_helpers.h"

namespace tw::codegen {
namespace {

using namespace signatures;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kPower = "$T $NAME($T a, int n)";

constexpr Helper kMathHelpers[] = {
    // c[0] + c[1] a + ..., which inlining leaves as a chain of multiply-adds.
    {"polynomial", kFloats, "__attribute__((always_inline)) $T $NAME($T a, const $E* c, int terms)",
     R"($T sum = @broadcast(c[terms - 1]);
#pragma GCC unroll 16
for (int term = terms - 2; term >= 0; --term) sum = @multiply_add(a, sum, @broadcast(c[term]));
return sum;)"},
    // a - b * c, for a c that is the sum of `parts`. All but the last are so short that their products are
    // exact.
    {"reduced", kFloats, "__attribute__((always_inline)) $T $NAME($T a, $T b, const $E* c, int parts)",
     R"(#pragma GCC unroll 16
for (int part = 0; part < parts; ++part) a = @multiply_add(b, @broadcast(-c[part]), a);
return a;)"},

    // For n from 1 to 4, and a^(n + 1/2) for n from 0 to 3.
    {"whole_power", kFloats, kPower,
     "return n == 1 ? a : n == 2 ? a * a : n == 3 ? a * a * a : (a * a) * (a * a);"},
    {"whole_power", kIntegers, kPower, R"(const $U x = ($U)a;
return ($T)(n == 1 ? x : n == 2 ? x * x : n == 3 ? x * x * x : (x * x) * (x * x));)"},
    {"half_power", kFloats, kPower, R"(const $T power = n == 0 ? @sqrt(a) : @whole_power(a, n) * @sqrt(a);
return @abs(@select(a == -__builtin_inf$LIBM(), a, power));)"},
    // In these orders nothing overflows unless the result does.
    {"inverse_whole_power", kFloats, kPower, "return @whole_power(1 / a, n);"},
    {"inverse_half_power", kFloats, kPower, R"(if (n == 0) return 1 / @half_power(a, 0);
return @abs(@select(a == 0, 1 / a, @whole_power(1 / a, n) * @sqrt(1 / a)));)"},

    // (e^a - 1 - a) / a^2 within log(2) / 2 of 0: 1e-8 and 2e-17.
    {"exp_curve", kSingle, kUnary,
     R"(static const float c[] = {0.49999997f, 0.16666542f, 0.041667204f, 0.008366647f, 0.0013882515f};
return @polynomial(a, c, 5);)"},
    {"exp_curve", kDouble, kUnary,
     R"(static const double c[] = {
    0.5000000000000006, 0.16666666666666588, 0.0416666666665754, 0.008333333333390341,
    0.0013888888932052006, 0.00019841269717942825, 2.4801504648092884e-05, 2.7557407798945468e-06,
    2.762630004445319e-07, 2.505394113878889e-08};
return @polynomial(a, c, 10);)"},
    {"less_log_twos", kSingle, kBinary, R"(static const float log_two[] = {0x1.63p-1f, -2.1219444e-4f};
return @reduced(a, b, log_two, 2);)"},
    {"less_log_twos", kDouble, kBinary,
     R"(static const double log_two[] = {0x1.62e42ffp-1, -0x1.718432a1b0e26p-35};
return @reduced(a, b, log_two, 2);)"},
    // e^a * 2^n for a small a, where the lowest bits of b hold n + 2 * $BIAS. The power of two comes in two
    // factors, so that results near overflow and subnormal ones are right.
    {"scaled_exp", kFloats, kBinary, R"(const $T one = @broadcast(1);
const $U half = ($U)b >> 1 << $FRACTION;
const $T near_one = @multiply_add(a, @multiply_add(a, @exp_curve(a), one), one);
return near_one * ($T)half * ($T)((($U)b << $FRACTION) - half);)"},
    {"exp", kFloats, kUnary, R"(const $E shifter = 0x1.8p$FRACTION + 2 * $BIAS;
const $T x = @clamp(a, -0.7 * ($BIAS + $FRACTION + 2), 0.7 * ($BIAS + 2));
const $T shifted = @multiply_add(x, @broadcast(1.4426950408889634), @broadcast(shifter));
return @scaled_exp(@less_log_twos(x, shifted - shifter), shifted);)"},
    {"exp2", kFloats, kUnary, R"(const $E shifter = 0x1.8p$FRACTION + 2 * $BIAS;
const $T x = @clamp(a, -($BIAS + $FRACTION + 2), $BIAS + 2);
const $T shifted = x + shifter;
return @scaled_exp((x - (shifted - shifter)) * ($E)0.6931471805599453, shifted);)"},
    // For a from -127, which gives 0, to 128, which gives infinity: 8e-8.
    {"small_exp2", kSingle, kUnary,
     R"(static const float c[] = {1.0f, 0.6931513f, 0.24016444f, 0.055799913f, 0.009017033f, 0.001867129f};
const $T whole = @small_floor(a);
return @polynomial(a - whole, c, 6) * ($T)(($U)(whole + (0x1.8p23f + 127.0f)) << 23);)"},
    {"exp2_flushed", kSingle, kUnary, "return @small_exp2(@clamp(a, -127.0f, 128.0f));"},
    // t / (t + 2) for t = e^2a - 1, which is found with no cancellation. From 20 on that is 1.
    {"tanh", kFloats, kUnary, R"(const $E shifter = 0x1.8p$FRACTION + $BIAS;
const $T x = @at_most(@broadcast(40), @abs(a + a));
const $T shifted = @multiply_add(x, @broadcast(1.4426950408889634), @broadcast(shifter));
const $T rest = @less_log_twos(x, shifted - shifter);
const $T scale = ($T)(($U)shifted << $FRACTION);
const $T t = @multiply_add(@multiply_add(rest * rest, @exp_curve(rest), rest), scale, scale - 1);
return @signed_as(t / (t + 2), a);)"},
    // Below 1 the polynomial is erf(a) / a - 1: 4e-8. Above, it is log2(1 - erf(a)): 2e-8. From 4 on erf
    // is 1.
    {"erf", kSingle, kUnary,
     R"(static const float low[] = {
    0.12837912f, -0.37612325f, 0.112801805f, -0.026711332f, 0.0049175764f, -0.0005631527f};
static const float high[] = {
    -2.6684167f, -3.8072124f, -1.2165191f, -0.05918865f, 0.013022856f, -0.0016602001f};
const $T x = @at_most(@broadcast(4), @abs(a));
const $T small = @multiply_add(x, @polynomial(x * x, low, 6), x);
const $T large = 1 - @small_exp2(@polynomial(x - 1, high, 6));
return @signed_as(@select(x < 1, small, large), a);)"},

    // log(1 + a) for 1 + a between sqrt(1/2) and sqrt(2): 3e-8 and 1e-18. The second is 2 atanh(a / (2 + a)).
    {"log_near_one", kSingle, kUnary,
     R"(static const float c[] = {
    -0.4999999f, 0.3333395f, -0.25001758f, 0.19962074f, -0.16570415f, 0.1491789f,
    -0.14308192f, 0.08735878f};
return @multiply_add(a * a, @polynomial(a, c, 8), a);)"},
    {"log_near_one", kDouble, kUnary,
     R"(static const double c[] = {
    0.6666666666666735, 0.39999999999413927, 0.2857142874250017, 0.2222219856526718,
    0.1818356460914561, 0.1531404559659498, 0.14795983305176608};
const $T ratio = a / (a + 2);
const $T square = ratio * ratio;
return @multiply_add(ratio, @multiply_add(square, @polynomial(square, c, 7), -a), a);)"},
    // Splits a into m * 2^n with m near 1, and gives log(m) and n. Where a is no positive number, n is the
    // result.
    {"log_parts", kFloats, "__attribute__((always_inline)) $T $NAME($T a, $T* n)",
     R"(const $T infinity = @broadcast(__builtin_inf$LIBM());
const $T large = @broadcast(0x1p$FRACTION);
const $U least = ($U)@broadcast(0.7071067811865476);
const $M is_small = a < ($E)0x1p-126;
const $U moved = ($U)@select(is_small, a * large, a) + (($U)@broadcast(1) - least);
const $T offset = @select(is_small, large + ($BIAS + $FRACTION), large + $BIAS);
const $T whole = @select(a < infinity, ($T)(moved >> $FRACTION | ($U)large) - offset, a);
*n = @select(a == 0, -infinity, ($T)(($M)whole | (a < 0)));
return @log_near_one(($T)((moved & (((uint$BITS_t)1 << $FRACTION) - 1)) + least) - 1);)"},
    {"log", kFloats, kUnary, R"($T n;
const $T rest = @log_parts(a, &n);
return @multiply_add(n, @broadcast(0.6931471805599453), rest);)"},
    {"log2", kFloats, kUnary, R"($T n;
const $T rest = @log_parts(a, &n);
return @multiply_add(rest, @broadcast(1.4426950408889634), n);)"},

    // Within pi/4 of 0: 4e-9 and 4e-18 for the sine, 7e-11 and 4e-20 for the cosine.
    {"small_sin", kSingle, kUnary, R"(static const float c[] = {-0.16666654f, 0.008332137f, -0.00019512029f};
return @multiply_add(a * a * a, @polynomial(a * a, c, 3), a);)"},
    {"small_sin", kDouble, kUnary,
     R"(static const double c[] = {
    -0.1666666666666663, 0.008333333333321518, -0.00019841269829098466, 2.7557313447087492e-06,
    -2.5050719852098572e-08, 1.5894577151394665e-10};
return @multiply_add(a * a * a, @polynomial(a * a, c, 6), a);)"},
    {"small_cos", kSingle, kUnary,
     R"(static const float c[] = {1.0f, -0.5f, 0.04166662f, -0.0013886637f, 2.4379377e-05f};
return @polynomial(a * a, c, 5);)"},
    {"small_cos", kDouble, kUnary,
     R"(static const double c[] = {
    1.0, -0.5, 0.041666666666666456, -0.0013888888888860622,
    2.4801587283381894e-05, -2.755731293183888e-07, 2.0875558490804797e-09, -1.1352107837541213e-11};
return @polynomial(a * a, c, 8);)"},
    // The parts have 10 and 32 bits, which sets how many turns can be taken off exactly.
    {"less_quarter_turns", kSingle, kBinary,
     R"(static const float half_pi[] = {
    0x1.92p0f, 0x1.fb8p-12f, -0x1.5ep-23f, 0x1.0b8p-34f, -0x1.cf72cep-45f};
return @reduced(a, b, half_pi, 5);)"},
    {"less_quarter_turns", kDouble, kBinary,
     R"(static const double half_pi[] = {
    0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104};
return @reduced(a, b, half_pi, 4);)"},
    {"has_too_many_turns", kSingle, "$M $NAME($T a)", "return @abs(a) > 25000;"},
    {"has_too_many_turns", kDouble, "$M $NAME($T a)", "return @abs(a) > 3000000;"},
    // sin(a + n * pi/2)
    {"turned_sin", kFloats, kPower, R"(const $E shifter = 0x1.8p$FRACTION;
const $T shifted = @multiply_add(a, @broadcast(0.6366197723675814), @broadcast(shifter));
const $T rest = @less_quarter_turns(a, shifted - shifter);
const $U quarters = ($U)shifted + (uint$BITS_t)n;
const $T size = @select(-($M)(quarters & 1), @small_cos(rest), @small_sin(rest));
return @signed_as(size, ($T)(quarters << ($BITS - 2)));)"},
    {"far_lanes", kFloats, "$T $NAME($T a, $T result, $E (*function)($E))",
     R"(const $M is_far = @has_too_many_turns(a);
for (int lane = 0; lane < $LANES; ++lane) {
  if (is_far[lane]) result[lane] = function(a[lane]);
}
return result;)"},
    {"sin", kFloats, kUnary, R"(const $T result = @signed_as(@turned_sin(@abs(a), 0), a);
return @any(@has_too_many_turns(a)) ? @far_lanes(a, result, sin$LIBM) : result;)"},
    {"cos", kFloats, kUnary, R"(const $T result = @turned_sin(a, 1);
return @any(@has_too_many_turns(a)) ? @far_lanes(a, result, cos$LIBM) : result;)"},
};

}  // namespace

std::span<const Helper> vector_math_helpers() {
  return kMathHelpers;
}

}  // namespace tw::codegen
