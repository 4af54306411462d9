#include "numbers.h"

namespace tw::python {
namespace {

namespace nb = nanobind;

Number read_integer(const std::string& name, nb::handle value) {
  if (int64_t number = 0; nb::try_cast(value, number)) return number;
  if (uint64_t number = 0; nb::try_cast(value, number)) return number;
  if (double number = 0; nb::try_cast(value, number)) return number;
  fail("`{}` is out of range for every type", name);
}

}  // namespace

NumberOperand read_number(const std::string& name, nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return {nb::cast<double>(value)};
  if (PyBool_Check(value.ptr())) return {int64_t{value.ptr() == Py_True}};
  if (PyLong_Check(value.ptr())) return {read_integer(name, value)};
  if (!nb::hasattr(value, "item"))
    fail("`{}` must be a real number, not {}", name, nb::inst_name(value).c_str());
  if (!nb::getattr(value, "ndim", nb::int_(0)).equal(nb::int_(0)))
    fail("`{}` is a single number, not an array", name);

  // A NumPy scalar, or an array of rank 0.
  const nb::object item = value.attr("item")();
  if (nb::hasattr(item, "item")) fail("`{}` has type {}, which kernels do not have", name, dtype_name(value));
  const nb::object type = nb::module_::import_("tilewright._libraries").attr("type_of_number")(value);
  return {read_number(name, item).value, type_named(nb::str(type).c_str())};
}

std::string dtype_name(nb::handle value) {
  return nb::str(nb::getattr(value, "dtype", nb::str("unknown"))).c_str();
}

}  // namespace tw::python
