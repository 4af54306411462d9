// tilewright._native. The package's Python files put the public face on it.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "callable.h"
#include "caller.h"
#include "cuda/bind.h"
#include "draft.h"
#include "numbers.h"
#include "runtime/libraries.h"
#include "sim/simulator.h"
#include "steps/refused_step.h"
#include "storage.h"

namespace tw::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

std::unique_ptr<Callable> parse(const std::string& name, const std::string& text) {
  return std::make_unique<Callable>(std::make_shared<KernelText>(Source(name, text)), Choices{});
}

/// `schedule` is a word for `choose_schedule`, unless there are `steps`.
std::unique_ptr<Callable> derive(Callable& kernel, const nb::dict& numbers, std::optional<std::string> target,
                                 std::optional<int> threads, const std::string& schedule,
                                 const std::optional<std::string>& steps, const std::string& precision,
                                 bool is_checked, bool is_compiled) {
  Choices choices;
  choices.target = std::move(target);
  choices.threads = threads;
  choices.precision = parse_precision(precision);
  choices.is_checked = is_checked;
  choices.follows_sizes = !is_compiled && !steps;
  for (const auto& [key, value] : numbers) {
    const std::string name = nb::str(key).c_str();
    choices.numbers[name] = read_number(name, value);
  }
  const nb::gil_scoped_release released;
  choices.schedule =
      steps ? ScheduleChoice{.kind = ScheduleChoice::Kind::Written, .text = Source("steps", *steps)}
            : choose_schedule(schedule);
  return std::make_unique<Callable>(kernel.builds().text(), std::move(choices));
}

std::vector<std::string> array_names(const Callable& kernel, bool ArrayArgument::*property) {
  std::vector<std::string> names;
  for (const ArrayArgument& array : kernel.signature().arrays) {
    if (array.*property) names.push_back(array.name);
  }
  return names;
}

std::vector<std::pair<std::string, std::string_view>> argument_types(const Callable& kernel) {
  std::vector<std::pair<std::string, std::string_view>> types;
  const auto note = [&](const auto& argument) { types.emplace_back(argument.name, name_of(argument.type)); };
  std::ranges::for_each(kernel.signature().arrays, note);
  std::ranges::for_each(kernel.signature().scalars, note);
  return types;
}

std::vector<std::string> lines_of(const Schedule& schedule) {
  std::vector<std::string> lines;
  for (const Step& step : schedule) lines.push_back(to_string(step));
  return lines;
}

std::optional<std::vector<std::string>> written_steps(Callable& kernel) {
  const std::optional<Source>& text = kernel.builds().choices().schedule.text;
  return text ? std::optional(lines_of(parse_schedule(*text))) : std::nullopt;
}

/// The sizes, the names of the types, and whether the arrays are on a GPU.
std::tuple<SizeValues, std::map<std::string, std::string_view>, bool> settle(Callable& kernel,
                                                                             const nb::dict& arguments) {
  std::vector<PyObject*> names;
  std::vector<PyObject*> values;
  for (const auto& [name, value] : arguments) {
    names.push_back(name.ptr());
    values.push_back(value.ptr());
  }
  const auto [sizes, types, device] = kernel.settle({names, values});
  std::map<std::string, std::string_view> type_names;
  for (const auto& [name, type] : types) type_names[name] = name_of(type);
  return {sizes, type_names, device.is_cuda()};
}

void save_array(const std::string& name, nb::object array, const std::filesystem::path& path) {
  const ArrayArgument argument{.name = name, .read = true};
  ArrayOperand operand{.array = std::move(array)};
  read_array(operand, argument, nullptr);
  const Tensor& tensor = operand.tensor;
  StreamHandle stream =
      tensor.device.is_cuda() ? operand.library->current_stream(tensor).value_or(nullptr) : nullptr;
  if (needs_dense_copy(operand, argument)) use_dense_copy(operand, argument, stream);
  write_npy(path, copy_on_host(name, tensor, stream));
}

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<SimulationFault> fault(module, "SimulationFault", error);
  const nb::exception<RefusedStep> refusal(module, "Refusal", error);
  error.attr("__doc__") =
      "A mistake in a kernel, a schedule or a call. The message names the place and the cause.";
  fault.attr("__doc__") = "The simulator found a race, a bad access or a deadlock.";
  refusal.attr("__doc__") =
      "A step is not legal. It has the `step`, its `number`, the `reason` and a `remedy`.";
  // The newest translator is tried first.
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* refusal_class) {
        try {
          std::rethrow_exception(thrown);
        } catch (const RefusedStep& refused) {
          const nb::handle type(static_cast<PyObject*>(refusal_class));
          const auto text = [](const std::string& bytes) {
            return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
          };
          const nb::object raised = type(text(refused.what()));
          raised.attr("step") = text(to_string(refused.refusal.step));
          raised.attr("number") = refused.refusal.number;
          raised.attr("reason") = text(refused.refusal.reason);
          raised.attr("remedy") = text(refused.refusal.remedy);
          PyErr_SetObject(type.ptr(), raised.ptr());
        }
      },
      refusal.ptr());
}

