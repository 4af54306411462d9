#include "operands.h"

#include <nanobind/stl/string_view.h>

#include "numbers.h"
#include "storage.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::python {
namespace {

[[noreturn]] void fail_unknown(std::string_view name, const Signature& signature) {
  const std::vector<std::string> names =
      concat(concat(names_of(signature.arrays), names_of(signature.scalars)), names_of(signature.sizes));
  fail("the kernel has no argument `{}`; it has {}.{}", name, listing(names, "and"),
       did_you_mean(name, names));
}

/// A known library has one stream for all its arrays, and is asked once.
bool shares_stream(const ArrayOperand& operand, const ArrayOperand& first) {
  return &operand == &first ||
         (operand.library->helper().is(first.library->helper()) && operand.library->is_known());
}

}  // namespace

Operands::Operands(const Signature& signature)
    : arrays(signature.arrays.size()), sizes(signature.sizes.size()), scalars(signature.scalars.size()) {}

void sort_arguments(const Keywords& keywords, const Signature& signature, Operands& operands) {
  for (size_t i = 0; i < keywords.names.size(); ++i) {
    const auto name = nb::cast<std::string_view>(nb::handle(keywords.names[i]));
    const nb::handle value = keywords.values[i];
    if (const auto array = place_of(name, signature.arrays)) {
      if (!value.is_none()) operands.arrays[*array].array = nb::borrow(value);
    } else if (const auto size = place_of(name, signature.sizes)) {
      operands.sizes[*size] = read_number(signature.sizes[*size].name, value);
    } else if (const auto scalar = place_of(name, signature.scalars)) {
      operands.scalars[*scalar] = read_number(signature.scalars[*scalar].name, value);
    } else {
      fail_unknown(name, signature);
    }
  }
}

void read_arrays(const Signature& signature, std::optional<bool> needs_cuda,
                 const std::optional<std::string>& target, Operands& operands) {
  operands.first = nullptr;
  operands.device = needs_cuda.value_or(false) ? Device{0} : Device{};
  operands.stream = nullptr;
  operands.must_wait = true;
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    ArrayOperand& operand = operands.arrays[i];
    if (!operand.array) continue;
    read_array(operand, signature.arrays[i], operands.stream);
    const std::string& name = signature.arrays[i].name;
    const Device device = operand.tensor.device;
    if (needs_cuda && *needs_cuda != device.is_cuda()) {
      fail("`{}` is on {}, but the kernel was compiled for the target {}", name, device.name(),
           target.value_or(""));
    }
    if (operands.first == nullptr) {
      operands.first = &operand;
      operands.device = device;
      const auto stream = device.is_cuda() ? operand.library->current_stream(operand.tensor) : std::nullopt;
      operands.stream = stream.value_or(nullptr);
      operands.must_wait = !stream;
    } else if (device != operands.device) {
      fail("`{}` is on {}, but `{}` is on {}", name, device.name(),
           signature.arrays[operands.first - operands.arrays.data()].name, operands.device.name());
    }
  }
}

void join_streams(Operands& operands) {
  if (!operands.device.is_cuda()) return;
  for (const ArrayOperand& operand : operands.arrays) {
    if (!operand.array || operand.is_made || shares_stream(operand, *operands.first)) continue;
    const std::optional<StreamHandle> stream =
        operand.library->current_stream(operand.original ? *operand.original : operand.tensor);
    if (stream == operands.stream) continue;
    operands.must_wait = true;
    if (stream) wait_for(operands.device, *stream);
  }
}

void find_pattern(const Signature& signature, Operands& operands) {
  constexpr int64_t kAbsent = -1;
  Pattern& pattern = operands.pattern;
  pattern.assign(1, operands.device.ordinal);
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    const Tensor& tensor = operands.arrays[i].tensor;
    pattern.push_back(operands.arrays[i].array ? static_cast<int64_t>(tensor.rank) : kAbsent);
    if (!operands.arrays[i].array) continue;
    pattern.push_back(static_cast<int64_t>(tensor.type));
    for (const int64_t length : tensor.shape()) pattern.push_back(length);
    if (!signature.arrays[i].view) continue;
    for (const int64_t stride : tensor.strides()) pattern.push_back(stride);
  }
  for (size_t i = 0; i < operands.sizes.size(); ++i) {
    const std::optional<NumberOperand>& size = operands.sizes[i];
    pattern.push_back(
        size ? std::get<int64_t>(convert_number(signature.sizes[i].name, size->value, Type::Index))
             : kLargestSize + 1);
  }
  for (const std::optional<NumberOperand>& scalar : operands.scalars) {
    pattern.push_back(scalar ? static_cast<int64_t>(scalar->value.index()) : kAbsent);
    pattern.push_back(scalar && scalar->type ? static_cast<int64_t>(*scalar->type) : kAbsent);
  }
}

Types types_of(const Operands& operands, const Builds& builds) {
  const Signature& signature = builds.program().signature;
  Types types;
  std::vector<Type> array_types;
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    const ArrayArgument& argument = signature.arrays[i];
    if (argument.read && operands.arrays[i].array) {
      array_types.push_back(types[argument.name] = operands.arrays[i].tensor.type);
    } else if (argument.type == Type::F64) {
      array_types.push_back(argument.type);
    }
  }
  for (size_t i = 0; i < operands.scalars.size(); ++i) {
    const ScalarArgument& argument = signature.scalars[i];
    if (const std::optional<NumberOperand>& scalar = operands.scalars[i]) {
      types[argument.name] = scalar->type.value_or(weak_type(scalar->value, argument.type, array_types));
    }
  }
  const std::vector<std::string>& untyped = builds.text()->parsed.untyped_inputs;
  std::erase_if(types, [&](const auto& entry) { return !contains(untyped, entry.first); });
  return types;
}

}  // namespace tw::python
