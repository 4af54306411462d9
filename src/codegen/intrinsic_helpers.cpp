#include "codegen/c_helpers.h"

namespace tw::codegen {
namespace {

using namespace signatures;  // NOLINT(google-build-using-namespace)

// NumPy aligns its arrays to 16 bytes only.
constexpr std::string_view kStreamOnX86 =
    R"(const union { $T whole; __m128i parts[$BYTES / 16]; } split = {value};
if ((uintptr_t)to % $BYTES == 0) {
  $MM_stream_si$WIDTH(($R*)to, ($R)value);
} else if ((uintptr_t)to % 16 == 0) {
  #pragma GCC unroll 4
  for (int part = 0; part < $BYTES / 16; ++part) _mm_stream_si128((__m128i*)to + part, split.parts[part]);
} else {
  @store(to, value);
})";

// Intel Intrinsics Guide.
constexpr Helper kX86Helpers[] = {
    {"fma", kFloats, kTernary, "return $MM_fmadd_$S(a, b, c);", "fma", 16, 32},
    {"fma", kFloats, kTernary, "return $MM_fmadd_$S(a, b, c);", "avx512f", 64, 64},
    {"multiply_add", kFloats, kTernary, "return @fma(a, b, c);", "fma", 16, 32},
    {"multiply_add", kFloats, kTernary, "return @fma(a, b, c);", "avx512f", 64, 64},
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

    // The elements at the ends of rows, which would otherwise fetch the lines that the vectors have begun.
    {"stream", kAnyType, kStore,
     "const union { $T value; int bits; } word = {value};\n_mm_stream_si32((int*)to, word.bits);", "avx2", 4,
     4},
    {"stream", kAnyType, kStore,
     "const union { $T value; long long bits; } word = {value};\n_mm_stream_si64((long long*)to, word.bits);",
     "avx2", 8, 8},
    {"stream", kAnyType, kStore, kStreamOnX86, "avx2", 16, 32},
    {"stream", kAnyType, kStore, kStreamOnX86, "avx512f", 64, 64},
    {"any", kFloats, kAny, "return $MM_movemask_$S(($T)mask) != 0;", "avx2", 16, 32},
    {"any", kFloats, kAny, "return $MM_movepi$BITS_mask(($R)mask) != 0;", "avx512dq", 64, 64},
    {"to_i32", kBytes, kToI32, "return ($I)_mm256_cvt$S_epi32(_mm_cvtsi64_si128((long long)a));", "avx2", 8,
     8},
    {"to_i32", kBytes, kToI32, "return ($I)_mm512_cvt$S_epi32((__m128i)a);", "avx512f", 16, 16},
    {"to_i32", kShorts, kToI32, "return ($I)_mm256_cvt$S_epi32((__m128i)a);", "avx2", 16, 16},
    {"to_i32", kShorts, kToI32, "return ($I)_mm512_cvt$S_epi32((__m256i)a);", "avx512f", 32, 32},
    {"to_f32", kHalf, kWiden, "return _mm256_cvtph_ps((__m128i)a);", "f16c", 16, 16},
    {"to_f32", kHalf, kWiden, "return _mm512_cvtph_ps((__m256i)a);", "avx512f", 32, 32},
    {"from_f32", kHalf, kNarrow, "return ($T)_mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);", "f16c", 16, 16},
    {"from_f32", kHalf, kNarrow, "return ($T)_mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);", "avx512f", 32,
     32},
    {"to_f32", kBrain, kWiden, "return ($F)_mm256_slli_epi32(_mm256_cvtepu16_epi32((__m128i)a), 16);", "avx2",
     16, 16},
    {"to_f32", kBrain, kWiden, "return ($F)_mm512_slli_epi32(_mm512_cvtepu16_epi32((__m256i)a), 16);",
     "avx512f", 32, 32},
};

// Arm Neon Intrinsics Reference, for AArch64.
constexpr Helper kNeonHelpers[] = {
    {"load", kFloats, kLoad, "return vld1q_$S(from);", "neon", 16, 16},
    {"store", kFloats, kStore, "vst1q_$S(to, value);", "neon", 16, 16},
    {"fma", kFloats, kTernary, "return vfmaq_$S(c, a, b);", "neon", 16, 16},
    // It becomes the FMLA that takes one factor from a lane, so the scalar is never broadcast.
    {"fma_by_scalar", kFloats, kScaledSum, "return vfmaq_n_$S(c, b, a);", "neon", 16, 16},
    {"multiply_add", kFloats, kTernary, "return @fma(a, b, c);", "neon", 16, 16},
    {"sqrt", kFloats, kUnary, "return vsqrtq_$S(a);", "neon", 16, 16},
    {"abs", kFloats, kUnary, "return vabsq_$S(a);", "neon", 16, 16},
    {"floor", kFloats, kUnary, "return vrndmq_$S(a);", "neon", 16, 16},
    {"ceil", kFloats, kUnary, "return vrndpq_$S(a);", "neon", 16, 16},
    {"small_floor", kSingle, kUnary, "return @floor(a);", "neon", 16, 16},
    {"clamp", kFloats, "$T $NAME($T a, $E low, $E high)",
     "return vminq_$S(vmaxq_$S(a, @broadcast(low)), @broadcast(high));", "neon", 16, 16},
    {"any", kFloats, kAny, "return vmaxvq_u32((uint32x4_t)mask) != 0;", "neon", 16, 16},
    {"to_f32", kHalf, kWiden, "return vcvt_f32_f16((float16x4_t)a);", "neon", 8, 8},
    {"from_f32", kHalf, kNarrow, "return ($T)vcvt_f16_f32(a);", "neon", 8, 8},
};

// RISC-V Vector C Intrinsic Specification 1.0. Each call gives its vector length, so the code is also right
// on hardware with longer registers. Eight registers of the shortest kind hold 128 bytes.
constexpr Helper kRvvHelpers[] = {
    {"in", kAnyType, "$R $NAME($T a)", "return a;", "rv64gcv", kWholeRegister, 128},
    {"vl", kAnyType, "size_t $NAME(int64_t count)", "return count < 0 ? 0 : count < $LANES ? count : $LANES;",
     "rv64gcv", kWholeRegister, 128},
    {"load_part", kFloats | kIntegers | kHalf | kBrain, kLoadPart,
     "return __riscv_vle$BITS_tu(@in(@broadcast(0)), from, @vl(count));", "rv64gcv", kWholeRegister, 128},
    {"store_part", kFloats | kIntegers | kHalf | kBrain, kStorePart,
     "__riscv_vse$BITS(to, @in(value), @vl(count));", "rv64gcv", kWholeRegister, 128},
    {"fma", kFloats, kTernary, "return __riscv_vfmacc(@in(c), @in(a), @in(b), $LANES);", "rv64gcv",
     kWholeRegister, 128},
    {"fma_by_scalar", kFloats, kScaledSum, "return __riscv_vfmacc(@in(c), a, @in(b), $LANES);", "rv64gcv",
     kWholeRegister, 128},
    {"multiply_add", kFloats, kTernary, "return @fma(a, b, c);", "rv64gcv", kWholeRegister, 128},
    {"sqrt", kFloats, kUnary, "return __riscv_vfsqrt(@in(a), $LANES);", "rv64gcv", kWholeRegister, 128},
    {"abs", kFloats, kUnary, "return __riscv_vfabs(@in(a), $LANES);", "rv64gcv", kWholeRegister, 128},
    {"any", kFloats, kAny, "return __builtin_reduce_or(mask) != 0;", "rv64gcv", 1, 1 << 16},

    // qemu 7.2 crashes on vfcvt.rtz, which a cast becomes in a vector, and in any loop that clang vectorises.
    {"truncated", kFloats, kToI32,
     R"(const $M whole = __riscv_vfcvt_x(@in(@signed_as(@floor(@abs(a)), a)), $LANES);
return __builtin_convertvector(whole, $I);)",
     "rv64gcv", kWholeRegister, 128},
    {"truncated", kFloats, kToI32, R"($I whole = {0};
for (int lane = 0; lane < $LANES; ++lane) whole[lane] = (int32_t)@scalar.to_i64(a[lane]);
return whole;)",
     "rv64gcv", 1, 1 << 16},
    {"to_i64", kFloats, "long long $NAME($T a)", R"(long long whole;
__asm__("fcvt.l.d %0, %1, rtz" : "=r"(whole) : "f"((double)a));
return a == a ? whole : 0;)",
     "rv64gcv", 4, 8},
};

}  // namespace

std::span<const Helper> intrinsic_helpers(InstructionSet set) {
  switch (set) {
    case InstructionSet::X86: return kX86Helpers;
    case InstructionSet::Neon: return kNeonHelpers;
    case InstructionSet::Rvv: return kRvvHelpers;
    case InstructionSet::Portable: break;
  }
  return {};
}

std::string intrinsics_header(InstructionSet set) {
  return set == InstructionSet::Neon  ? "arm_neon.h"
         : set == InstructionSet::Rvv ? "riscv_vector.h"
                                      : "immintrin.h";
}

}  // namespace tw::codegen
