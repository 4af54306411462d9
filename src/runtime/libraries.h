// Where optional libraries are looked for: NVIDIA's toolkits, conda environments and Python wheels.
#pragma once

#include <optional>
#include <vector>

#include "support/dynamic_library.h"

namespace tw {

/// The site-packages directories that exist, best first: those added below, the one that holds this program,
/// then those of $VIRTUAL_ENV, of the interpreter that hosts us, of the .venv in the checkout that holds this
/// program, of $CONDA_PREFIX and of the python3 on PATH. No interpreter is started to find them.
std::vector<std::filesystem::path> site_packages();

/// For the Python package, which knows its own sys.path.
void add_site_packages(const std::filesystem::path& directory);

/// 13, or 12 if the driver is too old for that.
int newest_cuda_major();

/// The files that may be NVIDIA's library `name` ("nvrtc", "cublas") of a CUDA that the driver supports, best
/// first. A bare file name stands for the loader's own search.
std::vector<std::filesystem::path> nvidia_library_candidates(const std::string& name);

/// The first candidate that loads.
/// Libraries that it needs and that lie beside it (nvrtc-builtins, cublasLt) are loaded with it.
std::optional<DynamicLibrary> open_nvidia_library(const std::string& name);

}  // namespace tw
