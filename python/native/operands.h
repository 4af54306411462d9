// The arguments of one call, sorted by the kernel's Signature.
#pragma once

#include "arrays.h"
#include "builds.h"
#include "keywords.h"

namespace tw::python {

using NumberOperands = std::vector<std::optional<NumberOperand>>;

/// A call's device, types, shapes and given sizes: all that decides its sizes and its build.
using Pattern = std::vector<int64_t>;

/// Kept from call to call, so that a repeated call allocates nothing.
struct Operands {
  explicit Operands(const Signature& signature);

  // In the order of the Signature's lists.
  std::vector<ArrayOperand> arrays;
  NumberOperands sizes;
  NumberOperands scalars;

  const ArrayOperand* first = nullptr;  // of the arrays that are given; its library makes the results
  Device device;
  StreamHandle stream = nullptr;  // the first array's, or else the default one
  /// Unless every array's later work goes to `stream`, the results have to be ready on return.
  bool must_wait = false;

  // Only for their memory.
  Pattern pattern;
  std::vector<ArrayView> views;
  Arguments arguments;
};

template <typename Argument>
std::optional<size_t> place_of(std::string_view name, const std::vector<Argument>& arguments) {
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  return found == arguments.end() ? std::nullopt : std::optional<size_t>(found - arguments.begin());
}

void sort_arguments(const Keywords& keywords, const Signature& signature, Operands& operands);

/// Reads the arrays, and settles the device and the stream. `needs_cuda` is set if a `target` was chosen.
void read_arrays(const Signature& signature, std::optional<bool> needs_cuda,
                 const std::optional<std::string>& target, Operands& operands);

/// Waits for the arrays whose work goes to other streams than the call's.
void join_streams(Operands& operands);

void find_pattern(const Signature& signature, Operands& operands);

/// Of the inputs with no declared type.
Types types_of(const Operands& operands, const Builds& builds);

}  // namespace tw::python
