// A library's constants and functions are each listed once, as X(our name, theirs, the value or type). These
// macros are what X can be.
#pragma once

#include <type_traits>

#define TW_DEFINE_CONSTANT(name, theirs, value) constexpr int name = value;

#define TW_DECLARE_FUNCTION(name, symbol, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;

/// These two are statements that fill `functions` from the DynamicLibrary `library`.
#define TW_LOAD_FUNCTION(name, symbol, ...) \
  functions.name = library.get<std::remove_pointer_t<decltype(functions.name)>>(#symbol);
#define TW_FIND_FUNCTION(name, symbol, ...) \
  functions.name = library.find<std::remove_pointer_t<decltype(functions.name)>>(#symbol);
