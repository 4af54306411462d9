#include "cuda/launch_operands.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "library.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::python {
namespace {

// CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
constexpr simt::Extents kMostBlocks{(int64_t{1} << 31) - 1, 65535, 65535};
constexpr simt::Extents kMostThreads{1024, 1024, 64};
constexpr int64_t kMostThreadsInBlock = 1024;
constexpr int64_t kMostSharedBytes = 1 << 30;  // beyond any GPU's, which a launch checks

PyTypeObject* device_array_type = nullptr;
std::vector<std::pair<PyTypeObject*, Type>> numpy_number_types;
std::vector<PyTypeObject*> foreign_array_types;

[[noreturn]] void fail_type(std::string_view wanted, nb::handle found) {
  throw nb::type_error(fmt::format("{}, not {}", wanted, nb::repr(found).c_str()).c_str());
}

/// One that is too large for 64 bits becomes the largest.
std::optional<int64_t> whole_number(nb::handle value) {
  if (PyIndex_Check(value.ptr()) == 0) return std::nullopt;
  const Py_ssize_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (number != -1 || PyErr_Occurred() == nullptr) return number;
  PyErr_Clear();
  return std::nullopt;
}

simt::Extents read_extents(nb::handle given, const char* name, const simt::Extents& limits) {
  PyObject* single = given.ptr();
  const bool is_list = PyTuple_Check(single) || PyList_Check(single);
  const Py_ssize_t count = is_list ? PySequence_Fast_GET_SIZE(single) : 1;
  PyObject* const* items = is_list ? PySequence_Fast_ITEMS(single) : &single;
  if (count < 1 || count > 3) fail("the {} have 1 to 3 dimensions, not {}", name, count);
  simt::Extents extents{1, 1, 1};
  for (Py_ssize_t axis = 0; axis < count; ++axis) {
    const std::optional<int64_t> extent = whole_number(items[axis]);
    if (!extent) fail_type(fmt::format("the {} are an integer or a tuple of 1 to 3 integers", name), given);
    if (*extent < 1 || *extent > limits[axis])
      fail("the {} along {} number from 1 to {}, not {}", name, "xyz"[axis], limits[axis], *extent);
    extents[axis] = *extent;
  }
  return extents;
}

StreamHandle read_stream(nb::handle stream) {
  if (stream.is_none() || whole_number(stream) == 0) return nullptr;
  static const nb::handle own_address = PyUnicode_InternFromString("_stream_address");
  std::optional<int64_t> handle = whole_number(nb::getattr(stream, own_address, nb::none()));
  if (!handle && nb::hasattr(stream, "__cuda_stream__"))
    handle = whole_number(nb::object(stream.attr("__cuda_stream__")()[1]));
  if (!handle) fail_type("the stream is 0, comes from cuda.stream(), or has __cuda_stream__", stream);
  return reinterpret_cast<StreamHandle>(*handle);
}

bool set_number(Operand& operand, Type type, Value value) {
  operand.kind = -1 - static_cast<int>(type);
  operand.type = type;
  operand.bits = value.integer;
  return true;
}

bool read_numpy_number(PyObject* object, Type type, Operand& operand) {
  Py_buffer bytes;
  if (PyObject_GetBuffer(object, &bytes, PyBUF_SIMPLE) != 0) throw nb::python_error();
  set_number(operand, type, load_element(type, bytes.buf));
  PyBuffer_Release(&bytes);
  return true;
}

bool is_column_major(const Tensor& tensor) {
  int64_t stride = bytes_of(tensor.type);
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape()[axis] != 1 && tensor.strides()[axis] != stride) return false;
    stride *= tensor.shape()[axis];
  }
  return true;
}

