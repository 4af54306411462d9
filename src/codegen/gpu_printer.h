// What CUDA, HIP and OpenCL share: kernels, their memory, and the outline of the host's launcher.
//
// Index is `int`, which halves the registers and instructions of addressing. Only what can outgrow it is
// computed in 64 bits: offsets into global memory, and everything on the host. Vectors exist to move data,
// not to compute. A simt kernel's Index has 64 bits throughout.
#pragma once

#include "codegen/printer.h"
#include "codegen/traffic.h"

namespace tw::codegen {

/// The words in which the languages differ.
struct GpuSyntax {
  bool is_cpp = true;
  std::string_view global_space;  // in front of the type that a pointer points to
  std::string_view shared_space;
  std::string_view restrict = "__restrict__";
  std::string_view unused_by_kernel;  // in front of a parameter, if compilers would warn of it
  /// The prefix of the runtime's names, as in cudaStream_t and hipSuccess. OpenCL's launcher is its own.
  std::string_view runtime;
  std::string_view misaligned_error;
};

/// Whether `word` occurs in the code as a whole identifier.
bool mentions_word(const Lines& code, std::string_view word);

class GpuPrinter : public Printer {
 protected:
  GpuPrinter(const Module& module, const Target& target, const GpuSyntax& syntax)
      : Printer(module, target, module.is_simt ? Type::I64 : Type::I32), syntax_(syntax) {}

  /// What a kernel names at its top, if it uses it.
  enum class Place : uint8_t { SharedMemory, Thread, Warp, Block, Blocks };

  // What a dialect provides.

  virtual std::string vector_type(Type type, int lanes) = 0;
  /// A Pack, a Broadcast or a Load of a private array, as one value.
  virtual Code gather(const Expr& vector) = 0;
  virtual Code lane_of(const Code& vector, Type type, int lanes, int64_t lane);
  [[nodiscard]] virtual std::string place_definition(Place place, const Kernel& kernel) const = 0;
  /// All that comes before the kernel's name.
  [[nodiscard]] virtual std::string kernel_head(const Kernel& kernel) const = 0;
  /// Nothing if the machine has no instruction for it. Only floats may lack one.
  virtual std::optional<Code> native_atomic(const Store& store, const Code& cell, const Code& value) = 0;
  /// The function (cell, expected, desired) that returns what it found.
  virtual std::string compare_and_swap(Type bits) = 0;
  /// Of a scalar or a vector, to global memory.
  virtual Code streaming_store(const Store& store) { return plain_store(store); }
  virtual Code remote_store(const Store& store);
  virtual Lines print_barrier(const Barrier& barrier) = 0;
  /// The statements that start `tw_blocks` blocks of the kernel, a positive number.
  virtual Lines launch_statements(const Kernel& kernel) = 0;

  // gpu_printer.cpp

  std::string spell_type(Type type, int lanes) override;
  [[nodiscard]] const Helper* find_helper(std::string_view name, Type type, int lanes) const override;
  std::optional<Code> print_special(const Expr& expr) override;
  Lines print_loop(const For& loop) override;
  Lines machine_instruction(const Instruction& instruction) override;
  static const Helper* first_helper(std::span<const Helper> table, std::string_view name, Type type);
  [[nodiscard]] const std::string& name_of_place(Place place) const;
  Code print_place(Place place);
  /// The innermost loop around what is being printed, of those that are not wholly unrolled.
  [[nodiscard]] const std::string& rolled_loop() const { return rolled_loop_; }
  std::string scalar_parameter_type(Type type);
  virtual std::vector<std::string> kernel_parameters(const Kernel& kernel);
  virtual Lines kernel_opening(const Kernel& kernel);
  Lines print_kernels();

  // gpu_memory.cpp

  Code element(const std::string& buffer, const std::vector<Expr>& subscripts) override;
  Code scalar_store(const Store& store) override;
  Lines vector_store(const Store& store) override;
  Lines declaration(const std::string& buffer) override;
  [[nodiscard]] Space space_of(const std::string& buffer) const { return module_.buffers.at(buffer).space; }
  [[nodiscard]] std::string pointer_type(Space space, const std::string& pointee) const;
  Code pointer_to(SourceMark::Kind kind, const Expr& cell);
  /// The address of what `store` writes, as a pointer to its scalar or vector.
  Code destination(const Store& store);
  Code plain_store(const Store& store);
  /// Stores the parts of a vector, each of `lanes_in_part` lanes, one by one in a private array.
  Lines scatter(const Store& store, int lanes_in_part,
                const std::function<Code(const Code& vector, int lane)>& part_at);
  /// "add", "min" or "max".
  static std::string_view atomic_name(const Store& store);
  /// Of what `gather` takes.
  static Expr scalar_in(const Expr& vector, int lane);

  // gpu_launcher.cpp

  /// From here on, what is printed is the host's code.
  void enter_host();
  /// Its lines, then a return if it failed.
  Lines checked_call(const std::string& function, const std::vector<std::string>& arguments) const;
  /// Of a launch in CUDA or HIP, in the order of `kernel_parameters`.
  std::vector<std::string> launch_arguments(const Kernel& kernel);
  Lines triple_chevron_launch(const Kernel& kernel, int64_t dynamic_shared_bytes,
                              const std::vector<std::string>& arguments) const;
  Lines workspace_function();
  /// The function that runs the module's host code in CUDA or HIP.
  Lines runtime_launcher();
  /// `start` ends with the function's name. `opening` defines `tw_error`, which it returns.
  Lines launcher(const std::string& start, const std::function<std::string(const ArrayArgument&)>& array_type,
                 const std::string& workspace_type,
                 const std::vector<std::pair<std::string, std::string>>& more, Lines opening);
  /// What the opening comment says of the launcher.
  [[nodiscard]] std::string launcher_usage(const std::string& queue) const;

  const GpuSyntax& syntax_;
  const std::string workspace_ = names_.unused("workspace");
  const std::string stream_ = names_.unused("stream");

  // Of the kernel being printed.
  const Kernel* kernel_ = nullptr;
  Traffic traffic_;

 private:
  std::string global_pointer_type(const std::string& buffer);
  Lines print_kernel(const Kernel& kernel);
  Code wide_sum(const Expr& index);
  Code global_offset(const std::string& buffer, const std::vector<Expr>& subscripts);
  Code print_vector(const Expr& expr);
  Code atomic_store(const Store& store);
  std::string swapping_loop(const Store& store);
  Lines print_launch(const Launch& launch);
  Lines alignment_checks();
  std::string host_parameter(const std::string& type, const std::string& name, bool is_used) const;

  // In the order of Place.
  const std::vector<std::string> place_names_{names_.unused("shared"), names_.unused("thread"),
                                              names_.unused("warp"), names_.unused("block"),
                                              names_.unused("blocks")};
  std::set<Place> used_places_;
  std::string rolled_loop_;
};

}  // namespace tw::codegen
