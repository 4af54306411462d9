#include "callable.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "runtime/devices.h"
#include "session/layouts.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::python {
namespace {

constexpr size_t kRememberedPatterns = 1024;

template <typename Argument>
std::optional<size_t> place_of(std::string_view name, const std::vector<Argument>& arguments) {
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  return found == arguments.end() ? std::nullopt : std::optional<size_t>(found - arguments.begin());
}

[[noreturn]] void fail_unknown(std::string_view name, const Signature& signature) {
  std::vector<std::string> names;
  const auto note = [&](const auto& argument) { names.push_back(argument.name); };
  std::ranges::for_each(signature.arrays, note);
  std::ranges::for_each(signature.scalars, note);
  std::ranges::for_each(signature.sizes, note);
  fail("the kernel has no argument `{}`; it has {}.{}", name, listing(names, "and"),
       did_you_mean(name, names));
}

/// Explains an error that may come from the types of other arguments than the one that it names.
std::string describe_changes(const Types& types, const Program& untyped) {
  std::vector<std::string> parts;
  for (const auto& [name, type] : types) {
    const ArrayArgument* array = untyped.argument(name);
    if (array != nullptr && array->type != type)
      parts.push_back(fmt::format("`{}` is {}", name, name_of(type)));
  }
  return parts.empty() ? "" : " (in this call " + listing(parts, "and") + ")";
}

}  // namespace

Callable::Callable(Source source, Choices choices) : builds_(std::move(source), std::move(choices)) {
  if (const std::optional<std::string>& target = builds_.choices().target) {
    needs_cuda_ = parse_target(*target).backend == Backend::Cuda;
  }
}

void Callable::build_ahead() {
  const bool uses_cuda = needs_cuda_ ? *needs_cuda_ : resolve_target().backend == Backend::Cuda;
  if (uses_cuda) require_runnable(resolve_target(builds_.choices().target));
  builds_.build_for({}, uses_cuda ? Device{0} : Device{}, {});
}

nb::list Callable::call(const nb::dict& arguments, nb::handle libraries) {
  Operands operands = sort_arguments(arguments, libraries);
  std::vector<ArrayOperand>& arrays = operands.arrays;

  // The first array's library supplies the stream and makes the results.
  const auto first =
      std::ranges::find_if(arrays, [](const ArrayOperand& operand) { return operand.array.is_valid(); });
  const nb::object example = first != arrays.end() ? first->array : nb::none();
  const nb::object library = first != arrays.end() ? first->library : nb::object(libraries[example.type()]);
  const nb::object stream = library.attr("current_stream")(example);
  bool is_mixed = false;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!arrays[i].array) continue;
    const bool is_foreign = !arrays[i].library.is(library);
    borrow(arrays[i], signature().arrays[i], stream, is_foreign);
    is_mixed |= is_foreign;
  }
  const Device device = device_of(operands);
  const std::shared_ptr<Prepared> prepared = prepare(operands, device);
  for (const size_t i : prepared->misfits) {
    borrow_copy(arrays[i], signature().arrays[i],
                make_zeros(arrays[i].library, *prepared->signature, i, prepared->binding, device), stream,
                !arrays[i].library.is(library));
  }
  check_strided_overlaps(signature(), arrays);

  std::vector<size_t> made;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].array) continue;
    arrays[i].library = library;
    arrays[i].array = make_zeros(library, *prepared->signature, i, prepared->binding, device);
    borrow(arrays[i], signature().arrays[i], stream, false);
    made.push_back(i);
  }

  // Unless every array's later work goes to this stream, the results have to be ready on return.
  const bool wait = is_mixed || stream.is_none();
  const auto handle = std::bit_cast<StreamHandle>(stream.is_none() ? 0 : nb::cast<uintptr_t>(stream));
  const Arguments values = arguments_of(operands, *prepared);
  {
    const nb::gil_scoped_release released;
    prepared->build->run(values, handle, wait);
  }

  nb::list results;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!signature().arrays[i].written) continue;
    if (arrays[i].copy) arrays[i].library.attr("copy_back")(arrays[i].array, arrays[i].copy);
    results.append(contains(made, i) ? library.attr("adopt")(arrays[i].array, example) : arrays[i].array);
  }
  return results;
}

Callable::Operands Callable::sort_arguments(const nb::dict& arguments, nb::handle libraries) const {
  const Signature& kernel = signature();
  Operands operands;
  operands.arrays.resize(kernel.arrays.size());
  operands.sizes.resize(kernel.sizes.size());
  operands.scalars.resize(kernel.scalars.size());
  for (const auto& [key, value] : arguments) {
    const auto name = nb::cast<std::string_view>(key);
    if (const auto array = place_of(name, kernel.arrays)) {
      if (value.is_none()) continue;
      operands.arrays[*array].array = nb::borrow(value);
      operands.arrays[*array].library = libraries[value.type()];
    } else if (const auto size = place_of(name, kernel.sizes)) {
      operands.sizes[*size] = read_number(kernel.sizes[*size].name, value);
    } else if (const auto scalar = place_of(name, kernel.scalars)) {
      operands.scalars[*scalar] = read_number(kernel.scalars[*scalar].name, value);
    } else {
      fail_unknown(name, kernel);
    }
  }
  return operands;
}

