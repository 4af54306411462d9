// The HIP dialect, for AMD's GPUs.
//
// Threads, barriers, shuffles and atomics are clang's builtins, so one file builds in three ways: by hipcc,
// with a launcher; by hipRTC; and by a plain clang without ROCm, for which it defines the few attributes and
// math functions that ROCm would.
#pragma once

#include "codegen/gpu_printer.h"

namespace tw::codegen {

class HipPrinter final : public GpuPrinter {
 public:
  HipPrinter(const Module& module, const Target& target);

  SourceCode print_file(bool with_launcher);

 private:
  [[nodiscard]] std::string_view helper_qualifier(bool is_integer_arithmetic) const override;
  Code non_finite(double value, Type type) override;
  [[nodiscard]] const Helper* find_helper(std::string_view name, Type type, int lanes) const override;
  std::optional<Code> print_special(const Expr& expr) override;
  std::string vector_type(Type type, int lanes) override;
  Code gather(const Expr& vector) override;
  [[nodiscard]] std::string place_definition(Place place, const Kernel& kernel) const override;
  [[nodiscard]] std::string kernel_head(const Kernel& kernel) const override;
  std::optional<Code> native_atomic(const Store& store, const Code& cell, const Code& value) override;
  std::string compare_and_swap(Type bits) override;
  Code streaming_store(const Store& store) override;
  Lines print_barrier(const Barrier& barrier) override;
  Lines launch_statements(const Kernel& kernel) override;

  std::string shuffle_function(Type type);
  [[nodiscard]] std::string usage() const;
};

}  // namespace tw::codegen
