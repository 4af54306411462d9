// For the files that compile only if our declarations of a library agree with its own header.
#pragma once

#include <type_traits>

namespace tw {

/// A library's type as we spell it: an enumeration is an int, and a pointer to an opaque struct is void*.
template <typename Type>
struct Plain {
  using type = std::conditional_t<std::is_enum_v<Type>, int, Type>;
};
template <typename Type>
struct Plain<const Type> {
  using type = const typename Plain<Type>::type;
};
template <typename Pointee>
struct Plain<Pointee*> {
  using type = std::conditional_t<std::is_class_v<Pointee>, void*, typename Plain<Pointee>::type*>;
};
template <typename Result, typename... Parameters>
struct Plain<Result(Parameters...)> {
  using type = typename Plain<Result>::type(typename Plain<Parameters>::type...);
};

}  // namespace tw

#define CHECK_CONSTANT(name, theirs, value) static_assert(name == theirs);
#define CHECK_TYPE(name, symbol, ...) \
  static_assert(std::is_same_v<tw::Plain<decltype(::symbol)>::type, __VA_ARGS__>, #symbol);
