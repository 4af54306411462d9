// tilewright._native. The package's Python files put the public face on it.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "callable.h"
#include "runtime/libraries.h"
#include "sim/simulator.h"

namespace tw::python {
namespace {

/// A file's name and its text.
using NamedText = std::pair<std::string, std::string>;

std::unique_ptr<Callable> parse(const NamedText& kernel) {
  const nb::gil_scoped_release released;
  return std::make_unique<Callable>(Source(kernel.first, kernel.second), Choices{});
}

std::unique_ptr<Callable> compile(Callable& kernel, std::optional<std::string> target,
                                  std::optional<int> threads, const std::string& schedule,
                                  const std::string& precision, bool is_checked, const nb::dict& numbers) {
  std::map<std::string, Number> values;
  for (const auto& [key, value] : numbers) {
    const std::string name = nb::str(key).c_str();
    values[name] = read_number(name, value).value;
  }
  const nb::gil_scoped_release released;
  Choices choices{.target = std::move(target),
                  .threads = threads,
                  .schedule = choose_schedule(schedule),
                  .precision = parse_precision(precision),
                  .is_checked = is_checked,
                  .follows_sizes = false};
  choices.sizes =
      given_sizes(with_interface_of(kernel.builds().parsed().program, choices.schedule).signature, values);
  auto compiled = std::make_unique<Callable>(kernel.builds().source(), std::move(choices));
  compiled->build_ahead();
  return compiled;
}

std::unique_ptr<Callable> with_precision(Callable& kernel, const std::string& precision) {
  const nb::gil_scoped_release released;
  Choices choices = kernel.builds().choices();
  choices.precision = parse_precision(precision);
  return std::make_unique<Callable>(kernel.builds().source(), std::move(choices));
}

std::vector<std::string> array_names(const Callable& kernel, bool ArrayArgument::*property) {
  std::vector<std::string> names;
  for (const ArrayArgument& array : kernel.signature().arrays) {
    if (array.*property) names.push_back(array.name);
  }
  return names;
}

void define(nb::module_& module) {
  using namespace nb::literals;  // NOLINT(google-build-using-namespace)

  // Kernels that are alive at exit, in a traceback say, are no leak.
  nb::set_leak_warnings(false);
  module.attr("version") = TILEWRIGHT_VERSION;
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<SimulationFault> fault(module, "SimulationFault", error);

  nb::class_<Callable>(module, "Callable")
      .def_static("parse", parse)
      .def("compile", compile, "target"_a.none(), "threads"_a.none(), "schedule"_a, "precision"_a,
           "checked"_a, "numbers"_a)
      .def("with_precision", with_precision)
      .def("call", &Callable::call)
      .def(
          "build_count", [](Callable& kernel) { return kernel.builds().count(); },
          nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro("name", [](const Callable& kernel) { return kernel.signature().name; })
      .def_prop_ro("inputs", [](const Callable& kernel) { return array_names(kernel, &ArrayArgument::read); })
      .def_prop_ro("outputs",
                   [](const Callable& kernel) { return array_names(kernel, &ArrayArgument::written); })
      .def_prop_ro("sizes", [](const Callable& kernel) { return names_of(kernel.signature().sizes); })
      .def_prop_ro("scalars", [](const Callable& kernel) { return names_of(kernel.signature().scalars); })
      .def_prop_ro("warnings", [](Callable& kernel) { return kernel.builds().parsed().warnings; });

  module.def("allocate", [](const Shape& shape, const std::string& type, int device) {
    return allocate(shape, type_named(type).value(), {device});
  });
  module.def("add_site_packages", add_site_packages);
}

}  // namespace
}  // namespace tw::python

NB_MODULE(_native, module) {
  tw::python::define(module);
}
