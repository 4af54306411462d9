// The two kinds of back end that compile. `build_module` chooses among these and the simulator.
#pragma once

#include "runtime/executable.h"

namespace tw {

std::unique_ptr<Executable> build_for_cpu(Module module, const Target& target);
std::unique_ptr<Executable> build_for_runner(Module module, const Target& target);
std::unique_ptr<Executable> build_for_gpu(Module module, const Target& target);

/// The target's, or 1 if the module has no loop for them to share.
int threads_for(const Module& module, const Target& target);

/// Whether every array of the call starts at a multiple of `alignment` bytes.
bool are_aligned(const Arguments& arguments, int alignment);

}  // namespace tw
