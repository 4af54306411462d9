// A kernel translated for one list of argument types, on a GPU or in the simulator.
#pragma once

#include "cuda/launch_operands.h"
#include "ir/module.h"

namespace tw::python {

/// CUDA gives a kernel 4 KiB of parameters.
constexpr size_t kMostParameters = 512;

class SimtVariant {
 public:
  /// Of an _ir.Kernel. `constants` are DeviceArrays, which its Sources number from -1 downwards.
  SimtVariant(nb::handle kernel, nb::tuple constants, bool is_simulated);

  /// The operands have the types that it was translated for.
  void launch(const LaunchOptions& options, std::span<const Operand> operands);
  /// The most blocks that a launch with these options may have, if they wait for one another.
  int64_t most_cooperative_blocks(const LaunchOptions& options);
  /// Compiles for a machine that need not be here. Gives the registers of a thread, and its bytes of stack.
  [[nodiscard]] std::pair<int, int64_t> resources_on(const std::string& machine) const;
  [[nodiscard]] std::string source() const;
  [[nodiscard]] const Module& module() const { return module_; }

 private:
  /// Where a launch finds the value of one parameter.
  struct Source {
    enum class Part : uint8_t { Address, Number, Length, Stride, SharedLength };

    Part part = Part::Address;
    int operand = 0;
    int axis = 0;
    int64_t bytes = 0;  // of an Address, to add; of a Stride or SharedLength, to divide by
    Type type = Type::I64;
  };

  struct Loaded {
    const void* context = nullptr;
    void* function = nullptr;
    int64_t shared_limit = 0;  // the device's
    int multiprocessors = 0;
    int most_threads = 0;  // of a block, for the registers that it uses
  };

  [[nodiscard]] Value value_of(const Source& source, const LaunchOptions& options,
                               std::span<const Operand> operands) const;
  void check_shared_bytes(const LaunchOptions& options, int64_t limit) const;
  /// For this thread's context, and for blocks of this many threads.
  Loaded loaded(int threads);
  [[nodiscard]] Loaded load(std::optional<int> threads) const;
  void enqueue(const LaunchOptions& options, std::span<const Operand> operands);
  void simulate(const LaunchOptions& options, std::span<const Operand> operands) const;

  Module module_;
  bool is_simulated_;
  bool is_cooperative_;
  nb::tuple constants_;
  nb::object exceptions_;  // the class for each number that a Message may carry
  std::vector<Operand> constant_operands_;
  std::vector<Source> arrays_, scalars_, sizes_;  // in the order of the Signature
  std::vector<Source> parameters_;                // in the order of the printed kernel
  std::vector<Loaded> loaded_;
};

}  // namespace tw::python
