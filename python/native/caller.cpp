#include "caller.h"

#include "callable.h"

namespace tw::python {
namespace {

struct Caller {
  explicit Caller(const nb::object& given) : owner(given), callable(nb::cast<Callable*>(given)) {}

  nb::object owner;
  Callable* callable;
};

/// `call`, as a function of nanobind's, which turns exceptions into Python's.
PyObject* bound_call = nullptr;

nb::object call(nb::pointer_and_handle<Caller> self, nb::handle positional, nb::handle keywords) {
  static PyObject* const precision = PyUnicode_InternFromString("precision");
  if (PyTuple_GET_SIZE(positional.ptr()) != 0)
    throw nb::type_error("a kernel takes each argument by name, as in kernel(a=a, b=b)");
  if (keywords.is_none()) {
    keywords = {};
  } else if (PyObject* value = PyDict_GetItem(keywords.ptr(), precision); value && PyUnicode_Check(value)) {
    return self.h.attr("_call_with_precision")(keywords);  // anything but text is the kernel's own argument
  }
  nb::object results = self.p->callable->call(keywords);
  return self.p->callable->output_count() == 1 ? results : self.h.attr("_name_results")(results);
}

PyObject* call_slot(PyObject* self, PyObject* positional, PyObject* keywords) {
  const std::array<PyObject*, 3> arguments{self, positional, keywords != nullptr ? keywords : Py_None};
  return PyObject_Vectorcall(bound_call, arguments.data(), arguments.size(), nullptr);
}

}  // namespace

void bind_caller(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots{
      {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {0, nullptr}}};
  nb::class_<Caller>(module, "Caller", nb::type_slots(slots.data())).def(nb::init<const nb::object&>());
  bound_call = nb::cpp_function(call, nb::arg(), nb::arg(), nb::arg().none()).release().ptr();
}

}  // namespace tw::python
