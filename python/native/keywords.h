// A call's arguments, as Python's vectorcall protocol passes them.
#pragma once

#include <nanobind/nanobind.h>

#include <span>

namespace tw::python {

/// Borrowed, and equally long.
struct Keywords {
  std::span<PyObject* const> names;
  std::span<PyObject* const> values;
};

}  // namespace tw::python
