// HIP source to a code object, by hipRTC or by clang.
#pragma once

#include <filesystem>

#include "ir/module.h"
#include "support/dynamic_library.h"
#include "targets/target.h"

namespace tw::hip {

/// $ROCM_PATH, if it is set, and /opt/rocm.
std::vector<std::filesystem::path> rocm_roots();

/// A clang that needs no ROCm to build for AMD's GPUs, which is one of version 17 or later.
std::optional<std::filesystem::path> find_clang();

struct CodeObject {
  std::string image;
  std::string messages;  // warnings, and what each kernel takes of the machine

  /// For each lane of the neediest kernel: spills, and private arrays that did not stay in registers.
  [[nodiscard]] int64_t scratch_bytes() const;
};

/// Prints and compiles the module's kernels, or finds them in the cache. It needs no ROCm and no device.
/// Throws an Error if there is no clang.
CodeObject compile_with_clang(const Module& module, const Target& target);

/// The same by the hipRTC that belongs to `runtime`, or by clang if it has none.
std::string compile_for(const DynamicLibrary& runtime, const Module& module, const Target& target);
/// Which of them that is. Throws an Error that says what to install if there is neither.
std::string describe_compiler(const DynamicLibrary& runtime);

}  // namespace tw::hip
