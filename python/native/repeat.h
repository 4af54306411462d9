// A call that can be made again with other addresses and other scalars.
//
// The driver takes most of a launch's time, so there is little to spare for sorting arguments and solving
// sizes. A loop's calls mostly have the last one's keywords, classes, types, shapes and strides. Then all
// that was proved of that call still holds, but for alignment and overlap.
#pragma once

#include "operands.h"

namespace tw::python {

class Repeat {
 public:
  /// Of a call that has just succeeded. It is forgotten unless it used all its arrays in place and in one
  /// stream. `signature` has the call's types; it and `build` have to outlive this.
  void remember(const Keywords& keywords, const Operands& operands, const Signature& signature,
                const Binding& binding, Build& build);

  /// Runs the call if it is like the remembered one. Otherwise, and for any mistake in an array, it is false
  /// and has done nothing.
  bool run(const Keywords& keywords);

  /// Of a call that it has run.
  [[nodiscard]] nb::handle array_at(size_t place, const Keywords& keywords) const {
    return keywords.values[arrays_[place].keyword];
  }

 private:
  struct Array {
    size_t keyword = 0;
    PyTypeObject* array_class = nullptr;  // which `library_of` keeps alive
    const Library* library = nullptr;
    Tensor tensor;
    uintptr_t bytes = 0;
    bool is_written = false;
  };
  struct Number {
    size_t keyword = 0;
    std::string name;
    std::optional<size_t> scalar;  // its place in the Signature, unless it is a size
    tw::Number value;
  };

  bool take_arrays(const Keywords& keywords);
  bool take_numbers(const Keywords& keywords);
  [[nodiscard]] bool has_overlap() const;

  std::vector<nb::object> names_;
  std::vector<Array> arrays_;  // in the order of the Signature
  std::vector<Number> numbers_;
  const Signature* signature_ = nullptr;
  Build* build_ = nullptr;  // null if nothing is remembered
  Arguments arguments_;
  Tensor seen_;
};

}  // namespace tw::python
