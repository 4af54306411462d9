// `Caller`, the base class of Python's kernels. It takes calls by the vectorcall protocol, since packing
// the keywords into a dict costs as much as all the rest of a repeated call.
#pragma once

#include <nanobind/nanobind.h>

namespace tw::python {

/// A subclass has the methods `_call_with_precision(keywords)` and `_name_results(list)`.
void bind_caller(nanobind::module_& module);

}  // namespace tw::python
