// Machines as data. Recipes, lowering and printers read these numbers and never ask for a machine's name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tw {

/// Whose intrinsics a CPU's code may use.
enum class InstructionSet : uint8_t { Portable, X86, Neon, Rvv };

/// The language that a GPU's kernels are printed in.
enum class Dialect : uint8_t { Cuda, Hip, OpenCl };

struct CpuMachine {
  std::string name;
  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  std::vector<std::string> features;  // as the C compiler spells them: "avx2", "fma"
  int64_t l1_bytes = 32 << 10;        // of one core
  int64_t l2_bytes = 512 << 10;
  InstructionSet instruction_set = InstructionSet::Portable;
  std::string architecture;  // as in a compiler's target triple: "x86_64", "aarch64"; empty if any will do
};

struct GpuMachine {
  std::string name;
  int multiprocessors = 0;
  int64_t shared_bytes_per_block = 0;
  int64_t shared_bytes_per_multiprocessor = 0;
  int threads_per_multiprocessor = 0;
  int f32_lanes = 0;  // multiply-adds that one multiprocessor starts in a cycle
  int f64_lanes = 0;
  bool has_async_copy = false;
  int warp_size = 32;
  int threads_per_block = 1024;
  int registers_per_multiprocessor = 64 << 10;
  int registers_per_thread = 255;
  int vector_bytes = 16;    // of the widest load
  bool has_mma = false;     // tensor cores that a warp feeds from its registers
  bool has_wgmma = false;   // and that four warps feed from shared memory
  bool has_tma = false;     // with the signals, clusters and register budgets that came with it
  bool has_shuffle = true;  // the threads of a warp can read one another's registers
  Dialect dialect = Dialect::Cuda;

  /// CUDA C++ Programming Guide, "Thread Block Clusters": the portable size.
  [[nodiscard]] int blocks_per_cluster() const { return has_tma ? 8 : 1; }
  [[nodiscard]] int threads_per_cluster() const { return blocks_per_cluster() * threads_per_block; }
  /// Every card with `has_mma` takes f64, but only those made for f64 gain by it.
  [[nodiscard]] bool has_fast_f64_mma() const { return has_mma && 2 * f64_lanes >= f32_lanes; }
};

enum class Backend : uint8_t { Cpu, Cuda, Sim, Interp, OpenCl, Hip };

struct Target {
  Backend backend = Backend::Cpu;
  bool is_gpu = false;  // which of the two machines counts; the simulator takes either
  CpuMachine cpu;
  GpuMachine gpu;
  int threads = 1;     // on a CPU
  std::string runner;  // if not empty, the command that runs a CPU's code, elsewhere or under emulation
};

const std::vector<CpuMachine>& cpu_machines();
const std::vector<GpuMachine>& gpu_machines();

/// Reads "cpu", "cpu:avx2", "cuda:sm_80", "sim:sm_90a", "sim:avx512" and so on from the tables alone. Without
/// a machine it gives the portable CPU or the newest GPU; runtime/devices.h asks the hardware instead.
Target parse_target(std::string_view text);

/// With its machine, as `parse_target` reads it.
std::string to_string(const Target& target);

}  // namespace tw
