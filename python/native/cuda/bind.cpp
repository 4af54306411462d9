#include "cuda/bind.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "cuda/dispatcher.h"
#include "cuda/simt_variant.h"
#include "support/error.h"

namespace tw::python {
namespace {

void launch_prepared(SimtVariant& variant, nb::handle subscript, const nb::tuple& arguments) {
  const LaunchOptions options = read_launch_options(subscript);
  std::vector<Operand> operands(arguments.size());
  for (size_t i = 0; i < operands.size(); ++i)
    ensure(read_operand(arguments[i], options.stream, operands[i]), "Python has prepared each argument");
  variant.launch(options, operands);
}

}  // namespace

void bind_cuda(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("cuda");
  bind_operands(module);
  bind_cuda_driver(module);
  nb::class_<SimtVariant>(module, "Variant")
      .def(nb::init<nb::handle, nb::tuple, bool>())
      .def("launch", launch_prepared)
      .def("most_cooperative_blocks",
           [](SimtVariant& variant, nb::handle subscript) {
             return variant.most_cooperative_blocks(read_launch_options(subscript));
           })
      .def("resources_on", &SimtVariant::resources_on)
      .def("source", &SimtVariant::source)
      .def("ir", [](const SimtVariant& variant) { return to_string(variant.module()); });
  bind_dispatcher(module);
}

}  // namespace tw::python
