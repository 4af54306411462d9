// Calling a compiled kernel.
#pragma once

#include <variant>

#include "tilewright/buffer.h"

namespace tilewright {

/// An array, a scalar or a size, by its name in the kernel: `{"a", buffer}`, `{"alpha", 0.5}`.
struct Argument {
  Argument(std::string parameter, Array array) : name(std::move(parameter)), value(std::move(array)) {}
  template <Element T>
  Argument(std::string parameter, Buffer<T>& buffer) : Argument(std::move(parameter), buffer.view()) {}
  template <Element T>
  Argument(std::string parameter, const Buffer<T>& buffer) : Argument(std::move(parameter), buffer.view()) {}
  template <Element T>
  Argument(std::string parameter, const Buffer<T>&& buffer) = delete;  // its memory would not last
  Argument(std::string parameter, std::signed_integral auto number)
      : name(std::move(parameter)), value(static_cast<int64_t>(number)) {}
  Argument(std::string parameter, std::unsigned_integral auto number)
      : name(std::move(parameter)), value(static_cast<uint64_t>(number)) {}
  Argument(std::string parameter, std::floating_point auto number)
      : name(std::move(parameter)), value(static_cast<double>(number)) {}

  std::string name;
  std::variant<Array, int64_t, uint64_t, double> value;
};

using Arguments = std::vector<Argument>;

/// A call whose arguments have been checked, to be repeated cheaply. Its arrays have to outlive its runs.
class Launch {
 public:
  void operator()() const;
  void operator()(const Stream& stream) const;

 private:
  friend detail::Access;
  struct State;
  explicit Launch(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

class CompiledKernel {
 public:
  /// Takes every array and scalar, and the sizes that the shapes do not settle. Checks names, types, shapes,
  /// memories and assumptions, and that what is written is writable and overlaps nothing else.
  [[nodiscard]] Launch bind(const Arguments& arguments) const;

  void operator()(const Arguments& arguments) const { bind(arguments)(); }
  void operator()(const Arguments& arguments, const Stream& stream) const { bind(arguments)(stream); }

 private:
  friend detail::Access;
  struct State;
  explicit CompiledKernel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace tilewright
