// What a kernel does with global memory, which decides what its pointers may promise and its barriers must
// do.
#pragma once

#include "ir/module.h"

namespace tw::codegen {

struct Traffic {
  std::set<std::string> written;
  /// Read and written in a kernel whose threads wait for one another, so one may read what another stored.
  std::set<std::string> passed;
};

/// Of the Argument and Workspace buffers, whether they are reached by pointer or through a tensor map.
Traffic traffic_of(const Module& module, const Kernel& kernel);

/// Places in the lists of the module's Signature.
struct PassedArguments {
  std::vector<size_t> arrays, scalars, sizes;
};

/// All but the fixed sizes. Where there are many, only those that the kernel uses: a launch has room for
/// little more than a hundred, and the source would grow as the square of the number of nests.
PassedArguments arguments_passed_to(const Module& module, const Kernel& kernel);

const TensorMap& map_named(const Kernel& kernel, const std::string& name);

}  // namespace tw::codegen
