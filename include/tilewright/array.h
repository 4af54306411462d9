// Element types, and views of memory that someone else owns.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace tilewright {

enum class Type : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

/// As kernel files spell it: "f32".
std::string_view name_of(Type type);

/// The 16-bit floats are only stored here, never computed with.
struct F16 {
  uint16_t bits = 0;
};
struct BF16 {
  uint16_t bits = 0;
};

/// The Type of a C++ type. Specialise it for your own, such as CUDA's `__half`.
template <typename T>
inline constexpr std::optional<Type> kTypeOf = []() -> std::optional<Type> {
  if constexpr (std::same_as<T, bool>) return Type::Bool;
  if constexpr (std::same_as<T, F16>) return Type::F16;
  if constexpr (std::same_as<T, BF16>) return Type::BF16;
  if constexpr (std::same_as<T, float>) return Type::F32;
  if constexpr (std::same_as<T, double>) return Type::F64;
  if constexpr (std::integral<T>) {
    if (sizeof(T) == 1) return std::is_signed_v<T> ? Type::I8 : Type::U8;
    if (sizeof(T) == 2) return std::is_signed_v<T> ? Type::I16 : Type::U16;
    if (sizeof(T) == 4) return std::is_signed_v<T> ? Type::I32 : Type::U32;
    if (sizeof(T) == 8) return std::is_signed_v<T> ? Type::I64 : Type::U64;
  }
  return std::nullopt;
}();

template <typename T>
concept Element = (kTypeOf<std::remove_const_t<T>>.has_value());

using Shape = std::vector<int64_t>;

/// Where an array lies. Arrays for a CPU, the simulator and the interpreter are the host's.
enum class Memory : uint8_t { Host, Cuda, Hip, OpenCl };

/// A view, like std::span: the memory has to outlive every use.
struct Array {
  Type type = Type::F32;
  Shape shape;
  Memory memory = Memory::Host;
  const void* data = nullptr;
  bool is_writable = false;
  /// In elements; empty if it is dense and row-major. Others need a kernel that declares them.
  Shape strides;
};

/// Of a pointer, such as one from cudaMalloc. It is writable unless `T` is const.
template <Element T>
Array view(T* data, Shape shape, Memory memory) {
  return {*kTypeOf<std::remove_const_t<T>>, std::move(shape), memory, data, !std::is_const_v<T>, {}};
}

namespace detail {
void check_count(const Shape& shape, size_t elements);
struct Access;  // lets the library's own code at what the classes hide
}  // namespace detail

/// Of a std::vector, std::array or std::span in the host's memory, which has to have that many elements.
template <typename Range>
requires std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range> Array
view(Range&& elements, Shape shape) {
  detail::check_count(shape, std::ranges::size(elements));
  return view(std::ranges::data(elements), std::move(shape), Memory::Host);
}

}  // namespace tilewright
