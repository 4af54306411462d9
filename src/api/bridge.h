// Between the public classes of include/tilewright and the compiler's own.
#pragma once

#include <array>

#include "session/variant.h"
#include "support/error.h"
#include "tilewright/tilewright.h"

namespace tilewright {

struct Device::State {
  tw::Target target;
};

struct detail::Access {
  template <typename Public>
  static const auto& state(const Public& object) {
    return *object.state_;
  }
  /// The arguments are the members of its State.
  template <typename Public, typename... Members>
  static Public make(Members&&... members) {
    using State = typename Public::State;
    return Public(std::make_shared<const State>(State{std::forward<Members>(members)...}));
  }
  static const Device& device(const Stream& stream) { return stream.device_; }
};

namespace detail {

/// Runs `action`, and gives its errors the public type.
template <typename Action>
auto guarded(const Action& action) {
  try {
    return action();
  } catch (const tw::Error& error) {
    throw Error(error.what());
  }
}

tw::Type inner(Type type);
Type outer(tw::Type type);

inline const tw::Target& target_of(const Device& device) {
  return Access::state(device).target;
}

/// The elements of the array `name`. Throws if a length is negative, or the count overflows.
size_t count_of(const std::string& name, const Shape& shape);

/// "CUDA's memory".
std::string_view describe(Memory memory);

/// The default stream's if `stream` is null. Throws unless the stream is for the same kind of device.
tw::StreamHandle handle_for(const Device& device, const Stream* stream);

CompiledKernel compile(const tw::Variant& variant, const Device& device);

}  // namespace detail
}  // namespace tilewright
