#include "arrays.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "analysis/solver.h"
#include "runtime/gpu.h"
#include "support/algorithm.h"

namespace tw::python {
namespace {

using nb::dlpack::dtype_code;

nb::dlpack::dtype dlpack_type(Type type) {
  dtype_code code = is_unsigned(type) ? dtype_code::UInt : dtype_code::Int;
  if (is_float(type)) code = type == Type::BF16 ? dtype_code::Bfloat : dtype_code::Float;
  if (type == Type::Bool) code = dtype_code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * bytes_of(type)), 1};
}

std::optional<Type> type_from(nb::dlpack::dtype dtype) {
  for (int number = 0; number < static_cast<int>(Type::Index); ++number) {
    if (dlpack_type(static_cast<Type>(number)) == dtype) return static_cast<Type>(number);
  }
  return std::nullopt;
}

std::string dtype_name(nb::handle array) {
  return nb::str(nb::getattr(array, "dtype", nb::str("unknown"))).c_str();
}

std::string class_name(nb::handle value) {
  return nb::inst_name(value).c_str();
}

[[noreturn]] void fail_read_only(const std::string& name) {
  fail("`{}` is read-only, but the kernel writes it", name);
}

/// For the arrays that NumPy will not export, and that we therefore cannot ask through DLPack.
bool is_flagged_read_only(nb::handle array) {
  return nb::getattr(nb::getattr(array, "flags", nb::none()), "writeable", nb::none()).is(Py_False);
}

/// `exported` is an array or a capsule. Fails for memory, or a type, that DLPack or kernels do not have.
std::optional<Tensor> import_tensor(const std::string& name, nb::handle exported, bool is_written) {
  Tensor tensor;
  if (nb::ndarray<> writable; is_written && nb::try_cast(exported, writable, false)) {
    tensor.memory = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(exported, tensor.memory, false)) {
    if (dtype_name(exported) != "bfloat16") return std::nullopt;
    // NumPy holds this type, which ml_dtypes adds, but cannot export it.
    const std::optional<Tensor> bits = import_tensor(name, exported.attr("view")("uint16"), is_written);
    return bits ? std::optional(Tensor{bits->memory, Type::BF16}) : std::nullopt;
  } else if (is_written) {
    fail_read_only(name);
  }
  constexpr std::array kDevices{nb::device::cpu::value, nb::device::cuda_host::value, nb::device::cuda::value,
                                nb::device::cuda_managed::value};
  if (!contains(kDevices, tensor.memory.device_type())) {
    fail("`{}` is on neither the CPU nor a CUDA device (its DLPack device type is {})", name,
         tensor.memory.device_type());
  }
  const std::optional<Type> type = type_from(tensor.memory.dtype());
  if (!type) return std::nullopt;
  tensor.type = *type;
  return tensor;
}

bool is_aligned(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.memory.data()) % bytes_of(tensor.type) == 0;
}

bool is_dense(const Tensor& tensor) {
  const nb::ndarray<nb::ro>& memory = tensor.memory;
  if (memory.size() == 0) return true;
  int64_t stride = 1;
  for (size_t axis = memory.ndim(); axis-- > 0; stride *= memory.shape_ptr()[axis]) {
    if (memory.shape(axis) > 1 && memory.stride(axis) != stride) return false;
  }
  return is_aligned(tensor);
}

/// The bytes of a tensor, as the solver sees them: `address`, for any values of its variables within
/// `bounds`.
struct Footprint {
  Expr address;
  std::vector<Expr> bounds;
  Expr position;  // in a dense copy
};

Footprint footprint_of(const Tensor& tensor, const std::string& prefix, const void* origin) {
  const nb::ndarray<nb::ro>& memory = tensor.memory;
  Footprint footprint{
      .address = integer(reinterpret_cast<intptr_t>(memory.data()) - reinterpret_cast<intptr_t>(origin)),
      .position = integer(0)};
  const auto add_axis = [&](int64_t length, int64_t stride) {
    const Expr subscript = var(prefix + std::to_string(footprint.bounds.size()));
    footprint.address = footprint.address + subscript * stride;
    footprint.position = footprint.position * length + subscript;
    append(footprint.bounds, {less_equal(integer(0), subscript), less(subscript, integer(length))});
  };
  for (size_t axis = 0; axis < memory.ndim(); ++axis) {
    add_axis(memory.shape_ptr()[axis], memory.stride(axis) * bytes_of(tensor.type));
  }
  add_axis(bytes_of(tensor.type), 1);
  return footprint;
}

/// The first byte, and the one after the last.
std::pair<intptr_t, intptr_t> span_of(const Tensor& tensor) {
  const nb::ndarray<nb::ro>& memory = tensor.memory;
  auto first = reinterpret_cast<intptr_t>(memory.data());
  intptr_t last = first;
  for (size_t axis = 0; axis < memory.ndim(); ++axis) {
    const int64_t reach = (memory.shape_ptr()[axis] - 1) * memory.stride(axis) * bytes_of(tensor.type);
    (reach < 0 ? first : last) += reach;
  }
  return {first, last + bytes_of(tensor.type)};
}

/// Exact, so that two columns of one matrix may be an input and an output.
bool overlap(const Tensor& a, const Tensor& b) {
  if (span_of(a).second <= span_of(b).first || span_of(b).second <= span_of(a).first) return false;
  const Footprint first = footprint_of(a, "a", a.memory.data());
  const Footprint second = footprint_of(b, "b", a.memory.data());
  std::vector<Expr> conditions = concat(first.bounds, second.bounds);
  conditions.push_back(equal(first.address, second.address));
  if (&a == &b) conditions.push_back(less(first.position, second.position));
  return is_satisfiable(conditions);
}

