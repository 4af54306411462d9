// A kernel after some steps. It keeps the tree, so that one more step costs only its own proof.
#pragma once

#include "builds.h"

namespace tw::python {

class Draft {
 public:
  /// With the steps that `builds` was given as text, if any. Throws a RefusedStep.
  explicit Draft(const Builds& builds);

  /// With the steps of a .sched file's text added. Throws a RefusedStep.
  [[nodiscard]] Draft then(const std::string& text) const;

  [[nodiscard]] const Schedule& steps() const { return steps_; }
  [[nodiscard]] const Program& program() const { return program_; }

 private:
  Program start_;  // with the interface that the steps give it
  Schedule steps_;
  Program program_;
};

}  // namespace tw::python
