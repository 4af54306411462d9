// The path of `kernel[blocks, threads](...)`. Once a kernel has met its arguments' types, and they are all
// numbers or arrays on the device, no Python code runs.
#include "cuda/bind.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "cuda/simt_variant.h"
#include "support/error.h"

namespace tw::python {
namespace {

constexpr size_t kMostQuickOperands = 32;

class QuickOperands {
 public:
  QuickOperands(const nb::tuple& arguments, StreamHandle stream) : count_(arguments.size()) {
    are_read_ = count_ <= kMostQuickOperands;
    for (size_t i = 0; are_read_ && i < count_; ++i)
      are_read_ = read_operand(PyTuple_GET_ITEM(arguments.ptr(), i), stream, operands_[i]);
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
    const QuickOperands operands(arguments, read_launch_options(subscript).stream);
    if (!operands || find(operands.all()) != nullptr) return;
    Entry entry{{}, nb::cast<SimtVariant*>(variant), variant};
    for (const Operand& operand : operands.all()) entry.kinds.push_back(operand.kind);
    entries.push_back(std::move(entry));
  }

  std::vector<Entry> entries;
};

/// What the square brackets give.
struct Configuration {
  nb::object kernel;
  const Dispatcher* dispatcher = nullptr;
  nb::object subscript;  // which keeps the stream alive
  LaunchOptions options;

  void call(const nb::args& arguments) const {
    const QuickOperands operands(arguments, options.stream);
    SimtVariant* const variant = operands ? dispatcher->find(operands.all()) : nullptr;
    if (variant != nullptr) {
      variant->launch(options, operands.all());
    } else {
      kernel.attr("_launch")(subscript, arguments);
    }
  }
};

Configuration configure(nb::pointer_and_handle<Dispatcher> kernel, nb::handle subscript) {
  return {nb::borrow(kernel.h), kernel.p, nb::borrow(subscript), read_launch_options(subscript)};
}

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
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def(nb::init<>())
      .def("__getitem__", configure)
      .def("_remember", &Dispatcher::remember);
  nb::class_<Configuration>(module, "Configuration")
      .def("__call__", &Configuration::call)
      .def("__call__", [](const Configuration&, const nb::args&, const nb::kwargs&) {
        throw nb::type_error("a kernel takes its arguments by position, not by name");
      });
}

}  // namespace tw::python
