#include "codegen/helpers.h"

namespace tw::codegen {
namespace {

constexpr std::string_view kUnary = "$T $NAME($T a)";
constexpr std::string_view kBinary = "$T $NAME($T a, $T b)";

// ir/value.h says what these give where C's own operators are undefined.
constexpr Helper kScalarHelpers[] = {
    {"min", kIntegers, kBinary, "return a < b ? a : b;"},
    {"max", kIntegers, kBinary, "return a > b ? a : b;"},
    // Not fmin and fmax, which C compilers leave as calls. The second pair is for a `b` that cannot be NaN.
    {"min", kFloats, kBinary, "return a < b || b != b ? a : b;"},
    {"max", kFloats, kBinary, "return a > b || b != b ? a : b;"},
    {"at_most", kFloats, kBinary, "return a < b ? a : b;"},
    {"at_least", kFloats, kBinary, "return a > b ? a : b;"},
    {"abs", kSigned, kUnary, "return a < 0 ? ($T)(0 - ($U)a) : a;"},
    {"floor_div", kUnsigned, kBinary, "return b == 0 ? 0 : a / b;"},
    {"floor_div", kSigned, kBinary, R"(if (b == 0) return 0;
if (b == -1) return ($T)(0 - ($U)a);
return a / b - (a % b != 0 && (a < 0) != (b < 0));)"},
    {"mod", kUnsigned, kBinary, "return b == 0 ? 0 : a % b;"},
    {"mod", kSigned, kBinary, R"(if (b == 0 || b == -1) return 0;
const $T rest = a % b;
return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;)"},
    {"shift_left", kIntegers, kBinary, "return ($U)b < $BITS ? ($T)(($U)a << b) : 0;"},
    {"shift_right", kUnsigned, kBinary, "return b < $BITS ? a >> b : 0;"},
    {"shift_right", kSigned, kBinary, "return a >> (($U)b < $BITS ? b : $BITS - 1);"},
    {"pow", kSigned, kBinary, "return b < 0 && a != 1 && a != -1 ? 0 : @wrapping_pow(a, b);"},
    {"pow", kUnsigned, kBinary, "return @wrapping_pow(a, b);"},
    {"wrapping_pow", kIntegers, kBinary, R"($U power = 1;
for ($U square = ($U)a, rest = ($U)b; rest != 0; square *= square, rest /= 2) {
  if (rest % 2 != 0) power *= square;
}
return ($T)power;)"},
    {"to_i64", kFloats, "$LONG $NAME($T a)", R"(if (a != a) return 0;
return a >= 0x1p63f ? 0x7fffffffffffffff : ($LONG)(a > -0x1p63f ? a : -0x1p63f);)"},
    {"to_u64", kFloats, "$ULONG $NAME($T a)", R"(if (a >= 0x1p64f) return ~($ULONG)0;
return a >= 0 ? ($ULONG)a : ($ULONG)@to_i64(a);)"},

    {"to_odd_f64", types(Type::I64, Type::U64), "double $NAME($T a)",
     R"(// One sticky bit stands for those that a double would lose, so a second rounding does no harm.
const int is_large = (double)a >= 0x1p53 || (double)a <= -0x1p53;
return (double)(is_large && (a & 0x7ff) != 0 ? (a & ~($T)0x7ff) | 0x800 : a);)"},
    {"from_f64", kHalf | kBrain, "$T $NAME(double a)",
     R"(// Rounds to an odd float first, so that the second rounding does no harm.
union { float real; unsigned bits; } nearest = {(float)a};
if (a > 0 ? nearest.real > a : nearest.real < a) --nearest.bits;
if (nearest.real != a) nearest.bits |= 1;
return @from_f32(nearest.real);)"},
    {"to_f32", kBrain, "float $NAME($T a)",
     R"(union { unsigned bits; float real; } wide = {(unsigned)a << 16};
return wide.real;)"},
    {"from_f32", kBrain, "$T $NAME(float a)", R"(union { float real; unsigned bits; } wide = {a};
return a != a ? 0x7fc0 : ($T)((wide.bits + 0x7fff + (wide.bits >> 16 & 1)) >> 16);)"},
    {"to_f32", kHalf, "float $NAME($T a)",
     R"(union { unsigned bits; float real; } wide = {(a & 0x7fffu) << 13};
if ((a & 0x7c00) == 0) {
  wide.real = (float)(a & 0x3ff) * 0x1p-24f;
} else {
  wide.bits += (a & 0x7c00) == 0x7c00 ? 0x70000000 : 0x38000000;
}
wide.bits |= (a & 0x8000u) << 16;
return wide.real;)"},
    {"from_f32", kHalf, "$T $NAME(float a)", R"(union { float real; unsigned bits; } wide = {a};
const unsigned sign = wide.bits >> 16 & 0x8000;
wide.bits &= 0x7fffffff;
if (a != a) return 0x7e00;
if (wide.real >= 65520.0f) return ($T)(sign | 0x7c00);
if (wide.real < 0x1p-14f) {
  wide.real += 0.5f;  // rounds to a multiple of the smallest subnormal
  return ($T)(sign | (wide.bits & 0x7ff));
}
return ($T)(sign | (wide.bits - 0x38000000 + 0xfff + (wide.bits >> 13 & 1)) >> 13);)"},
};

}  // namespace

std::span<const Helper> scalar_helpers() {
  return kScalarHelpers;
}

}  // namespace tw::codegen
