// The C dialect: GCC's vector extensions, which clang shares, and OpenMP.
//
// A vector of Bool is a mask, with all bits of a lane set or clear. A comparison gives lanes as wide as its
// operands' and a blend wants lanes as wide as its values', so a mask is always printed for a given width.
//
// A loop that threads share gets a function of its own, which every thread of the team calls. Clang compiles
// the body of an `omp parallel` without the instruction sets of the function around it, so no vector may
// appear there.
#pragma once

#include "codegen/printer.h"

namespace tw::codegen {

class CPrinter final : public Printer {
 public:
  CPrinter(const Module& module, const Target& target) : Printer(module, target, Type::I64) {}

  /// If `loadable`, the file exports kEntryPoint and nothing else.
  SourceCode print_file(bool loadable);

 private:
  struct Parameter {
    std::string type;
    std::string name;
    std::string argument;
  };

  std::string spell_type(Type type, int lanes) override;
  [[nodiscard]] std::string_view helper_qualifier(bool /*is_integer_arithmetic*/) const override {
    return "static inline";
  }
  Code non_finite(double value, Type type) override;
  [[nodiscard]] const Helper* find_helper(std::string_view name, Type type, int lanes) const override;
  std::string placeholder(std::string_view word, Type type, int lanes) override;
  std::optional<Code> print_special(const Expr& expr) override;
  Code element(const std::string& buffer, const std::vector<Expr>& subscripts) override;
  Code scalar_store(const Store& store) override;
  Lines vector_store(const Store& store) override;
  Lines declaration(const std::string& buffer) override;
  Lines print_loop(const For& loop) override;
  Lines machine_instruction(const Instruction& instruction) override;

  Code print_vector(const Expr& expr);
  Code print_mask(const Expr& expr, int bytes);
  Code print_comparison_mask(const Expr& expr, int bytes);
  Code print_vector_cast(const Expr& expr);
  Code print_vector_load(const Expr& expr);
  Code print_vector_call(const Expr& expr);
  std::optional<Code> print_constant_power(const Expr& expr);
  std::optional<Code> print_product_by_scalar(const Expr& expr);
  Code resized_mask(const Code& mask, int from_bytes, int to_bytes, int lanes);
  std::string lane_loop(const Expr& expr, const std::string& shortcut = "");

  std::string rvv_register(Type type, int lanes);
  [[nodiscard]] std::string how_to_compile() const;
  [[nodiscard]] Lines compiler_preamble() const;
  Lines fence_after(const Block& block);
  [[nodiscard]] std::pair<Lines, Lines> instruction_set_pragmas() const;

  Lines shared_loop(const For& loop);
  std::vector<Parameter> captures(Lines& opening);
  std::string pointer_type(const std::string& buffer);
  std::vector<Parameter> parameters();
  Lines main_function(const std::string& qualifier);
  Lines workspace_function();
  Lines entry_point();
  [[nodiscard]] bool takes_threads() const;
  [[nodiscard]] std::string usage() const;
  [[nodiscard]] Lines openmp_preamble() const;

  const std::string workspace_ = names_.unused("workspace");
  const std::string threads_ = names_.unused("threads");
  std::vector<Lines> shared_loops_;
  std::map<const For*, std::string> shared_loop_names_;
  std::set<std::string> declared_in_shared_loop_;
  bool uses_workspace_ = false;
  bool in_shared_loop_ = false;
  bool uses_thread_number_ = false;
  bool has_oversized_vectors_ = false;
};

}  // namespace tw::codegen
