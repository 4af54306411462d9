// A module's kernels, built by an OpenCL device's own compiler.
#pragma once

#include "ir/module.h"
#include "runtime/opencl_devices.h"

namespace tw::opencl {

/// From the cache of binaries, if that has one that the device takes. Throws an Error that names what the
/// device lacks, or gives its compiler's messages.
Owned build_program(const Device& device, Handle context, const Module& module, const Target& target);

}  // namespace tw::opencl
