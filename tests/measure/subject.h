// A kernel with made-up data, on which hand-written implementations are tried.
#pragma once

#include "ir/interpreter.h"
#include "measure/kernels.h"
#include "measure/trial.h"

namespace tw {

constexpr double kNoEffort = 0;

struct Subject {
  Subject(const std::string& text, const SizeValues& sizes, double effort = Checker::kUsualEffort)
      : program(fixed_program(text, sizes)),
        trial(program, bind_shapes(program.signature, {}), false, effort) {}

  template <typename Item = float>
  [[nodiscard]] Item* array(const std::string& name) const {
    return static_cast<Item*>(
        trial.arguments().arrays[program.argument(name) - program.signature.arrays.data()]);
  }
  Verdict interpreted(const std::function<void()>& then = [] {}) {
    return trial.check([&] {
      interpret(program, trial.arguments());
      then();
    });
  }

  Program program;
  Trial trial;
};

}  // namespace tw
