// One of Python's arrays as a kernel's argument: used where it is if it has the layout, and else through a
// copy.
#pragma once

#include "library.h"
#include "session/call.h"

namespace tw::python {

struct ArrayOperand {
  nb::object array;  // null if the call leaves it out
  const Library* library = nullptr;
  Tensor tensor;  // of `copy`, if there is one
  nb::object copy;
  std::optional<Tensor> original;  // of `array` if there is a copy, unless it cannot be described
  bool is_made = false;

  /// Lets go of every Python object.
  void clear();
};

/// Fills in the library and the tensor. `consumer` is the call's stream.
void read_array(ArrayOperand& operand, const ArrayArgument& argument, StreamHandle consumer);

/// Whether the array has to be copied before the argument's layout can even be compared with its own.
inline bool needs_dense_copy(const ArrayOperand& operand, const ArrayArgument& argument) {
  return !(argument.view ? operand.tensor.is_aligned() : operand.tensor.is_dense());
}
void use_dense_copy(ArrayOperand& operand, const ArrayArgument& argument, StreamHandle stream);

/// An array of `library`, with the layout of the argument at `place` in the Signature.
nb::object make_array(const Library& library, const Signature& signature, size_t place,
                      const Binding& binding, Device device, bool is_zeroed);

/// Lets `copy`, from `make_array`, stand for an array that lacks its argument's layout.
void use_copy(ArrayOperand& operand, const ArrayArgument& argument, nb::object copy, StreamHandle stream);
void copy_back(const ArrayOperand& operand, StreamHandle stream);

/// Throws if a written array shares a byte with itself or another, where copies or layouts would hide it.
void check_strided_overlaps(const Signature& signature, const std::vector<ArrayOperand>& operands);

}  // namespace tw::python