bool read_foreign_array(nb::handle array, StreamHandle stream, Operand& operand) {
  const Library& library = library_of(array);
  Tensor tensor;
  if (!library.is_known() || !library.read(array, tensor, stream) || !tensor.device.is_cuda() ||
      tensor.rank > kMostOperandAxes || tensor.is_empty() || !tensor.is_aligned()) {
    return false;
  }
  // Our streams all wait for the default one.
  if (StreamHandle producer = library.current_stream(tensor).value_or(stream);
      producer != nullptr && producer != stream)
    return false;
  const int layout = tensor.is_dense() ? 0 : is_column_major(tensor) ? 1 : 2;
  operand.kind = -(static_cast<int64_t>(tensor.rank + 1) << 16 | layout << 8 | static_cast<int>(tensor.type));
  operand.bits = reinterpret_cast<int64_t>(tensor.data);
  operand.shape = operand.foreign_axes.data();
  operand.strides = operand.shape + tensor.rank;
  std::ranges::copy(tensor.strides(), std::ranges::copy(tensor.shape(), operand.foreign_axes.begin()).out);
  return true;
}

}  // namespace

LaunchOptions read_launch_options(nb::handle subscript) {
  const Py_ssize_t count = PyTuple_Check(subscript.ptr()) ? PyTuple_GET_SIZE(subscript.ptr()) : 1;
  if (count < 2 || count > 4)
    fail("a launch is kernel[blocks, threads](...), and may add a stream and the bytes of shared memory");
  const auto item = [&](Py_ssize_t place) { return nb::handle(PyTuple_GET_ITEM(subscript.ptr(), place)); };
  LaunchOptions options{{read_extents(item(0), "blocks of a grid", kMostBlocks),
                         read_extents(item(1), "threads of a block", kMostThreads)}};
  const auto [x, y, z] = options.geometry.threads;
  if (x * y * z > kMostThreadsInBlock)
    fail("a block has at most {} threads, not {} x {} x {} = {}", kMostThreadsInBlock, x, y, z, x * y * z);
  if (count > 2) options.stream = read_stream(item(2));
  if (count > 3) {
    const std::optional<int64_t> bytes = whole_number(item(3));
    if (!bytes) fail_type("the bytes of shared memory are an integer", item(3));
    if (*bytes < 0 || *bytes > kMostSharedBytes) fail("no block has {} bytes of shared memory", *bytes);
    options.geometry.dynamic_shared_bytes = *bytes;
  }
  return options;
}

bool read_operand(nb::handle argument, StreamHandle stream, Operand& operand) {
  PyObject* const object = argument.ptr();
  if (PyFloat_CheckExact(object))
    return set_number(operand, Type::F64, Value::from_real(PyFloat_AS_DOUBLE(object)));
  if (PyBool_Check(object)) return set_number(operand, Type::Bool, {object == Py_True});
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 && set_number(operand, Type::I64, {number});
  }
  if (PyObject_TypeCheck(object, device_array_type) && nb::inst_ready(argument)) {
    const DeviceArray& array = *nb::inst_ptr<DeviceArray>(argument);
    operand.kind = array.kind;
    operand.bits = static_cast<int64_t>(array.address);
    operand.shape = array.shape.data();
    operand.strides = array.strides.data();
    return true;
  }
  for (const auto& [python_type, type] : numpy_number_types) {
    if (Py_TYPE(object) == python_type) return read_numpy_number(object, type, operand);
  }
  return contains(foreign_array_types, Py_TYPE(object)) && read_foreign_array(argument, stream, operand);
}

void bind_operands(nb::module_& module) {
  module.def(
      "stream_address", [](nb::handle stream) { return reinterpret_cast<uintptr_t>(read_stream(stream)); },
      nb::arg().none());
  const auto array = nb::class_<DeviceArray>(module, "DeviceArray")
                         .def(nb::init<uintptr_t, std::vector<int64_t>, std::vector<int64_t>, int64_t>())
                         .def_ro("_address", &DeviceArray::address);
  device_array_type = reinterpret_cast<PyTypeObject*>(array.ptr());
  module.def("add_array_type", [](nb::handle python_type) {
    auto* const type = reinterpret_cast<PyTypeObject*>(python_type.ptr());
    if (contains(foreign_array_types, type)) return;
    python_type.inc_ref();  // or another might get its address
    foreign_array_types.push_back(type);
  });
  module.def("add_number_type", [](nb::handle python_type, const std::string& name) {
    numpy_number_types.emplace_back(reinterpret_cast<PyTypeObject*>(python_type.ptr()),
                                    type_named(name).value());
  });
}

}  // namespace tw::python