Device Callable::device_of(const Operands& operands) const {
  Device common = needs_cuda_.value_or(false) ? Device{0} : Device{};
  const std::string* first = nullptr;
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    if (!operands.arrays[i].array) continue;
    const std::string& name = signature().arrays[i].name;
    const Device device = operands.arrays[i].tensor.device();
    if (needs_cuda_ && *needs_cuda_ != device.is_cuda()) {
      fail("`{}` is on {}, but the kernel was compiled for the target {}", name, device.name(),
           *builds_.choices().target);
    }
    if (first != nullptr && device != common) {
      fail("`{}` is on {}, but `{}` is on {}", name, device.name(), *first, common.name());
    }
    common = device;
    first = &name;
  }
  return common;
}

Callable::Pattern Callable::pattern_of(const Operands& operands, Device device) const {
  constexpr int64_t kAbsent = -1;
  Pattern pattern;
  pattern.reserve(32);
  pattern.push_back(device.ordinal);
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    const ArrayOperand& operand = operands.arrays[i];
    pattern.push_back(operand.array ? static_cast<int64_t>(operand.tensor.memory.ndim()) : kAbsent);
    if (!operand.array) continue;
    const ArrayView view = operand.tensor.view();
    pattern.push_back(static_cast<int64_t>(view.type));
    pattern.insert(pattern.end(), view.shape.begin(), view.shape.end());
    if (signature().arrays[i].view) pattern.insert(pattern.end(), view.strides.begin(), view.strides.end());
  }
  for (size_t i = 0; i < operands.sizes.size(); ++i) {
    const std::optional<NumberOperand>& size = operands.sizes[i];
    pattern.push_back(
        size ? std::get<int64_t>(convert_number(signature().sizes[i].name, size->value, Type::Index))
             : kLargestSize + 1);
  }
  for (const std::optional<NumberOperand>& scalar : operands.scalars) {
    pattern.push_back(scalar ? static_cast<int64_t>(scalar->value.index()) : kAbsent);
    pattern.push_back(scalar && scalar->type ? static_cast<int64_t>(*scalar->type) : kAbsent);
  }
  return pattern;
}

Types Callable::types_of(const Operands& operands) const {
  Types types;
  std::vector<Type> array_types;
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    const ArrayArgument& argument = signature().arrays[i];
    if (argument.read && operands.arrays[i].array) {
      array_types.push_back(types[argument.name] = operands.arrays[i].tensor.type);
    } else if (argument.type == Type::F64) {
      array_types.push_back(argument.type);
    }
  }
  for (size_t i = 0; i < operands.scalars.size(); ++i) {
    const ScalarArgument& argument = signature().scalars[i];
    if (const std::optional<NumberOperand>& scalar = operands.scalars[i]) {
      types[argument.name] = scalar->type.value_or(weak_type(scalar->value, argument.type, array_types));
    }
  }
  std::erase_if(types,
                [&](const auto& entry) { return !contains(builds_.parsed().untyped_inputs, entry.first); });
  return types;
}

std::shared_ptr<Callable::Prepared> Callable::prepare(const Operands& operands, Device device) {
  Pattern pattern = pattern_of(operands, device);
  if (const auto found = recent_.find(pattern); found != recent_.end()) return found->second;

  Call call;
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    if (operands.arrays[i].array) call.arrays[signature().arrays[i].name] = operands.arrays[i].tensor.view();
  }
  for (size_t i = 0; i < operands.sizes.size(); ++i) {
    if (operands.sizes[i]) call.numbers[signature().sizes[i].name] = operands.sizes[i]->value;
  }
  for (size_t i = 0; i < operands.scalars.size(); ++i) {
    if (operands.scalars[i]) call.numbers[signature().scalars[i].name] = operands.scalars[i]->value;
  }
  const Types types = types_of(operands);
  const auto prepared = std::make_shared<Prepared>();
  {
    const nb::gil_scoped_release released;
    prepared->signature = &builds_.program_for(types).signature;
    try {
      prepared->binding = bind_call(*prepared->signature, call);
    } catch (const Error& error) {
      fail("{}{}", error.what(), describe_changes(types, builds_.parsed().program));
    }
    const std::vector<ArrayArgument>& arrays = prepared->signature->arrays;
    for (size_t i = 0; i < arrays.size(); ++i) {
      const auto given = call.arrays.find(arrays[i].name);
      if (given != call.arrays.end() && !lies_as_declared(arrays[i], given->second, prepared->binding.sizes))
        prepared->misfits.push_back(i);
    }
    prepared->build = &builds_.build_for(types, device, prepared->binding.sizes);
  }
  if (recent_.size() >= kRememberedPatterns) recent_.clear();
  return recent_[std::move(pattern)] = prepared;
}

// A copy, since another thread may rebind while this call runs.
Arguments Callable::arguments_of(const Operands& operands, Prepared& prepared) {
  std::vector<ArrayView> views;
  views.reserve(operands.arrays.size());
  for (const ArrayOperand& operand : operands.arrays) views.push_back(operand.tensor.view());
  ensure(rebind_arrays(*prepared.signature, views, prepared.binding), "a call does not fit its own pattern");
  Arguments arguments = prepared.binding.arguments;
  for (size_t i = 0; i < operands.scalars.size(); ++i) {
    const ScalarArgument& scalar = prepared.signature->scalars[i];
    arguments.scalars[i] = convert_number(scalar.name, operands.scalars[i].value().value, scalar.type);
  }
  return arguments;
}

}  // namespace tw::python
