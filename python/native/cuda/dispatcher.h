// The path of `kernel[blocks, threads](...)`. Once a kernel has met its arguments' types, and they are all
// numbers or arrays on the device, no Python code runs.
#pragma once

#include <nanobind/nanobind.h>

namespace tw::python {

void bind_dispatcher(nanobind::module_& module);

}  // namespace tw::python
