// The CUDA dialect. The kernels include no header, so NVRTC builds them in a fraction of a second.
//
// Index is `int`, which halves the registers and instructions of addressing. Only what can outgrow it is
// computed in 64 bits: offsets into global memory, and everything on the host. Vectors exist to move data,
// not to compute.
#pragma once

#include "codegen/printer.h"

namespace tw::codegen {

class CudaPrinter final : public Printer {
 public:
  CudaPrinter(const Module& module, const Target& target) : Printer(module, target, Type::I32) {}

  SourceCode print_file(bool with_launcher);

 private:
  std::string spell_type(Type type, int lanes) override;
  [[nodiscard]] std::string_view helper_qualifier(bool is_integer_arithmetic) const override;
  Code non_finite(double value, Type type) override;
  [[nodiscard]] const Helper* find_helper(std::string_view name, Type type, int lanes) const override;
  std::optional<Code> print_special(const Expr& expr) override;
  Code element(const std::string& buffer, const std::vector<Expr>& subscripts) override;
  Lines vector_store(const Store& store) override;
  Lines declaration(const std::string& buffer) override;
  Lines print_loop(const For& loop) override;
  Lines machine_instruction(const Instruction& instruction) override;

  Code print_vector(const Expr& expr);
  Code wide_sum(const Expr& index);
  Code global_offset(const std::string& buffer, const std::vector<Expr>& subscripts);
  Line async_copy(const AsyncCopy& copy);
  std::string pointer_type(const std::string& buffer, const Kernel& kernel);
  Lines kernel_opening(const Kernel& kernel);
  Lines print_kernel(const Kernel& kernel);

  Lines launch(const Launch& launch);
  Lines alignment_checks();
  Lines launcher();
  Lines workspace_function();
  [[nodiscard]] std::string usage() const;

  const std::string workspace_ = names_.unused("workspace");
  const std::string stream_ = names_.unused("stream");
  const std::string shared_ = names_.unused("shared");
  const std::string thread_ = names_.unused("thread");
  const std::string block_ = names_.unused("block");
  bool uses_shared_ = false;
  bool uses_thread_ = false;
  bool uses_block_ = false;
};

}  // namespace tw::codegen
