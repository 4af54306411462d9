// `Caller`, the base class of Python's kernels. A __call__ written in Python would pack and unpack the
// keywords twice more, which costs as much as all the rest of a call.
#pragma once

#include <nanobind/nanobind.h>

namespace tw::python {

/// A subclass has the methods `_call_with_precision(keywords)` and `_name_results(list)`.
void bind_caller(nanobind::module_& module);

}  // namespace tw::python
