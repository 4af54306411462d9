// tilewright._native.cuda: what tilewright.cuda needs of the compiler, the simulator and the driver.
#pragma once

#include <nanobind/nanobind.h>

namespace tw::python {

void bind_cuda(nanobind::module_& parent);

/// CUDA's memory, streams and events, with addresses and handles as integers.
void bind_cuda_driver(nanobind::module_& module);

}  // namespace tw::python
