#include "codegen/c_helpers.h"

namespace tw::codegen {
namespace {

using namespace signatures;  // NOLINT(google-build-using-namespace)

// An operation with no row in any table becomes a loop over the lanes.
constexpr Helper kVectorHelpers[] = {
    {"load", kAnyType, kLoad, R"(typedef $T unaligned __attribute__((aligned(sizeof *from), may_alias));
return *(const unaligned*)from;)"},
    {"store", kAnyType, kStore, R"(typedef $T unaligned __attribute__((aligned(sizeof *to), may_alias));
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
    {"stream", kAnyType, kStore, R"(#ifdef __clang__
if ((uintptr_t)to % $BYTES == 0) {
  typedef $T aliased __attribute__((may_alias));
  __builtin_nontemporal_store(value, (aliased*)to);
  return;
}
#endif
@store(to, value);)"},
    {"stream_part", kAnyType, kStorePart, R"(if (count >= $LANES) {
  @stream(to, value);
} else {
  @store_part(to, value, count);
})"},

    {"broadcast", kAnyType, "$T $NAME($E a)", "return ($T){$COPIES};"},
    {"select", kAnyType, kSelect, "return ($T)((($M)a & mask) | (($M)b & ~mask));"},
    {"any", kFloats, kAny, R"(int$BITS_t found = 0;
for (int lane = 0; lane < $LANES; ++lane) found |= mask[lane];
return found != 0;)"},
    {"at_most", kFloats, kBinary, "return @select(a < b, a, b);"},
    {"at_least", kFloats, kBinary, "return @select(a > b, a, b);"},
    // The operands are in the order that lets a NaN through.
    {"clamp", kFloats, "$T $NAME($T a, $E low, $E high)",
     "return @at_most(@broadcast(high), @at_least(@broadcast(low), a));"},
    {"min", kFloats, kBinary, "return @select(b != b, a, @at_most(a, b));"},
    {"max", kFloats, kBinary, "return @select(b != b, a, @at_least(a, b));"},
    {"min", kIntegers, kBinary, "return @select(a < b, a, b);"},
    {"max", kIntegers, kBinary, "return @select(a > b, a, b);"},
    {"abs", kFloats, kUnary, "return ($T)(($M)a & ~($M)@broadcast(-0.0f));"},
    {"abs", kSigned, kUnary, "return @select(a < 0, ($T)-($U)a, a);"},
    {"abs", kUnsigned, kUnary, "return a;"},
    // a, negated where b has its sign bit set.
    {"signed_as", kFloats, kBinary, "return ($T)(($M)a ^ (($M)b & ($M)@broadcast(-0.0f)));"},

    // With one rounding or two, whichever is quicker.
    {"multiply_add", kFloats, kTernary, "return a * b + c;"},
    {"quick_divide", kSingle, kBinary, "return a / b;"},
    // Compilers make one instruction of this loop.
    {"sqrt", kFloats, kUnary,
     R"(for (int lane = 0; lane < $LANES; ++lane) a[lane] = __builtin_sqrt$LIBM(a[lane]);
return a;)"},

    // Floats from 2^$FRACTION on are whole numbers, so adding that much rounds a smaller one.
    {"floor", kFloats, kUnary, R"(const $E large = 0x1p$FRACTION;
const $T nearest = @signed_as((@abs(a) + large) - large, a);
return @select(@abs(a) < large, @select(nearest > a, nearest - 1, nearest), a);)"},
    {"ceil", kFloats, kUnary, "return -@floor(-a);"},
    {"small_floor", kSingle, kUnary, R"(const $T nearest = (a + 0x1.8p23f) - 0x1.8p23f;
return @select(nearest > a, nearest - 1.0f, nearest);)"},

    // Only for numbers that an i32 holds.
    {"truncated", kFloats, kToI32, "return __builtin_convertvector(a, $I);"},
    {"fits_i32", kFloats, "bool $NAME($T a)", "return !@any(~(@abs(a) < ($E)0x1p31));"},
    {"to_i32", kBytes | kShorts, kToI32, "return __builtin_convertvector(a, $I);"},
    {"to_f32", kBrain, kWiden, "return ($F)(__builtin_convertvector(a, $W) << 16);"},
    {"from_f32", kBrain, kNarrow, R"(const $W rounded = (($W)a + 0x7fff + (($W)a >> 16 & 1)) >> 16;
return __builtin_convertvector(@u32.select(a != a, @u32.broadcast(0x7fc0), rounded), $T);)"},
    {"to_f32", kHalf, kWiden, R"(const $W bits = __builtin_convertvector(a, $W);
const $I exponent = ($I)bits & 0x7c00;
const $W normal = ((bits & 0x7fff) << 13) + 0x38000000 + (($W)(exponent == 0x7c00) & 0x38000000);
const $F subnormal = ($F)(normal + 0x800000) - 0x1p-14f;
return @f32.signed_as(@f32.select(exponent == 0, subnormal, ($F)normal), ($F)(bits << 16));)"},
    {"from_f32", kHalf, kNarrow, R"(const $F size = @f32.abs(a);
const $W normal = (($W)size - 0x38000000 + 0xfff + (($W)size >> 13 & 1)) >> 13;
const $W subnormal = ($W)(size + 0.5f) & 0x7ff;  // the sum is a multiple of the smallest one
const $W beyond = 0x7c00 | (($W)(a != a) & 0x200);
const $W bits = @u32.select(size < 65520.0f, @u32.select(size < 0x1p-14f, subnormal, normal), beyond);
return __builtin_convertvector(bits | (($W)a >> 16 & 0x8000), $T);)"},
};

}  // namespace

std::span<const Helper> vector_helpers() {
  return kVectorHelpers;
}

}  // namespace tw::codegen
