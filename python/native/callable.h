// One call from Python: keyword arguments in, the written arrays out.
//
// Solving sizes and choosing a build depend only on a call's Pattern: its device, types, shapes and given
// sizes. Both are remembered, so that a repeated call only borrows its arrays and runs.
#pragma once

#include "arrays.h"

namespace tw::python {

class Callable {
 public:
  Callable(Source source, Choices choices);

  Builds& builds() { return builds_; }
  [[nodiscard]] const Signature& signature() const { return builds_.parsed().program.signature; }

  /// Builds for the default types, so that a refusal does not wait for the first call.
  void build_ahead();

  /// `libraries` maps the class of an array to its Library.
  nb::list call(const nb::dict& arguments, nb::handle libraries);

 private:
  /// In the order of the Signature's lists.
  struct Operands {
    std::vector<ArrayOperand> arrays;
    std::vector<std::optional<NumberOperand>> sizes;
    std::vector<std::optional<NumberOperand>> scalars;
  };

  using Pattern = std::vector<int64_t>;

  struct Prepared {
    const Signature* signature = nullptr;  // with the types of this call
    Binding binding;
    Build* build = nullptr;
    std::vector<size_t> misfits;  // the arrays that lack their arguments' layouts
  };

  [[nodiscard]] Operands sort_arguments(const nb::dict& arguments, nb::handle libraries) const;
  [[nodiscard]] Device device_of(const Operands& operands) const;
  [[nodiscard]] Pattern pattern_of(const Operands& operands, Device device) const;
  [[nodiscard]] Types types_of(const Operands& operands) const;
  std::shared_ptr<Prepared> prepare(const Operands& operands, Device device);
  static Arguments arguments_of(const Operands& operands, Prepared& prepared);

  Builds builds_;
  std::optional<bool> needs_cuda_;                       // if a target was chosen
  std::map<Pattern, std::shared_ptr<Prepared>> recent_;  // guarded by the GIL
};

}  // namespace tw::python
