// The vendor libraries that kernels are measured against. They are loaded at run time, and never unloaded.
#pragma once

#include "measure/product.h"
#include "runtime/executable.h"

namespace tw {

struct PeerLibrary {
  std::string name;     // "OpenBLAS"
  std::string version;  // "0.3.30"
  std::string kernels;  // which code it chose, if it says: "Haswell"
  std::string path;
  /// Why a ratio to it may flatter us.
  std::vector<std::string> warnings;
  /// On arrays in the device's memory. On a GPU it only enqueues the work. Only cuBLAS has 16-bit types and
  /// TF32.
  std::function<void(const Product& product, const void* a, const void* b, void* c)> multiply;
};

/// Prefers the current builds in Python wheels to the system's, and uses as many threads as `target` does.
/// It changes the environment for a moment, so no other thread may be running. Throws an Error that says how
/// to get the library if there is none.
PeerLibrary load_openblas(const Target& target);

/// Works in `stream`, and may be captured in a graph after a first call. Throws as `load_openblas` does.
PeerLibrary load_cublas(StreamHandle stream);

/// What is wrong with an OpenBLAS of this version and core name as a rival on `machine`.
std::vector<std::string> openblas_warnings(const std::string& version, const std::string& core,
                                           const CpuMachine& machine);

}  // namespace tw
