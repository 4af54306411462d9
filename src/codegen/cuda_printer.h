// The CUDA dialect. The kernels include no header, so NVRTC builds them in a fraction of a second.
//
// Index is `int`, which halves the registers and instructions of addressing. Only what can outgrow it is
// computed in 64 bits: offsets into global memory, and everything on the host. Vectors exist to move data,
// not to compute.
#pragma once

#include "codegen/printer.h"
#include "codegen/ptx.h"
#include "codegen/traffic.h"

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
  Code scalar_store(const Store& store) override;
  Lines vector_store(const Store& store) override;
  Lines declaration(const std::string& buffer) override;
  Lines print_loop(const For& loop) override;
  Lines machine_instruction(const Instruction& instruction) override;

  // cuda_printer.cpp

  Code print_place(const std::string& name);
  Code print_elected();
  Code wide_sum(const Expr& index);
  Code global_offset(const std::string& buffer, const std::vector<Expr>& subscripts);
  std::string pointer_type(const std::string& buffer);
  [[nodiscard]] Lines place_definitions(const Kernel& kernel) const;
  Lines kernel_opening(const Kernel& kernel);
  Lines print_kernel(const Kernel& kernel);

  // cuda_vectors.cpp

  std::string vector_type(Type type, int lanes);
  /// Whether the buffer is declared as an array of pairs.
  [[nodiscard]] bool is_paired(const std::string& buffer) const;
  [[nodiscard]] bool is_half_of_pair(const Expr& expr) const;
  /// Calls a helper on the pair that holds `half`, and on its lane in that pair.
  Code from_pair(std::string_view function, const Expr& half);
  Code print_lane(const Expr& expr);
  Code print_part(const Expr& vector, int first_lane);
  Code print_vector(const Expr& expr);

  // cuda_stores.cpp

  Code atomic_store(const Store& store);
  [[nodiscard]] bool streams(const Store& store) const;
  Code streaming_store(const Store& store);

  // cuda_instructions.cpp

  /// The line of the call, whose function is now defined.
  Lines print_ptx(const PtxCall& call, const std::string& statement = "", Position origin = {});
  Code pointer_to(SourceMark::Kind kind, const Expr& cell);
  Code shared_address(const Code& pointer);
  PtxOperand shared_operand(const std::string& name, SourceMark::Kind kind, const Expr& cell);
  PtxOperand signal_operand(const Expr& cell);
  PtxOperand int_operand(std::string_view name, const Expr& value);
  PtxOperand map_operand(const std::string& map);
  std::vector<PtxOperand> box_operands(SourceMark::Kind kind, const std::string& map,
                                       const std::vector<Expr>& coordinates);
  Lines print_barrier(const Barrier& barrier);
  Lines print_touch(const Touch& touch);
  PtxCall copy_call(const AsyncCopy& copy);
  PtxCall arrive_call(const SignalArrive& arrive);
  PtxCall tensor_call(const TensorLoad& copy);
  PtxCall tensor_call(const TensorStore& copy);
  Lines map_prefetches(const Kernel& kernel);
  std::string map_type();

  // cuda_matrices.cpp

  PtxCall matrix_call(const MatrixLoad& read);
  PtxCall matrix_call(const MatrixMultiply& product);
  std::vector<PtxOperand> factor_operands(const std::string& name, const std::vector<Expr>& factor);
  Lines pins(const std::vector<std::string>& buffers);

  // cuda_launcher.cpp

  std::vector<Lines> launcher_helpers();
  Lines map_encoding(const TensorMap& map);
  std::vector<std::string> launch_arguments(const Kernel& kernel);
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
  const std::string warp_ = names_.unused("warp");
  const std::string blocks_ = names_.unused("blocks");

  // Of the kernel being printed.
  const Kernel* kernel_ = nullptr;
  Traffic traffic_;
  std::set<std::string> used_places_;  // among the five names above
};

}  // namespace tw::codegen
