// The OpenCL dialect: OpenCL C 1.2, which every implementation takes.
//
// A standalone file has two halves, and the preprocessor chooses one. To an OpenCL compiler it is the
// kernels, and to a C compiler it is their launcher.
#pragma once

#include "codegen/gpu_printer.h"

namespace tw::codegen {

class OpenClPrinter final : public GpuPrinter {
 public:
  OpenClPrinter(const Module& module, const Target& target);

  SourceCode print_file(bool with_launcher);

 private:
  std::string spell_type(Type type, int lanes) override;
  [[nodiscard]] std::string_view helper_qualifier(bool is_integer_arithmetic) const override;
  Code non_finite(double value, Type type) override;
  [[nodiscard]] const Helper* find_helper(std::string_view name, Type type, int lanes) const override;
  [[nodiscard]] std::string math_function(std::string_view name, Type type) const override;
  [[nodiscard]] bool has_long_long() const override { return false; }
  std::string vector_type(Type type, int lanes) override;
  Code gather(const Expr& vector) override;
  [[nodiscard]] std::string place_definition(Place place, const Kernel& kernel) const override;
  [[nodiscard]] std::string kernel_head(const Kernel& kernel) const override;
  std::optional<Code> native_atomic(const Store& store, const Code& cell, const Code& value) override;
  std::string compare_and_swap(Type bits) override;
  Lines print_barrier(const Barrier& barrier) override;
  Lines launch_statements(const Kernel& kernel) override;

  /// A printer prints only one of the two, since each defines its own types and helpers.
  Lines device_half();
  Lines host_half();
  [[nodiscard]] std::string usage() const;

  const std::string program_ = names_.unused("program");
  const std::string queue_ = names_.unused("queue");
  bool is_host_ = false;
};

}  // namespace tw::codegen
