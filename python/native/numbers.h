// Python's numbers as a kernel's sizes and scalars.
#pragma once

#include <nanobind/nanobind.h>

#include "builds.h"

namespace tw::python {

NumberOperand read_number(const std::string& name, nanobind::handle value);

/// Of its dtype, for messages.
std::string dtype_name(nanobind::handle value);

}  // namespace tw::python
