// Python's arrays and numbers as a kernel's arguments.
//
// Memory is borrowed through DLPack. What that leaves out (streams, allocation, copies) is asked of the
// array's Library, in tilewright/_libraries.py.
#pragma once

#include <nanobind/ndarray.h>

#include "builds.h"

namespace tw::python {

namespace nb = nanobind;

/// Keeps the memory alive.
struct Tensor {
  nb::ndarray<nb::ro> memory;
  Type type = Type::F32;

  [[nodiscard]] Device device() const;
  [[nodiscard]] ArrayView view() const;
};

struct ArrayOperand {
  nb::object array;  // null if the call leaves it out
  nb::object library;
  Tensor tensor;  // aligned, and dense and row-major unless the argument has a layout

  // If `array` is not laid out so, `tensor` is that of a copy.
  nb::object copy;
  std::optional<Tensor> original;  // unless DLPack cannot describe it
};

/// `stream` is the call's, and `is_foreign` says that it came from another library than the array did.
void borrow(ArrayOperand& operand, const ArrayArgument& argument, nb::handle stream, bool is_foreign);

/// A zero-filled array of `library`, with the layout of the argument at `place` in the Signature.
nb::object make_zeros(nb::handle library, const Signature& signature, size_t place, const Binding& binding,
                      Device device);

/// Lets a copy in `zeros` stand for an array that lacks its argument's layout.
void borrow_copy(ArrayOperand& operand, const ArrayArgument& argument, const nb::object& zeros,
                 nb::handle stream, bool is_foreign);

/// Throws if a written array shares a byte with itself or another, where copies or layouts would hide it.
void check_strided_overlaps(const Signature& signature, const std::vector<ArrayOperand>& operands);

/// Zero-filled memory of our own, as an object that speaks DLPack.
nb::object allocate(const Shape& shape, Type type, Device device);

struct NumberOperand {
  Number value;
  std::optional<Type> type;  // Python's own numbers have none
};

NumberOperand read_number(const std::string& name, nb::handle value);

}  // namespace tw::python
