// The driver alone takes most of the time that a launch may. So the subscript and the call are CPython's own
// slots: through nanobind's functions and instances they take twice as long.
#include "cuda/dispatcher.h"

#include <structmember.h>

#include <algorithm>

#include "cuda/simt_variant.h"
#include "support/error.h"

namespace tw::python {
namespace {

using Objects = std::span<PyObject* const>;

constexpr size_t kMostQuickOperands = 32;

class QuickOperands {
 public:
  QuickOperands(Objects arguments, StreamHandle stream)
      : count_(arguments.size()), are_read_(count_ <= kMostQuickOperands) {
    for (size_t i = 0; are_read_ && i < count_; ++i)
      are_read_ = read_operand(arguments[i], stream, operands_[i]);
  }

  explicit operator bool() const { return are_read_; }
  [[nodiscard]] std::span<const Operand> all() const { return {operands_.data(), count_}; }

 private:
  size_t count_;
  bool are_read_;
  std::array<Operand, kMostQuickOperands> operands_;
};

struct Dispatcher {
  struct Entry {
    std::vector<int64_t> kinds;
    SimtVariant* variant = nullptr;
    nb::object owner;
  };

  [[nodiscard]] SimtVariant* find(std::span<const Operand> operands) const {
    for (const Entry& entry : entries) {
      if (std::ranges::equal(entry.kinds, operands, {}, {}, &Operand::kind)) return entry.variant;
    }
    return nullptr;
  }

  void remember(nb::handle subscript, const nb::tuple& arguments, const nb::object& variant) {
    const QuickOperands operands({PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()},
                                 read_launch_options(subscript).stream);
    if (!operands || find(operands.all()) != nullptr) return;
    Entry entry{{}, nb::cast<SimtVariant*>(variant), variant};
    for (const Operand& operand : operands.all()) entry.kinds.push_back(operand.kind);
    entries.push_back(std::move(entry));
  }

  std::vector<Entry> entries;
};

/// What the square brackets give. It owns its two objects.
struct Configuration {
  PyObject head;
  vectorcallfunc call;
  PyObject* kernel;
  PyObject* subscript;  // which keeps the stream alive
  LaunchOptions options;
};

PyTypeObject* configuration_type = nullptr;

/// In a `catch`. It throws once more, within a function of nanobind's, which knows each one's class in
/// Python.
PyObject* raise_in_python() {
  const std::exception_ptr caught = std::current_exception();
  return PyObject_CallNoArgs(nb::cpp_function([caught] { std::rethrow_exception(caught); }).ptr());
}

PyObject* call_configuration(PyObject* self, PyObject* const* items, size_t flagged_count,
                             PyObject* names) try {
  if (names != nullptr && PyTuple_GET_SIZE(names) != 0)
    throw nb::type_error("a kernel takes its arguments by position, not by name");
  const Configuration& launch = *reinterpret_cast<Configuration*>(self);
  const Objects arguments(items, PyVectorcall_NARGS(flagged_count));
  const QuickOperands operands(arguments, launch.options.stream);
  if (auto* variant = operands ? nb::inst_ptr<Dispatcher>(launch.kernel)->find(operands.all()) : nullptr) {
    variant->launch(launch.options, operands.all());
  } else {
    nb::list given;
    for (PyObject* argument : arguments) given.append(nb::handle(argument));
    nb::handle(launch.kernel).attr("_launch")(nb::handle(launch.subscript), nb::tuple(given));
  }
  Py_RETURN_NONE;
} catch (...) {
  return raise_in_python();
}

PyObject* configure(PyObject* kernel, PyObject* subscript) try {
  ensure(nb::inst_ready(kernel), "a kernel has been initialised");
  const LaunchOptions options = read_launch_options(subscript);
  Configuration* const made = PyObject_New(Configuration, configuration_type);
  if (made == nullptr) return nullptr;
  *made = {made->head, call_configuration, Py_NewRef(kernel), Py_NewRef(subscript), options};
  return &made->head;
} catch (...) {
  return raise_in_python();
}

void free_configuration(Configuration* configuration) {
  Py_DECREF(configuration->kernel);
  Py_DECREF(configuration->subscript);
  PyObject_Free(configuration);
  Py_DECREF(configuration_type);
}

PyObject* make_configuration_type() {
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Configuration, call), READONLY, nullptr}, {}}};
  std::array<PyType_Slot, 4> slots{{{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(free_configuration)},
                                    {Py_tp_members, members.data()},
                                    {}}};
  PyType_Spec description{
      "tilewright._native.cuda.Configuration", sizeof(Configuration), 0,
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
      slots.data()};
  PyObject* const type = PyType_FromSpec(&description);
  if (type == nullptr) throw nb::python_error();
  return type;
}

}  // namespace

void bind_dispatcher(nb::module_& module) {
  configuration_type = reinterpret_cast<PyTypeObject*>(make_configuration_type());
  module.attr("Configuration") = nb::handle(configuration_type);
  static const std::array<PyType_Slot, 2> slots{{{Py_mp_subscript, reinterpret_cast<void*>(configure)}, {}}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots.data()))
      .def(nb::init<>())
      .def("_remember", &Dispatcher::remember);
}

}  // namespace tw::python
