#include "caller.h"

#include <nanobind/stl/string_view.h>

#include "callable.h"

namespace tw::python {
namespace {

PyObject* call_caller(PyObject* self, PyObject* const* values, size_t positional, PyObject* names);

struct Caller {
  explicit Caller(const nb::object& given) : owner(given), callable(nb::cast<Callable*>(given)) {}

  vectorcallfunc entry = call_caller;
  nb::object owner;
  Callable* callable;
};

void construct_caller(nb::pointer_and_handle<Caller> self, const nb::object& callable) {
  new (self.p) Caller(callable);
  // Only now is the place of `entry` known. Python 3.11 would not pass the flag on to subclasses anyway.
  PyTypeObject* const type = Py_TYPE(self.h.ptr());
  type->tp_vectorcall_offset =
      reinterpret_cast<char*>(&self.p->entry) - reinterpret_cast<char*>(self.h.ptr());
  if (type->tp_call == PyVectorcall_Call) type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}

/// Anything but text is the kernel's own argument of that name.
bool names_precision(const Keywords& keywords) {
  for (size_t i = 0; i < keywords.names.size(); ++i) {
    if (PyUnicode_Check(keywords.values[i]) &&
        nb::cast<std::string_view>(nb::handle(keywords.names[i])) == "precision")
      return true;
  }
  return false;
}

nb::object call_with(nb::handle self, const Keywords& keywords) {
  if (names_precision(keywords)) {
    const nb::dict arguments;
    for (size_t i = 0; i < keywords.names.size(); ++i)
      arguments[nb::handle(keywords.names[i])] = nb::handle(keywords.values[i]);
    return self.attr("_call_with_precision")(arguments);
  }
  Callable& callable = *nb::inst_ptr<Caller>(self)->callable;
  nb::object results = callable.call(keywords);
  return callable.output_count() == 1 ? results : self.attr("_name_results")(results);
}

PyObject* call_caller(PyObject* self, PyObject* const* values, size_t positional, PyObject* names) try {
  if (PyVectorcall_NARGS(positional) != 0)
    throw nb::type_error("a kernel takes each argument by name, as in kernel(a=a, b=b)");
  if (names == nullptr) return call_with(self, {}).release().ptr();
  const auto count = static_cast<size_t>(PyTuple_GET_SIZE(names));
  return call_with(self, {{PySequence_Fast_ITEMS(names), count}, {values, count}}).release().ptr();
} catch (...) {
  // Only a function of nanobind's turns an exception into Python's.
  static const nb::handle raise =
      nb::cpp_function([] { std::rethrow_exception(std::current_exception()); }).release();
  return PyObject_CallNoArgs(raise.ptr());
}

}  // namespace

void bind_caller(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots{
      {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)}, {0, nullptr}}};
  nb::class_<Caller>(module, "Caller", nb::type_slots(slots.data())).def("__init__", construct_caller);
}

}  // namespace tw::python
