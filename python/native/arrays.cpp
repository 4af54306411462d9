#include "arrays.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "numbers.h"
#include "storage.h"

namespace tw::python {
namespace {

[[noreturn]] void fail_read_only(const std::string& name) {
  fail("`{}` is read-only, but the kernel writes it", name);
}

/// For the arrays that cannot be described.
bool is_assignable(nb::handle array) {
  if (!nb::hasattr(array, "__setitem__") && !nb::hasattr(array, "__dlpack__")) return false;
  return !nb::getattr(nb::getattr(array, "flags", nb::none()), "writeable", nb::none()).is(Py_False);
}

/// Adds the argument's name to what a library says of its array.
template <typename Action>
auto about_argument(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    // PyTorch's errors go on with a C++ stack.
    const std::string message = nb::str(error.value()).c_str();
    fail("`{}` cannot be used as an array: {}", name, message.substr(0, message.find('\n')));
  } catch (const ForeignDevice& error) {
    fail("`{}` is {}", name, error.what());
  } catch (const Error& error) {
    fail("`{}` cannot be used as an array: {}", name, error.what());
  }
}

bool read_into(Tensor& tensor, nb::handle array, const std::string& name, StreamHandle consumer) {
  return about_argument(name, [&] { return library_of(array).read(array, tensor, consumer); });
}

void read_copy(ArrayOperand& operand, const std::string& name, StreamHandle stream) {
  if (!read_into(operand.tensor, operand.copy, name, stream))
    fail("`{}` has type {}, which kernels do not have", name, dtype_name(operand.array));
}

nb::object ask_for_dense_copy(const ArrayOperand& operand, const std::string& name) {
  return about_argument(name, [&] { return operand.library->helper().attr("dense_copy")(operand.array); });
}

/// As with another byte order, or an object that has only `__array__`.
void read_through_copy(ArrayOperand& operand, const ArrayArgument& argument, StreamHandle consumer) {
  if (!nb::hasattr(operand.array, "dtype"))
    fail("`{}` must be an array, not {}", argument.name, nb::inst_name(operand.array).c_str());
  if (argument.written && !is_assignable(operand.array)) fail_read_only(argument.name);
  operand.copy = ask_for_dense_copy(operand, argument.name);
  read_copy(operand, argument.name, consumer);
}

nb::object make_dense(const Library& library, const Shape& shape, Type type, Device device, bool is_zeroed) {
  return library.helper().attr("make")(shape, name_of(type), device.ordinal, is_zeroed);
}

}  // namespace

void ArrayOperand::clear() {
  array.reset();
  copy.reset();
  original.reset();
  if (tensor.loan.is_valid()) tensor.loan = {};
  is_made = false;
}

void read_array(ArrayOperand& operand, const ArrayArgument& argument, StreamHandle consumer) {
  const bool is_read = about_argument(argument.name, [&] {
    operand.library = &library_of(operand.array);
    return operand.library->read(operand.array, operand.tensor, consumer);
  });
  if (!is_read) read_through_copy(operand, argument, consumer);
  if (argument.written && operand.tensor.is_read_only) fail_read_only(argument.name);
}

void use_dense_copy(ArrayOperand& operand, const ArrayArgument& argument, StreamHandle stream) {
  const Tensor& tensor = operand.tensor;
  if (operand.library->is_known()) {
    operand.original = tensor;
    operand.copy = ask_for_dense_copy(operand, argument.name);
    read_copy(operand, argument.name, stream);
  } else {
    const Shape shape(tensor.shape().begin(), tensor.shape().end());
    use_copy(operand, argument, make_dense(*operand.library, shape, tensor.type, tensor.device, false),
             stream);
  }
}

nb::object make_array(const Library& library, const Signature& signature, size_t place,
                      const Binding& binding, Device device, bool is_zeroed) {
  const ArrayArgument& argument = signature.arrays[place];
  nb::object storage = make_dense(library, binding.shapes[place], argument.type, device, is_zeroed);
  if (!argument.view) return storage;
  return library.helper().attr("window")(storage, binding.seen_shapes[place], argument.view->order);
}

void use_copy(ArrayOperand& operand, const ArrayArgument& argument, nb::object copy, StreamHandle stream) {
  const Tensor before = operand.tensor;
  if (!operand.copy) operand.original = before;
  const nb::object source = operand.copy ? operand.copy : operand.array;
  operand.copy = std::move(copy);
  read_copy(operand, argument.name, stream);
  if (operand.library->is_known()) {
    operand.library->helper().attr("assign")(operand.copy, source);
  } else {
    copy_elements(operand.tensor, before, stream);
  }
}

void copy_back(const ArrayOperand& operand, StreamHandle stream) {
  if (operand.original && !operand.library->is_known()) {
    copy_elements(*operand.original, operand.tensor, stream);
  } else {
    operand.library->helper().attr("assign")(operand.array, operand.copy);
  }
}

void check_strided_overlaps(const Signature& signature, const std::vector<ArrayOperand>& operands) {
  const auto given = [&](size_t i) -> const Tensor& {
    const std::optional<Tensor>& original = operands[i].original;
    return original ? *original : operands[i].tensor;
  };
  for (size_t written = 0; written < operands.size(); ++written) {
    if (!signature.arrays[written].written || !operands[written].array) continue;
    for (size_t other = 0; other < operands.size(); ++other) {
      const bool has_layout =
          other != written && (signature.arrays[written].view || signature.arrays[other].view);
      if (!operands[other].array || (!has_layout && !operands[written].original && !operands[other].original))
        continue;
      if (!overlap(given(written), given(other))) continue;
      const std::string& name = signature.arrays[written].name;
      if (other == written)
        fail("`{}` is written, so its elements may not share memory with each other", name);
      fail("`{}` is written, so it may not share memory with `{}`", name, signature.arrays[other].name);
    }
  }
}

}  // namespace tw::python
