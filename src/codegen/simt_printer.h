// CUDA for the kernels of ir/simt.h.
#pragma once

#include "codegen/cuda_printer.h"

namespace tw::codegen {

class SimtPrinter final : public CudaPrinter {
 public:
  using CudaPrinter::CudaPrinter;

 private:
  [[nodiscard]] const Helper* find_helper(std::string_view name, Type type, int lanes) const override;
  std::optional<Code> print_special(const Expr& expr) override;
  [[nodiscard]] std::string kernel_head(const Kernel& kernel) const override;
  Lines machine_instruction(const Instruction& instruction) override;

  Lines print_scope(const simt::Scope& scope);
  Lines print_jump(const simt::Jump& jump);
  Lines print_message(const simt::Message& message);
  Code atomic_call(const simt::Atomic& atomic);
  Code collective_call(const simt::Collective& collective);
  /// `value` as a statement, which defines `name` if anything uses that.
  Lines named(const std::string& name, Type type, const Code& value);

  std::string innermost_loop_;
  std::set<std::string> used_labels_;
};

/// Atomics, bit counts and the grid's barrier.
std::span<const Helper> simt_helpers();

}  // namespace tw::codegen
