#include <utility>

#include "api/bridge.h"
#include "ir/layout.h"
#include "session/call.h"
#include "session/layouts.h"
#include "session/sizes.h"
#include "support/algorithm.h"

namespace tilewright {

struct CompiledKernel::State {
  tw::Signature signature;
  Device device;
  std::shared_ptr<tw::Executable> executable;
};

struct Launch::State {
  Device device;
  std::shared_ptr<tw::Executable> executable;
  tw::Arguments arguments;

  void run(const Stream* stream) const {
    detail::guarded([&] { executable->run(arguments, detail::handle_for(device, stream)); });
  }
};

namespace {

using Arrays = std::map<std::string, const Array*>;

tw::ArrayView checked_view(const std::string& name, const Array& array, const Device& device) {
  const tw::Type type = detail::inner(array.type);
  if (array.memory != device.memory()) {
    tw::fail("`{}` is in {}, but the kernel was compiled for {}", name, detail::describe(array.memory),
             device.target());
  }
  if (detail::count_of(name, array.shape) > 0 && array.data == nullptr)
    tw::fail("`{}` is a null pointer", name);
  if (reinterpret_cast<uintptr_t>(array.data) % bytes_of(type) != 0)
    tw::fail("`{}` is not aligned to the {} bytes of an {}", name, bytes_of(type), name_of(type));
  if (!array.strides.empty() && array.strides.size() != array.shape.size())
    tw::fail("`{}` has {} lengths, but {} strides", name, array.shape.size(), array.strides.size());
  return {type, array.shape, const_cast<void*>(array.data), array.strides};
}

bool is_dense(const Array& array) {
  if (array.strides.empty() || tw::contains(array.shape, 0)) return true;
  int64_t stride = 1;
  for (size_t axis = array.shape.size(); axis-- > 0; stride *= array.shape[axis]) {
    if (array.shape[axis] > 1 && array.strides[axis] != stride) return false;
  }
  return true;
}

void check_strides(const tw::ArrayArgument& parameter, const Array& array, const tw::Call& call,
                   const tw::SizeValues& sizes) {
  if (parameter.view ? lies_as_declared(parameter, call.arrays.at(parameter.name), sizes) : is_dense(array))
    return;
  tw::fail(
      "`{}` {}, but the kernel needs {}", parameter.name,
      array.strides.empty() ? "is dense and row-major" : "has strides " + tw::describe_shape(array.strides),
      parameter.view ? "strides " + tw::describe_shape(parameter.view->strides) : "it dense and row-major");
}

/// From its first byte to the one after its last. Strides that passed `check_strides` are not negative.
std::pair<uintptr_t, uintptr_t> extent_of(const Array& array) {
  auto elements = static_cast<int64_t>(detail::count_of("array", array.shape));
  if (elements > 0 && !array.strides.empty()) {
    elements = 1;
    for (size_t axis = 0; axis < array.shape.size(); ++axis)
      elements += (array.shape[axis] - 1) * array.strides[axis];
  }
  const auto start = reinterpret_cast<uintptr_t>(array.data);
  return {start, start + elements * bytes_of(detail::inner(array.type))};
}

/// `bind_call` leaves the overlaps of arguments with layouts to its caller.
void check_written(const std::string& name, const Arrays& arrays) {
  if (!arrays.at(name)->is_writable) tw::fail("`{}` is written, so it may not be const", name);
  const auto [start, end] = extent_of(*arrays.at(name));
  for (const auto& [other, array] : arrays) {
    const auto [other_start, other_end] = extent_of(*array);
    if (other != name && std::max(start, other_start) < std::min(end, other_end))
      tw::fail("`{}` is written, so it may not share memory with `{}`", name, other);
  }
}

tw::Arguments bound(const tw::Signature& signature, const Device& device, const Arguments& arguments) {
  tw::Call call;
  Arrays arrays;
  for (const Argument& argument : arguments) {
    const std::string& name = argument.name;
    if (arrays.contains(name) || call.numbers.contains(name)) tw::fail("`{}` is given twice", name);
    std::visit(tw::Overloaded{[&](const Array& array) {
                                arrays[name] = &array;
                                call.arrays[name] = checked_view(name, array, device);
                              },
                              [&](uint64_t number) {
                                call.numbers[name] = std::in_range<int64_t>(number)
                                                         ? tw::Number(static_cast<int64_t>(number))
                                                         : number;
                              },
                              [&](auto number) { call.numbers[name] = number; }},
               argument.value);
  }
  tw::Binding binding = bind_call(signature, call);
  for (const tw::ArrayArgument& parameter : signature.arrays) {
    if (!arrays.contains(parameter.name)) {
      tw::fail("the output `{}` is not given: the kernel writes it as {}{}", parameter.name,
               name_of(parameter.type),
               tw::describe_shape(tw::shape_at(seen_shape(parameter), binding.sizes)));
    }
    check_strides(parameter, *arrays[parameter.name], call, binding.sizes);
  }
  for (const tw::ArrayArgument& parameter : signature.arrays) {
    if (parameter.written) check_written(parameter.name, arrays);
  }
  return std::move(binding.arguments);
}

}  // namespace

CompiledKernel detail::compile(const tw::Variant& variant, const Device& device) {
  return Access::make<CompiledKernel>(variant.plan.program.signature, device, build(variant));
}

Launch CompiledKernel::bind(const Arguments& arguments) const {
  return detail::guarded([&] {
    return detail::Access::make<Launch>(state_->device, state_->executable,
                                        bound(state_->signature, state_->device, arguments));
  });
}

void Launch::operator()() const {
  state_->run(nullptr);
}

void Launch::operator()(const Stream& stream) const {
  state_->run(&stream);
}

}  // namespace tilewright
