// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tw {

/// Index is the type of loop variables, sizes and subscripts. Its arithmetic is that of mathematical
/// integers, so it may be rearranged freely. The other integer types wrap. No array holds Index.
enum class Type : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Index };

/// The name in kernel files: "f32", "u8", "bool".
std::string_view name_of(Type type);
std::optional<Type> type_named(std::string_view name);
int bytes_of(Type type);

constexpr bool is_float(Type type) {
  return type >= Type::F16 && type <= Type::F64;
}
/// f16 and bf16.
constexpr bool is_half(Type type) {
  return type == Type::F16 || type == Type::BF16;
}
constexpr bool is_unsigned(Type type) {
  return type >= Type::U8 && type <= Type::U64;
}
constexpr bool is_integer(Type type) {
  return type != Type::Bool && !is_float(type);
}

}  // namespace tw