void bind_kernels(nb::module_& module) {
  nb::class_<Callable>(module, "Callable")
      .def_static("parse", parse, WithoutGil())
      .def("derive", derive, "numbers"_a, "target"_a.none(), "threads"_a.none(), "schedule"_a,
           "steps"_a.none(), "precision"_a, "checked"_a, "compiled"_a)
      .def("settle", settle)
      .def("build_ahead", &Callable::build_ahead, WithoutGil())
      .def(
          "build_count", [](Callable& kernel) { return kernel.builds().count(); }, WithoutGil())
      .def(
          "source", [](Callable& kernel) { return source_of(kernel.builds().variant()); }, WithoutGil())
      .def(
          "plan", [](Callable& kernel) { return lines_of(kernel.builds().variant().plan.schedule); },
          WithoutGil())
      .def_prop_ro("name", [](const Callable& kernel) { return kernel.signature().name; })
      .def_prop_ro("inputs", [](const Callable& kernel) { return array_names(kernel, &ArrayArgument::read); })
      .def_prop_ro("outputs",
                   [](const Callable& kernel) { return array_names(kernel, &ArrayArgument::written); })
      .def_prop_ro("sizes", [](const Callable& kernel) { return names_of(kernel.signature().sizes); })
      .def_prop_ro("scalars", [](const Callable& kernel) { return names_of(kernel.signature().scalars); })
      .def_prop_ro("written_steps", written_steps)
      .def_prop_ro("types", argument_types)
      .def_prop_ro("untyped", [](Callable& kernel) { return kernel.builds().text()->parsed.untyped_inputs; })
      .def_prop_ro("warnings", [](Callable& kernel) { return kernel.builds().text()->parsed.warnings; });
  bind_caller(module);
}

void bind_steps(nb::module_& module) {
  nb::class_<Draft>(module, "Draft")
      .def_static(
          "of", [](Callable& kernel) { return Draft(kernel.builds()); }, WithoutGil())
      .def("then", &Draft::then, WithoutGil())
      .def_prop_ro("steps", [](const Draft& draft) { return lines_of(draft.steps()); })
      .def_prop_ro("tree", [](const Draft& draft) { return to_string(draft.program()); });
  module.def("step_table", [] {
    std::vector<std::tuple<std::string_view, std::string_view, std::string_view>> table;
    for (const StepHelp& step : step_help()) table.emplace_back(step.name, step.usage, step.summary);
    return table;
  });
}

void bind_memory(nb::module_& module) {
  nb::class_<Storage>(module, "Storage")
      .def_static(
          "allocate",
          [](const Shape& shape, const std::string& type, int device) {
            return std::make_unique<Storage>(shape, type_named(type).value(), Device{device});
          },
          WithoutGil())
      .def_prop_ro("address", [](const Storage& storage) { return std::bit_cast<uintptr_t>(storage.data()); })
      .def("export", [](nb::pointer_and_handle<Storage> storage, const std::string& type, const Shape& shape,
                        const Shape& strides, int device) {
        return export_memory(storage.h, storage.p->data(), type_named(type).value(), shape, strides,
                             {device});
      });
  module.def("save_array", save_array);
}

void define(nb::module_& module) {
  // Kernels that are alive at exit, in a traceback say, are no leak.
  nb::set_leak_warnings(false);
  module.attr("version") = TILEWRIGHT_VERSION;
  bind_errors(module);
  bind_kernels(module);
  bind_steps(module);
  bind_memory(module);
  bind_cuda(module);
  module.def("add_site_packages", add_site_packages);
}

}  // namespace
}  // namespace tw::python

NB_MODULE(_native, module) {
  tw::python::define(module);
}
