#include "repeat.h"

#include <nanobind/stl/string_view.h>

#include "numbers.h"

namespace tw::python {
namespace {

/// Python's own, which bring no type.
bool is_plain_number(PyObject* value) {
  return PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value);
}

bool lies_alike(const Tensor& a, const Tensor& b) {
  bool is_alike = a.type == b.type && a.device == b.device && a.is_read_only == b.is_read_only &&
                  a.rank == b.rank && a.is_aligned();
  for (size_t axis = 0; is_alike && axis < a.rank; ++axis)
    is_alike = a.shape()[axis] == b.shape()[axis] && a.strides()[axis] == b.strides()[axis];
  return is_alike;
}

}  // namespace

void Repeat::remember(const Keywords& keywords, const Operands& operands, const Signature& signature,
                      const Binding& binding, Build& build) {
  build_ = nullptr;
  if (operands.first == nullptr) return;
  arrays_.resize(operands.arrays.size());
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const ArrayOperand& operand = operands.arrays[i];
    if (operand.is_made || operand.copy || operand.tensor.loan.is_valid() || signature.arrays[i].view ||
        !operand.library->is_known() || !operand.library->helper().is(operands.first->library->helper()))
      return;
    arrays_[i] = {.array_class = Py_TYPE(operand.array.ptr()),
                  .library = operand.library,
                  .tensor = operand.tensor,
                  .bytes = static_cast<uintptr_t>(binding.bytes[i]),
                  .is_written = signature.arrays[i].written};
  }
  names_.clear();
  numbers_.clear();
  for (size_t keyword = 0; keyword < keywords.names.size(); ++keyword) {
    const auto name = nb::cast<std::string_view>(names_.emplace_back(nb::borrow(keywords.names[keyword])));
    if (const auto array = place_of(name, signature.arrays)) {
      arrays_[*array].keyword = keyword;
    } else if (is_plain_number(keywords.values[keyword])) {
      numbers_.push_back({keyword, std::string(name), place_of(name, signature.scalars),
                          read_number(std::string(name), keywords.values[keyword]).value});
    } else {
      return;
    }
  }
  signature_ = &signature;
  build_ = &build;
  arguments_ = operands.arguments;
}

bool Repeat::run(const Keywords& keywords) {
  if (build_ == nullptr || !std::ranges::equal(keywords.names, names_, {}, {}, &nb::object::ptr) ||
      !take_arrays(keywords) || has_overlap() || !take_numbers(keywords))
    return false;
  const Array& first = arrays_.front();
  StreamHandle stream =
      first.tensor.device.is_cuda() ? first.library->current_stream(first.tensor).value() : nullptr;
  const nb::gil_scoped_release released;
  build_->run(arguments_, stream, false);
  return true;
}

bool Repeat::take_arrays(const Keywords& keywords) try {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    const Array& array = arrays_[i];
    PyObject* const given = keywords.values[array.keyword];
    if (Py_TYPE(given) != array.array_class || !array.library->read(given, seen_) ||
        !lies_alike(seen_, array.tensor))
      return false;
    arguments_.arrays[i] = seen_.data;
  }
  return true;
} catch (const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) throw;
  return false;
} catch (const Error&) {
  return false;
}

bool Repeat::take_numbers(const Keywords& keywords) {
  for (const Number& number : numbers_) {
    PyObject* const given = keywords.values[number.keyword];
    if (!is_plain_number(given)) return false;
    const std::string& name = number.name;
    const tw::Number value = read_number(name, given).value;
    if (number.scalar ? value.index() != number.value.index() : value != number.value) return false;
    if (number.scalar)
      arguments_.scalars[*number.scalar] =
          convert_number(name, value, signature_->scalars[*number.scalar].type);
  }
  return true;
}

bool Repeat::has_overlap() const {
  const auto start = [&](size_t i) { return reinterpret_cast<uintptr_t>(arguments_.arrays[i]); };
  for (size_t i = 0; i < arrays_.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if ((arrays_[i].is_written || arrays_[j].is_written) && start(i) < start(j) + arrays_[j].bytes &&
          start(j) < start(i) + arrays_[i].bytes)
        return true;
    }
  }
  return false;
}

}  // namespace tw::python
