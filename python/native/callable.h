// One call from Python: keyword arguments in, the written arrays out.
//
// Solving sizes and choosing a build depend only on a call's Pattern. Both are remembered, so that a call
// with a known one only reads its arrays and runs. One that is just like the last is quicker still: a Repeat.
#pragma once

#include "repeat.h"

namespace tw::python {

class Callable {
 public:
  Callable(std::shared_ptr<const KernelText> text, Choices choices);

  Builds& builds() { return builds_; }
  [[nodiscard]] const Signature& signature() const { return builds_.program().signature; }

  /// Builds for the default types, so that a refusal does not wait for the first call.
  void build_ahead();

  /// Gives the array that the kernel writes, or a list unless there is just one.
  nb::object call(const Keywords& keywords);

  /// What such a call would settle: the sizes that are not fixed yet, the types of the inputs that declare
  /// none, and the device. Nothing is built or run, and scalars and inputs may be missing.
  std::tuple<SizeValues, Types, Device> settle(const Keywords& keywords);

  [[nodiscard]] size_t output_count() const { return outputs_.size(); }

 private:
  struct Prepared {
    const Builds::Typed* typed = nullptr;  // with the types of this call
    Binding binding;
    Build* build = nullptr;
    std::vector<size_t> misfits;  // the arrays that lack their arguments' layouts

    [[nodiscard]] const Signature& signature() const { return typed->program.signature; }
  };

  nb::object call_afresh(const Keywords& keywords);
  std::shared_ptr<Prepared> run(Operands& operands);
  std::shared_ptr<Prepared> prepare(const Operands& operands);
  template <typename ResultAt>
  [[nodiscard]] nb::object results(const ResultAt& result_at) const;
  static bool complete_arrays(Operands& operands, const Prepared& prepared);
  static void fill_arguments(Operands& operands, Prepared& prepared);

  Builds builds_;
  std::optional<bool> needs_cuda_;  // if a target was chosen
  NumberOperands default_scalars_;
  std::vector<size_t> outputs_;

  // Guarded by the GIL.
  std::map<Pattern, std::shared_ptr<Prepared>> recent_;
  std::vector<std::unique_ptr<Operands>> idle_;  // as many as there have been calls at once
  std::unique_ptr<Repeat> last_;                 // null while it runs
};

}  // namespace tw::python
