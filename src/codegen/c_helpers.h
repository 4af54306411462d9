// The helpers that only a CPU's code calls. helpers.h explains the templates; these may also use:
//
//   $F, $W, $I    vectors of f32, u32 and i32 with as many lanes    @f32.name     a helper for another type
//   $BYTES        the size of $T, and $WIDTH in bits                @scalar.name  the helper for one lane
//   $FRACTION     the bits in a float's fraction                    $BIAS         the bias of its exponent
//   $ONES         -1 for each lane                                  $COPIES       `a` for each lane
//   $LIBM         what the C library adds to a name for the type
//   $S            the type, as intrinsics spell it: ps, f32
//   $MM, $R       on x86, the intrinsics' prefix (_mm256) and the integer register (__m256i)
//   $R            on RISC-V, the register or group of them that holds a $T
//
// The mathematics is written once, in terms of a few primitives. Each primitive has a portable form, and an
// instruction set replaces those that it has a better one for.
#pragma once

#include "codegen/helpers.h"

namespace tw::codegen {

/// They go before all of the others.
std::span<const Helper> intrinsic_helpers(InstructionSet set);
/// Loads, stores, selections, rounding and conversions.
std::span<const Helper> vector_helpers();
/// Powers, exponentials, logarithms, sines and the error function.
std::span<const Helper> vector_math_helpers();
std::span<const Helper> atomic_helpers();

/// As Helper::fewest_bytes: the size of the machine's vectors.
constexpr int kWholeRegister = 0;

constexpr Types kSingle = types(Type::F32);
constexpr Types kDouble = types(Type::F64);
constexpr Types kBytes = types(Type::I8, Type::U8);
constexpr Types kShorts = types(Type::I16, Type::U16);
constexpr Types kWords = types(Type::I32, Type::U32, Type::I64, Type::U64);

namespace signatures {

constexpr std::string_view kUnary = "$T $NAME($T a)";
constexpr std::string_view kBinary = "$T $NAME($T a, $T b)";
constexpr std::string_view kTernary = "$T $NAME($T a, $T b, $T c)";
constexpr std::string_view kScaledSum = "$T $NAME($E a, $T b, $T c)";
constexpr std::string_view kSelect = "$T $NAME($M mask, $T a, $T b)";
constexpr std::string_view kAny = "bool $NAME($M mask)";
constexpr std::string_view kLoad = "$T $NAME(const $E* from)";
constexpr std::string_view kStore = "void $NAME($E* to, $T value)";
constexpr std::string_view kLoadPart = "$T $NAME(const $E* from, int64_t count)";
constexpr std::string_view kStorePart = "void $NAME($E* to, $T value, int64_t count)";
constexpr std::string_view kWiden = "$F $NAME($T a)";
constexpr std::string_view kNarrow = "$T $NAME($F a)";
constexpr std::string_view kToI32 = "$I $NAME($T a)";

}  // namespace signatures
}  // namespace tw::codegen
