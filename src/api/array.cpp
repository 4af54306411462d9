#include "api/bridge.h"
#include "session/host_array.h"

#include <algorithm>

namespace tilewright {

std::string_view name_of(Type type) {
  return tw::name_of(detail::inner(type));
}

namespace detail {

tw::Type inner(Type type) {
  static_assert(static_cast<int>(Type::F64) == static_cast<int>(tw::Type::F64), "the two lists are alike");
  return static_cast<tw::Type>(type);
}

Type outer(tw::Type type) {
  return static_cast<Type>(type);
}

std::string_view describe(Memory memory) {
  constexpr std::array kNames{"the host's memory", "CUDA's memory", "HIP's memory", "OpenCL's memory"};
  return kNames.at(static_cast<size_t>(memory));
}

size_t count_of(const std::string& name, const Shape& shape) {
  if (std::ranges::any_of(shape, [](int64_t length) { return length < 0; }))
    tw::fail("`{}` has shape {}, with a negative length", name, tw::describe_shape(shape));
  return tw::bytes_of(name, tw::Type::U8, shape);
}

void check_count(const Shape& shape, size_t elements) {
  guarded([&] {
    if (const size_t count = count_of("array", shape); count != elements) {
      tw::fail("an array of shape {} has {} elements, but {} are given", tw::describe_shape(shape), count,
               elements);
    }
  });
}

}  // namespace detail
}  // namespace tilewright
