#include "ir/type.h"

#include <array>

namespace tw {
namespace {

struct TypeInfo {
  std::string_view name;
  int bytes;
};

// In the order of the enumeration.
constexpr std::array<TypeInfo, 14> kTypes{{{"bool", 1},
                                           {"i8", 1},
                                           {"i16", 2},
                                           {"i32", 4},
                                           {"i64", 8},
                                           {"u8", 1},
                                           {"u16", 2},
                                           {"u32", 4},
                                           {"u64", 8},
                                           {"f16", 2},
                                           {"bf16", 2},
                                           {"f32", 4},
                                           {"f64", 8},
                                           {"index", 8}}};

}  // namespace

std::string_view name_of(Type type) {
  return kTypes.at(static_cast<size_t>(type)).name;
}

std::optional<Type> type_named(std::string_view name) {
  for (size_t i = 0; i < static_cast<size_t>(Type::Index); ++i) {
    if (kTypes.at(i).name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

int bytes_of(Type type) {
  return kTypes.at(static_cast<size_t>(type)).bytes;
}

}  // namespace tw
