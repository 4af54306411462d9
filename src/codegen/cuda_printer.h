// The CUDA dialect. The kernels include no header, so NVRTC builds them in a fraction of a second.
#pragma once

#include "codegen/gpu_printer.h"
#include "codegen/ptx.h"

namespace tw::codegen {

class CudaPrinter : public GpuPrinter {
 public:
  CudaPrinter(const Module& module, const Target& target);

  SourceCode print_file(bool with_launcher);

 protected:
  // cuda_printer.cpp

  [[nodiscard]] std::string_view helper_qualifier(bool is_integer_arithmetic) const override;
  Code non_finite(double value, Type type) override;
  [[nodiscard]] const Helper* find_helper(std::string_view name, Type type, int lanes) const override;
  std::optional<Code> print_special(const Expr& expr) override;
  [[nodiscard]] std::string place_definition(Place place, const Kernel& kernel) const override;
  [[nodiscard]] std::string kernel_head(const Kernel& kernel) const override;
  std::vector<std::string> kernel_parameters(const Kernel& kernel) override;
  Lines kernel_opening(const Kernel& kernel) override;
  Code print_elected();

  // cuda_vectors.cpp

  std::string vector_type(Type type, int lanes) override;
  Lines declaration(const std::string& buffer) override;
  Code element(const std::string& buffer, const std::vector<Expr>& subscripts) override;
  Code lane_of(const Code& vector, Type type, int lanes, int64_t lane) override;
  Code gather(const Expr& vector) override;
  Code scalar_store(const Store& store) override;
  Lines vector_store(const Store& store) override;
  /// Whether the buffer is declared as an array of pairs.
  [[nodiscard]] bool is_paired(const std::string& buffer) const;
  [[nodiscard]] bool is_half_of_pair(const Expr& expr) const;
  /// Calls a helper on the pair that holds `half`, and on its lane in that pair.
  Code from_pair(std::string_view function, const Expr& half);
  Code print_part(const Expr& vector, int first_lane);

  // cuda_stores.cpp

  std::optional<Code> native_atomic(const Store& store, const Code& cell, const Code& value) override;
  std::string compare_and_swap(Type /*bits*/) override { return "atomicCAS"; }
  Code streaming_store(const Store& store) override;
  Code remote_store(const Store& store) override;

  // cuda_instructions.cpp

  Lines machine_instruction(const Instruction& instruction) override;
  Lines print_barrier(const Barrier& barrier) override;
  /// The line of the call, whose function is now defined.
  Lines print_ptx(const PtxCall& call, const std::string& statement = "", Position origin = {});
  Code shared_address(const Code& pointer);
  PtxOperand shared_operand(const std::string& name, SourceMark::Kind kind, const Expr& cell);
  PtxOperand signal_operand(const Expr& cell);
  PtxOperand int_operand(std::string_view name, const Expr& value);
  PtxOperand map_operand(const std::string& map);
  std::vector<PtxOperand> box_operands(SourceMark::Kind kind, const std::string& map,
                                       const std::vector<Expr>& coordinates);
  Lines print_touch(const Touch& touch);
  Code copy_source(const Expr& cell);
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

  Lines launch_statements(const Kernel& kernel) override;
  std::vector<Lines> launcher_helpers();
  Lines grid_limit(const Kernel& kernel) const;
  Lines map_encoding(const TensorMap& map);
  [[nodiscard]] std::string usage() const;
};

}  // namespace tw::codegen
