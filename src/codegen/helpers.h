// The small functions that generated code calls, as tables of templates.
//
// A helper is made for one type and lane count, and is named after both: `tw_i64_min`, `tw_f32x8_fma`. The
// first row that fits is used, and it is printed only if the code calls it. In a template:
//
//   $NAME   the helper's own name                  $T      its type
//   $E      an element, as it lies in memory       $U      the unsigned type in which $T wraps
//   $M      a mask for $T                          $BITS   the width of an element
//   $LANES  the lane count                         @name   another helper, for the same type
//   $LONG, $ULONG   the integers of 64 bits
#pragma once

#include <span>
#include <string_view>

#include "ir/type.h"
#include "targets/target.h"

namespace tw::codegen {

/// A set of types, one bit each.
using Types = uint32_t;

template <typename... Each>
constexpr Types types(Each... each) {
  return ((Types{1} << static_cast<int>(each)) | ...);
}

constexpr Types kSigned = types(Type::I8, Type::I16, Type::I32, Type::I64);
constexpr Types kUnsigned = types(Type::U8, Type::U16, Type::U32, Type::U64);
constexpr Types kIntegers = kSigned | kUnsigned;
constexpr Types kHalf = types(Type::F16);
constexpr Types kBrain = types(Type::BF16);
constexpr Types kFloats = types(Type::F32, Type::F64);
constexpr Types kAnyType = ~Types{0};

struct Helper {
  std::string_view name;
  Types types;
  std::string_view signature;
  std::string_view body;
  /// Of an intrinsic: the CpuMachine feature that it needs, and the sizes of vector that it comes in.
  std::string_view feature;
  int fewest_bytes = 0;
  int most_bytes = 0;
};

/// For both dialects.
std::span<const Helper> scalar_helpers();
std::span<const Helper> cuda_helpers();
/// Better forms, for sm_80 and later.
std::span<const Helper> ampere_helpers();
/// For two f16 or bf16 in one register of a GPU. `from_f32` needs sm_80.
std::span<const Helper> pair_helpers();

/// That declares what the rows with a `feature` call.
std::string intrinsics_header(InstructionSet set);

}  // namespace tw::codegen
