#include "codegen/helpers.h"

namespace tw::codegen {
namespace {

constexpr std::string_view kUnary = "$T $NAME($T a)";
constexpr std::string_view kBinary = "$T $NAME($T a, $T b)";
constexpr std::string_view kTernary = "$T $NAME($T a, $T b, $T c)";
constexpr std::string_view kSelect = "$T $NAME($M mask, $T a, $T b)";
constexpr std::string_view kLoadPart = "$T $NAME(const $E* from, int64_t count)";
constexpr std::string_view kStorePart = "void $NAME($E* to, $T value, int64_t count)";
constexpr Types kSingle = types(Type::F32);
constexpr Types kWords = types(Type::I32, Type::U32, Type::I64, Type::U64);

// Intel Intrinsics Guide. An operation with no row here becomes a loop over the lanes.
constexpr Helper kVectorHelpers[] = {
    {"fma", kFloats, kTernary, "return $MM_fmadd_$S(a, b, c);", "fma", 16, 32},
    {"fma", kFloats, kTernary, "return $MM_fmadd_$S(a, b, c);", "avx512f", 64, 64},
    {"multiply_add", kSingle, kTernary, "return @fma(a, b, c);", "fma", 16, 32},
    {"multiply_add", kSingle, kTernary, "return @fma(a, b, c);", "avx512f", 64, 64},
    {"small_floor", kSingle, kUnary, "return @floor(a);", "avx2", 16, 32},
    {"small_floor", kSingle, kUnary, "return @floor(a);", "avx512f", 64, 64},
    {"sqrt", kFloats, kUnary, "return $MM_sqrt_$S(a);", "avx2", 16, 32},
    {"sqrt", kFloats, kUnary, "return $MM_sqrt_$S(a);", "avx512f", 64, 64},
    {"floor", kFloats, kUnary, "return $MM_floor_$S(a);", "avx2", 16, 32},
    {"floor", kFloats, kUnary, "return $MM_floor_$S(a);", "avx512f", 64, 64},
    {"ceil", kFloats, kUnary, "return $MM_ceil_$S(a);", "avx2", 16, 32},
    {"ceil", kFloats, kUnary, "return $MM_ceil_$S(a);", "avx512f", 64, 64},
    // These instructions give their second operand if either is NaN.
    {"at_most", kFloats, kBinary, "return $MM_min_$S(a, b);", "avx2", 16, 32},
    {"at_most", kFloats, kBinary, "return $MM_min_$S(a, b);", "avx512f", 64, 64},
    {"at_least", kFloats, kBinary, "return $MM_max_$S(a, b);", "avx2", 16, 32},
    {"at_least", kFloats, kBinary, "return $MM_max_$S(a, b);", "avx512f", 64, 64},
    {"min", kWords, kBinary, "return ($T)$MM_min_$S(($R)a, ($R)b);", "avx512vl", 16, 64},
    {"max", kWords, kBinary, "return ($T)$MM_max_$S(($R)a, ($R)b);", "avx512vl", 16, 64},
    {"min", types(Type::I32, Type::U32), kBinary, "return ($T)$MM_min_$S(($R)a, ($R)b);", "avx2", 16, 32},
    {"max", types(Type::I32, Type::U32), kBinary, "return ($T)$MM_max_$S(($R)a, ($R)b);", "avx2", 16, 32},
    {"select", kFloats, kSelect, "return $MM_blendv_$S(b, a, ($T)mask);", "avx2", 16, 32},
    {"select", kFloats, kSelect, "return $MM_mask_blend_$S($MM_movepi$BITS_mask(($R)mask), b, a);",
     "avx512dq", 64, 64},

    {"first_lanes", kAnyType, "unsigned $NAME(int64_t count)",
     "return (1u << (count < 0 ? 0 : count < $LANES ? count : $LANES)) - 1;", "avx512vl", 16, 64},
    {"load_part", kFloats, kLoadPart, "return $MM_maskz_loadu_$S(@first_lanes(count), from);", "avx512vl", 16,
     64},
    {"store_part", kFloats, kStorePart, "$MM_mask_storeu_$S(to, @first_lanes(count), value);", "avx512vl", 16,
     64},
    {"load_part", kWords, kLoadPart, "return ($T)$MM_maskz_loadu_epi$BITS(@first_lanes(count), from);",
     "avx512vl", 16, 64},
    {"store_part", kWords, kStorePart, "$MM_mask_storeu_epi$BITS(to, @first_lanes(count), ($R)value);",
     "avx512vl", 16, 64},

    {"first_lanes", kAnyType, "$R $NAME(int64_t count)",
     R"(static const int$BITS_t window[2 * $LANES] = {$ONES};
return *(const $R_u*)(window + $LANES - (count < 0 ? 0 : count < $LANES ? count : $LANES));)",
     "avx2", 16, 32},
    {"load_part", kFloats, kLoadPart, "return $MM_maskload_$S(from, @first_lanes(count));", "avx2", 16, 32},
    {"load_part", kWords, kLoadPart,
     "return ($T)$MM_maskload_epi$BITS((const void*)from, @first_lanes(count));", "avx2", 16, 32},
    // A masked store takes many times as long as a plain one on AMD's processors.
    {"store_part", kFloats, kStorePart, R"(if (count >= $LANES) {
  @store(to, value);
} else if (count > 0) {
  $MM_maskstore_$S(to, @first_lanes(count), value);
})",
     "avx2", 16, 32},
    {"store_part", kWords, kStorePart, R"(if (count >= $LANES) {
  @store(to, value);
} else if (count > 0) {
  $MM_maskstore_epi$BITS((void*)to, @first_lanes(count), ($R)value);
})",
     "avx2", 16, 32},

    {"load", kAnyType, "$T $NAME(const $E* from)",
     R"(typedef $T unaligned __attribute__((aligned(1), may_alias));
return *(const unaligned*)from;)"},
    {"store", kAnyType, "void $NAME($E* to, $T value)",
     R"(typedef $T unaligned __attribute__((aligned(1), may_alias));
*(unaligned*)to = value;)"},
    {"load_part", kAnyType, kLoadPart, R"(if (count >= $LANES) return @load(from);
$T value = {0};
for (int lane = 0; lane < count; ++lane) value[lane] = from[lane];
return value;)"},
    {"store_part", kAnyType, kStorePart, R"(if (count >= $LANES) {
  @store(to, value);
} else {
  for (int lane = 0; lane < count; ++lane) to[lane] = value[lane];
})"},
    {"broadcast", kAnyType, "$T $NAME($E a)", "return ($T){$COPIES};"},
    {"select", kAnyType, kSelect, "return ($T)((($M)a & mask) | (($M)b & ~mask));"},
    {"at_most", kFloats, kBinary, "return @select(a < b, a, b);"},
    {"at_least", kFloats, kBinary, "return @select(a > b, a, b);"},
    {"min", kFloats, kBinary, "return @select(b != b, a, @at_most(a, b));"},
    {"max", kFloats, kBinary, "return @select(b != b, a, @at_least(a, b));"},
    {"min", kIntegers, kBinary, "return @select(a < b, a, b);"},
    {"max", kIntegers, kBinary, "return @select(a > b, a, b);"},
    {"abs", kFloats, kUnary, "return ($T)(($M)a & ~($M)@broadcast(-0.0f));"},
    {"abs", kSigned, kUnary, "return @select(a < 0, ($T)-($U)a, a);"},
    {"multiply_add", kSingle, kTernary, "return a * b + c;"},
    {"quick_divide", kSingle, kBinary, "return a / b;"},

    // Adding 1.5 * 2^23 to a small number rounds it to a whole one, which the lowest bits then hold.
    {"nearest", kSingle, kUnary, "return (a + 0x1.8p23f) - 0x1.8p23f;"},
    {"small_floor", kSingle, kUnary, R"(const $T whole = @nearest(a);
return @select(whole > a, whole - 1.0f, whole);)"},
    // Of a whole number from -127, which gives 0, to 128, which gives infinity.
    {"power_of_two", kSingle, kUnary, R"(typedef uint32_t bits __attribute__((vector_size(sizeof a)));
return ($T)((bits)(a + (0x1.8p23f + 127.0f)) << 23);)"},
    // The operands are in the order that lets a NaN through.
    {"clamp", kSingle, "$T $NAME($T a, $E low, $E high)",
     "return @at_most(@broadcast(high), @at_least(@broadcast(low), a));"},
    {"quartic", kSingle, "$T $NAME($T a, $E c0, $E c1, $E c2, $E c3, $E c4)",
     R"($T sum = @multiply_add(a, @broadcast(c4), @broadcast(c3));
sum = @multiply_add(a, sum, @broadcast(c2));
sum = @multiply_add(a, sum, @broadcast(c1));
return @multiply_add(a, sum, @broadcast(c0));)"},
    // The polynomials have the least relative error on their ranges: 8e-8, 3e-9 and 4e-9.
    {"exp2_fraction", kSingle, kUnary,
     R"(const $T slope = @quartic(a, 0.6931513f, 0.24016444f, 0.055799913f, 0.009017033f, 0.001867129f);
return @multiply_add(a, slope, @broadcast(1.0f));)"},
    {"exp2_flushed", kSingle, kUnary, R"(const $T x = @clamp(a, -127.0f, 128.0f);
const $T whole = @small_floor(x);
return @exp2_fraction(x - whole) * @power_of_two(whole);)"},
    // a * 2^b in two steps, so that results near overflow and subnormal ones come out right.
    {"scaled", kSingle, kBinary, R"(const $T half = @nearest(b * 0.5f);
return a * @power_of_two(half) * @power_of_two(b - half);)"},
    {"exp2", kSingle, kUnary, R"(const $T x = @clamp(a, -152.0f, 129.0f);
const $T whole = @small_floor(x);
return @scaled(@exp2_fraction(x - whole), whole);)"},
    // log(2) comes in two parts, of which the first times `whole` is exact.
    {"exp", kSingle, kUnary, R"(const $T x = @clamp(a, -105.0f, 89.0f);
const $T whole = @nearest(x * 1.442695f);
$T rest = @multiply_add(whole, @broadcast(-0.693359375f), x);
rest = @multiply_add(whole, @broadcast(2.1219444e-4f), rest);
const $T curve = @quartic(rest, 0.49999994f, 0.16666521f, 0.04166839f, 0.008368735f, 0.0013814559f);
return @scaled(@multiply_add(rest * rest, curve, rest) + 1.0f, whole);)"},
    {"tanh", kSingle, kUnary, R"(const $T size = @abs(a);
const $T square = a * a;
const $T curve = @quartic(square, -0.3333328f, 0.13331442f, -0.053739715f, 0.02063909f, -0.0057049906f);
const $T small = @multiply_add(size * square, curve, size);
const $T large = 1.0f - 2.0f / (@exp2_flushed(size * 2.88539f) + 1.0f);
return ($T)(($M)@select(size < 0.625f, small, large) | (($M)a ^ ($M)size));)"},
};

}  // namespace

std::span<const Helper> vector_helpers() {
  return kVectorHelpers;
}

}  // namespace tw::codegen
