#include "codegen/helpers.h"

namespace tw::codegen {
namespace {

constexpr std::string_view kUnary = "$T $NAME($T a)";
constexpr std::string_view kBinary = "$T $NAME($T a, $T b)";
constexpr std::string_view kTernary = "$T $NAME($T a, $T b, $T c)";
constexpr std::string_view kSelect = "$T $NAME($M mask, $T a, $T b)";
constexpr std::string_view kLoadPart = "$T $NAME(const $E* from, int64_t count)";
constexpr std::string_view kStorePart = "void $NAME($E* to, $T value, int64_t count)";
constexpr Types kWords = types(Type::I32, Type::U32, Type::I64, Type::U64);

// Intel Intrinsics Guide. An operation with no row here becomes a loop over the lanes.
constexpr Helper kVectorHelpers[] = {
    {"fma", kFloats, kTernary, "return $MM_fmadd_$S(a, b, c);", "fma", 16, 32},
    {"fma", kFloats, kTernary, "return $MM_fmadd_$S(a, b, c);", "avx512f", 64, 64},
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
};

}  // namespace

std::span<const Helper> vector_helpers() {
  return kVectorHelpers;
}

}  // namespace tw::codegen