template <typename Owner>
nb::object export_memory(std::unique_ptr<Owner> owner, const Shape& shape, Type type, Device device) {
  void* data = owner->data();
  const nb::capsule keeper(owner.release(),
                           [](void* pointer) noexcept { delete static_cast<Owner*>(pointer); });
  const std::vector<size_t> lengths(shape.begin(), shape.end());
  return nb::cast(nb::ndarray<nb::array_api>(
      data, lengths.size(), lengths.data(), keeper, nullptr, dlpack_type(type),
      device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value, std::max(device.ordinal, 0)));
}

Number read_integer(const std::string& name, nb::handle value) {
  if (int64_t number = 0; nb::try_cast(value, number)) return number;
  if (uint64_t number = 0; nb::try_cast(value, number)) return number;
  if (double number = 0; nb::try_cast(value, number)) return number;
  fail("`{}` is out of range for every type", name);
}

}  // namespace

Device Tensor::device() const {
  const int type = memory.device_type();
  return type == nb::device::cuda::value || type == nb::device::cuda_managed::value
             ? Device{memory.device_id()}
             : Device{};
}

ArrayView Tensor::view() const {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a written array was imported as writable
  return {type,
          {memory.shape_ptr(), memory.ndim()},
          const_cast<void*>(memory.data()),
          {memory.stride_ptr(), memory.ndim()}};
}

void borrow(ArrayOperand& operand, const ArrayArgument& argument, nb::handle stream, bool is_foreign) {
  const auto import_array = [&](nb::handle array) {
    return import_tensor(argument.name,
                         operand.library.attr(is_foreign ? "hand_over" : "export")(array, stream),
                         argument.written);
  };
  std::optional<Tensor> tensor;
  try {
    tensor = import_array(operand.array);
    if (!tensor && !nb::hasattr(operand.array, "dtype")) {
      fail("`{}` must be an array, not {}", argument.name, class_name(operand.array));
    }
    if (!tensor && argument.written && is_flagged_read_only(operand.array)) fail_read_only(argument.name);
    if (!tensor || !(argument.view ? is_aligned(*tensor) : is_dense(*tensor))) {
      operand.original = std::move(tensor);
      operand.copy = operand.library.attr("dense_copy")(operand.array);
      tensor = import_array(operand.copy);
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    fail("`{}` cannot be used as an array: {}", argument.name, nb::str(error.value()).c_str());
  }
  if (!tensor) fail("`{}` has type {}, which kernels do not have", argument.name, dtype_name(operand.array));
  operand.tensor = std::move(*tensor);
}

nb::object make_zeros(nb::handle library, const Signature& signature, size_t place, const Binding& binding,
                      Device device) {
  const ArrayArgument& argument = signature.arrays[place];
  nb::object storage = library.attr("zeros")(binding.shapes[place], name_of(argument.type), device.ordinal);
  if (!argument.view) return storage;
  return library.attr("window")(storage, binding.seen_shapes[place], argument.view->order);
}

void borrow_copy(ArrayOperand& operand, const ArrayArgument& argument, const nb::object& zeros,
                 nb::handle stream, bool is_foreign) {
  operand.library.attr("copy_back")(zeros, operand.copy ? operand.copy : operand.array);
  ArrayOperand copy{.array = zeros, .library = operand.library};
  borrow(copy, argument, stream, is_foreign);
  if (!operand.copy) operand.original = std::move(operand.tensor);
  operand.copy = zeros;
  operand.tensor = std::move(copy.tensor);
}

void check_strided_overlaps(const Signature& signature, const std::vector<ArrayOperand>& operands) {
  const auto given = [&](size_t i) -> const Tensor& {
    return operands[i].original ? *operands[i].original : operands[i].tensor;
  };
  for (size_t written = 0; written < operands.size(); ++written) {
    if (!signature.arrays[written].written || !operands[written].array) continue;
    for (size_t other = 0; other < operands.size(); ++other) {
      const bool has_layout =
          other != written && (signature.arrays[written].view || signature.arrays[other].view);
      if (!operands[other].array || (!has_layout && !operands[written].original && !operands[other].original))
        continue;
      if (!overlap(given(written), given(other))) continue;
      const std::string& name = signature.arrays[written].name;
      if (other == written)
        fail("`{}` is written, so its elements may not share memory with each other", name);
      fail("`{}` is written, so it may not share memory with `{}`", name, signature.arrays[other].name);
    }
  }
}

nb::object allocate(const Shape& shape, Type type, Device device) {
  if (!device.is_cuda())
    return export_memory(std::make_unique<HostArray>("result", type, shape), shape, type, device);
  const DeviceScope scope(device.ordinal);
  auto buffer = std::make_unique<DeviceBuffer>(bytes_of("result", type, shape));
  fill_device(buffer->data(), 0, buffer->bytes());
  return export_memory(std::move(buffer), shape, type, device);
}

NumberOperand read_number(const std::string& name, nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return {nb::cast<double>(value)};
  if (PyBool_Check(value.ptr())) return {int64_t{value.ptr() == Py_True}};
  if (PyLong_Check(value.ptr())) return {read_integer(name, value)};
  if (!nb::hasattr(value, "item")) fail("`{}` must be a real number, not {}", name, class_name(value));
  if (!nb::getattr(value, "ndim", nb::int_(0)).equal(nb::int_(0)))
    fail("`{}` is a single number, not an array", name);

  // A NumPy scalar, or an array of rank 0.
  const nb::object item = value.attr("item")();
  if (nb::hasattr(item, "item")) fail("`{}` has type {}, which kernels do not have", name, dtype_name(value));
  const nb::object type = nb::module_::import_("tilewright._libraries").attr("type_of_number")(value);
  return {read_number(name, item).value, type_named(nb::str(type).c_str())};
}

}  // namespace tw::python
