// CUDA source to machine code, by NVRTC. It needs no driver and no device.
#pragma once

#include <filesystem>

#include "ir/module.h"
#include "targets/target.h"

namespace tw {

/// What ptxas says of one kernel.
struct KernelReport {
  std::string name;
  int registers = 0;  // of each thread
  int64_t spill_store_bytes = 0;
  int64_t spill_load_bytes = 0;
  int64_t stack_bytes = 0;   // local memory: spills, and private arrays that did not stay in registers
  int64_t shared_bytes = 0;  // of each block
};

struct CompileReport {
  std::vector<KernelReport> kernels;  // in the module's order
  std::string messages;               // of NVRTC and ptxas
  /// The lines with a code C75xx. They are only remarks to ptxas, but each means slow code: it ran wgmmas one
  /// by one, or added a fence or a wait, or ignored a register budget.
  std::vector<std::string> slowdowns;

  [[nodiscard]] bool spills() const;
};

struct Cubin {
  std::string image;
  CompileReport report;
};

/// Prints and compiles the module's kernels, or finds them in the cache. Throws an Error if NVRTC is missing.
Cubin compile_cuda(const Module& module, const Target& target);

/// Machine code for kernels that we did not print.
std::string compile_cuda_source(const std::string& source, const Target& target);

/// What a device of this compute capability (90 for 9.0) can load, using only the features of `target`: its
/// own machine code, or PTX for the driver to finish if the device is newer than NVRTC.
std::string compile_for_device(const Module& module, const Target& target, int capability);

struct NvrtcInstallation {
  std::filesystem::path path;
  int major = 0;
  int minor = 0;
};

/// Loads NVRTC. Throws an Error that says how to get it if it is missing.
NvrtcInstallation nvrtc_installation();

}  // namespace tw
