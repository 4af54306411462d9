// The helpers that only CUDA has. PTX ISA, "cvt", "ex2" and "div".
#include "codegen/helpers.h"

namespace tw::codegen {
namespace {

constexpr Types kSingle = types(Type::F32);

constexpr Helper kCudaScalarHelpers[] = {
    {"infinity", kFloats, "$T $NAME()", "return __int_as_float(0x7f800000);"},
    {"nan", kFloats, "$T $NAME()", "return __int_as_float(0x7fc00000);"},
    {"to_f32", kBrain, "float $NAME($T a)", "return __uint_as_float((unsigned)a << 16);"},
    {"to_f32", kHalf, "float $NAME($T a)", R"(float wide;
asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a));
return wide;)"},
    {"from_f32", kHalf, "$T $NAME(float a)", R"($T narrow;
asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(a));
return narrow;)"},
    {"exp2_flushed", kSingle, "$T $NAME($T a)", R"($T power;
asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(a));
return power;)"},
    {"quick_divide", kSingle, "$T $NAME($T a, $T b)", R"($T quotient;
asm("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b));
return quotient;)"},
};

constexpr Helper kAmpereHelpers[] = {
    {"from_f32", kBrain, "$T $NAME(float a)", R"($T narrow;
asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(a));
return narrow;)"},
};

// A `lane` is a constant once loops are unrolled.
constexpr Helper kPairHelpers[] = {
    {"pack", kHalf | kBrain, "$T $NAME($E low, $E high)", "return low | (unsigned)high << 16;"},
    {"lane", kHalf | kBrain, "$E $NAME($T pair, int lane)", "return ($E)(pair >> 16 * lane);"},
    {"set_lane", kHalf | kBrain, "void $NAME($T& pair, int lane, $E value)",
     "pair = lane == 0 ? (pair & 0xffff0000) | value : (pair & 0xffff) | (unsigned)value << 16;"},
    {"lane_to_f32", kBrain, "float $NAME($T pair, int lane)",
     "return __uint_as_float(lane == 0 ? pair << 16 : pair & 0xffff0000);"},
    {"lane_to_f32", kHalf, "float $NAME($T pair, int lane)", R"(float low, high;
asm("{.reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
    : "=f"(low), "=f"(high) : "r"(pair));
return lane == 0 ? low : high;)"},
    {"from_f32", kBrain, "$T $NAME(float low, float high)", R"($T pair;
asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
return pair;)"},
    {"from_f32", kHalf, "$T $NAME(float low, float high)", R"($T pair;
asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
return pair;)"},
};

}  // namespace

std::span<const Helper> cuda_helpers() {
  return kCudaScalarHelpers;
}

std::span<const Helper> ampere_helpers() {
  return kAmpereHelpers;
}

std::span<const Helper> pair_helpers() {
  return kPairHelpers;
}

}  // namespace tw::codegen
