// The thread-level IR, from the tuples that tilewright/cuda/_ir.py defines.
#pragma once

#include <nanobind/nanobind.h>

#include "ir/module.h"

namespace tw::python {

/// Of an _ir.Kernel. The result is verified.
Module read_simt_module(nanobind::handle kernel);

}  // namespace tw::python
