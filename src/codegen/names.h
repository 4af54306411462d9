// The identifiers of generated code. A user's name stays unless it would not compile.
//
// Locals may shadow the library, so `j0` and `y1` stay; `int`, `threadIdx` and `exp`, which the code itself
// may need, become `int_`, `threadIdx_` and `exp_`. The function lives at file scope, where more names are
// taken.
#pragma once

#include "ir/module.h"
#include "targets/target.h"

namespace tw::codegen {

class Names {
 public:
  /// C counts as CUDA, so that a kernel has the same names on both.
  explicit Names(const Module& module, Dialect dialect = Dialect::Cuda);

  /// Whether the module defines this size, scalar, buffer, loop or Let.
  [[nodiscard]] bool has(const std::string& name) const { return printed_.contains(name); }
  /// The identifier for a name of the module.
  [[nodiscard]] const std::string& operator[](const std::string& name) const;
  [[nodiscard]] const std::string& function() const { return function_; }
  [[nodiscard]] const std::string& kernel(const std::string& name) const { return kernels_.at(name); }

  /// For something of the printer's own: `wanted`, or the nearest to it that the module does not use.
  [[nodiscard]] std::string unused(std::string wanted) const;

  /// Identifiers that look like a header's macros: `M_E`, `EOF`, `BUFSIZ`.
  [[nodiscard]] std::vector<std::string> possible_macros() const;

 private:
  std::string take(std::string wanted);

  std::map<std::string, std::string> printed_;
  std::map<std::string, std::string> kernels_;
  std::set<std::string> taken_;
  std::string function_;
};

}  // namespace tw::codegen
