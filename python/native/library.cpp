#include "library.h"

#include <dlfcn.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "storage.h"

namespace tw::python {
namespace {

/// Never freed, so that it may be static.
nb::handle interned(const char* name) {
  return PyUnicode_InternFromString(name);
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object attribute(nb::handle object, nb::handle name) {
  return checked(PyObject_GetAttr(object.ptr(), name.ptr()));
}

/// CUDA has two handles for the default stream.
StreamHandle stream_numbered(uintptr_t number) {
  constexpr uintptr_t kLegacyStream = 1;
  return std::bit_cast<StreamHandle>(number == kLegacyStream ? 0 : number);
}

/// Of a NumPy dtype, which CuPy uses too. Arrays of one type mostly share one object.
std::optional<Type> type_of_dtype(nb::handle dtype) {
  constexpr size_t kMostRemembered = 64;
  static auto& known = *new std::vector<std::pair<nb::object, std::optional<Type>>>;
  for (const auto& [seen, type] : known) {
    if (seen.is(dtype)) return type;
  }
  const nb::object name = nb::module_::import_("tilewright._libraries").attr("type_of_dtype")(dtype);
  if (known.size() == kMostRemembered) known.clear();
  return known.emplace_back(nb::borrow(dtype), type_named(nb::cast<std::string>(name))).second;
}

std::optional<Type> type_of_dlpack(nb::dlpack::dtype dtype) {
  static const auto table = [] {
    std::array<nb::dlpack::dtype, static_cast<size_t>(Type::Index)> dtypes;
    for (size_t i = 0; i < dtypes.size(); ++i) dtypes.at(i) = dlpack_type(static_cast<Type>(i));
    return dtypes;
  }();
  const auto* const found = std::ranges::find(table, dtype);
  return found == table.end() ? std::nullopt : std::optional(static_cast<Type>(found - table.begin()));
}

Device device_of_dlpack(int type, int ordinal) {
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) return {ordinal};
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return {};
  throw ForeignDevice(
      fmt::format("on neither the CPU nor a CUDA device (its DLPack device type is {})", type));
}

/// `strides` count elements, and may be null for a dense array.
bool fill_from_dlpack(Tensor& tensor, nb::dlpack::dtype dtype, size_t rank, const int64_t* shape,
                      const int64_t* strides) {
  const std::optional<Type> type = type_of_dlpack(dtype);
  if (!type) return false;
  tensor.type = *type;
  tensor.set_rank(rank);
  std::copy_n(shape, rank, tensor.lengths.begin());
  if (strides == nullptr) {
    tensor.set_dense_strides();
  } else {
    for (size_t axis = 0; axis < rank; ++axis) tensor.byte_strides.at(axis) = strides[axis] * bytes_of(*type);
  }
  return true;
}

/// `exported` is a capsule, or an array that can give one or a buffer.
bool fill_from_export(nb::handle exported, Tensor& tensor) {
  if (nb::ndarray<> writable; nb::try_cast(exported, writable, false)) {
    tensor.loan = nb::ndarray<nb::ro>(writable);
  } else if (nb::try_cast(exported, tensor.loan, false)) {
    tensor.is_read_only = true;
  } else {
    return false;
  }
  const nb::ndarray<nb::ro>& loan = tensor.loan;
  tensor.data = const_cast<void*>(loan.data());  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  tensor.device = device_of_dlpack(loan.device_type(), loan.device_id());
  return fill_from_dlpack(tensor, loan.dtype(), loan.ndim(), loan.shape_ptr(), loan.stride_ptr());
}

/// `description` is a Description of tilewright/_array.py.
bool fill_from_description(nb::handle description, Tensor& tensor) {
  using Numbers = std::vector<int64_t>;
  const auto [address, type_name, shape, strides, device, stream, is_read_only] =
      nb::cast<std::tuple<uintptr_t, std::string, Numbers, Numbers, std::optional<int>,
                          std::optional<uintptr_t>, bool>>(description);
  const std::optional<Type> type = type_named(type_name);
  if (!type) return false;
  tensor.data = std::bit_cast<void*>(address);
  tensor.type = *type;
  tensor.device = device ? Device{*device} : device_holding(tensor.data);
  tensor.is_read_only = is_read_only;
  if (stream) tensor.stream = stream_numbered(*stream);
  tensor.set_rank(shape.size());
  ensure(strides.size() == shape.size(), "an array has a stride for each axis");
  std::ranges::copy(shape, tensor.lengths.begin());
  std::ranges::copy(strides, tensor.byte_strides.begin());
  return true;
}

class UnknownLibrary final : public Library {
 public:
  using Library::Library;

  [[nodiscard]] std::optional<StreamHandle> current_stream(const Tensor& tensor) const override {
    return tensor.stream;
  }
  [[nodiscard]] bool is_known() const override { return false; }
};

class NumPyLibrary final : public Library {
 public:
  using Library::Library;

 private:
  /// The start of PyArrayObject. NumPy's macros build it into every extension, so it cannot change.
  struct Fields {
    PyObject head;
    void* data;
    int rank;
    const int64_t* shape;
    const int64_t* strides;
    PyObject* base;
    PyObject* dtype;
    int flags;
  };
  static_assert(sizeof(intptr_t) == sizeof(int64_t));
  static constexpr int kWriteable = 0x400;

  bool fill(nb::handle array, Tensor& tensor, StreamHandle /*consumer*/) const override {
    const auto& fields = *reinterpret_cast<const Fields*>(array.ptr());
    const std::optional<Type> type = type_of_dtype(fields.dtype);
    if (!type) return false;
    tensor.data = fields.data;
    tensor.type = *type;
    tensor.device = {};
    tensor.is_read_only = (fields.flags & kWriteable) == 0;
    tensor.set_rank(fields.rank);
    std::copy_n(fields.shape, fields.rank, tensor.lengths.begin());
    std::copy_n(fields.strides, fields.rank, tensor.byte_strides.begin());
    return true;
  }
};

/// DLPackExchangeAPI, of major version 1. Its functions return 0, or else have set a Python error.
struct ExchangeApi {
  uint32_t major_version;
  uint32_t minor_version;
  const void* older_api;
  std::array<const void*, 3> owning_functions;
  int (*describe)(void* array, nb::dlpack::dltensor* tensor);  // may be null
  int (*current_stream)(int32_t device_type, int32_t device, void** stream);
};

const ExchangeApi* exchange_api_of(nb::handle array_class) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(array_class, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  return api->major_version == 1 && api->describe != nullptr ? api : nullptr;
}

/// What PyTorch's exchange API and `is_neg` call. By way of those, a tensor takes five times as long. The
/// mangled names vouch for the parameters: each starts with an at::Tensor, which is one pointer.
struct AtenFunctions {
  bool (*is_negated)(const void* tensor);
  void (*describe)(const void* tensor, nb::dlpack::dltensor* described);
};

const void* aten_tensor_in(nb::handle array) {
  return array.ptr() + 1;
}

/// None unless this version exports both, and keeps the at::Tensor right after the object's head.
std::optional<AtenFunctions> aten_functions_for(nb::handle array) {
  void* const library = ::dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  uintptr_t address = 0;
  if (library == nullptr || !nb::try_cast(nb::getattr(array, "_cdata", nb::none()), address) ||
      address != *static_cast<const uintptr_t*>(aten_tensor_in(array)))
    return std::nullopt;
  const AtenFunctions functions{reinterpret_cast<decltype(functions.is_negated)>(
                                    ::dlsym(library, "_ZN2at6native6is_negERKNS_6TensorE")),
                                reinterpret_cast<decltype(functions.describe)>(
                                    ::dlsym(library, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor"))};
  return functions.is_negated != nullptr && functions.describe != nullptr ? std::optional(functions)
                                                                          : std::nullopt;
}

class TorchLibrary final : public Library {
 public:
  TorchLibrary(nb::object helper, const ExchangeApi& api, nb::handle example)
      : Library(std::move(helper)), api_(api), aten_(aten_functions_for(example)) {}

  [[nodiscard]] std::optional<StreamHandle> current_stream(const Tensor& tensor) const override {
    void* stream = nullptr;
    if (api_.current_stream(nb::device::cuda::value, tensor.device.ordinal, &stream) != 0)
      throw nb::python_error();
    return stream_numbered(reinterpret_cast<uintptr_t>(stream));
  }

 private:
  bool fill(nb::handle array, Tensor& tensor, StreamHandle /*consumer*/) const override {
    nb::dlpack::dltensor described;
    if (!describe_directly(array, described)) {
      if (array.attr("is_neg")().is(Py_True)) helper().attr("refuse_negated_view")();
      if (api_.describe(array.ptr(), &described) != 0) throw nb::python_error();
    }
    tensor.data = static_cast<std::byte*>(described.data) + described.byte_offset;
    tensor.device = device_of_dlpack(described.device.device_type, described.device.device_id);
    return fill_from_dlpack(tensor, described.dtype, described.ndim, described.shape, described.strides);
  }

  /// Leaves every refusal to the public way.
  bool describe_directly(nb::handle array, nb::dlpack::dltensor& described) const try {
    if (!aten_ || aten_->is_negated(aten_tensor_in(array))) return false;
    aten_->describe(aten_tensor_in(array), &described);
    return true;
  } catch (const std::exception&) {
    return false;
  }

  const ExchangeApi& api_;
  std::optional<AtenFunctions> aten_;
};

/// Its __dlpack__ takes several times as long, and its __cuda_array_interface__ longer still.
class CuPyLibrary final : public Library {
 public:
  CuPyLibrary(const nb::object& helper, nb::handle array_class)
      : Library(helper),
        stream_of_device_(helper.attr("stream_of_device")),
        tells_if_dense_(nb::hasattr(array_class, is_dense_)) {}

  [[nodiscard]] std::optional<StreamHandle> current_stream(const Tensor& tensor) const override {
    return stream_numbered(nb::cast<uintptr_t>(attribute(stream_of_device_(tensor.device.ordinal), ptr_)));
  }

 private:
  bool fill(nb::handle array, Tensor& tensor, StreamHandle /*consumer*/) const override {
    const std::optional<Type> type = type_of_dtype(attribute(array, dtype_));
    if (!type) return false;
    const nb::object pointer = attribute(array, data_);
    tensor.data = std::bit_cast<void*>(nb::cast<uintptr_t>(attribute(pointer, ptr_)));
    tensor.type = *type;
    tensor.device = {nb::cast<int>(attribute(pointer, device_id_))};
    const nb::object shape = attribute(array, shape_);
    tensor.set_rank(nb::len(shape));
    read_numbers(shape, tensor.rank, tensor.lengths.data());
    if (tells_if_dense_ && attribute(array, is_dense_).is(Py_True)) {
      tensor.set_dense_strides();
    } else {
      read_numbers(attribute(array, strides_), tensor.rank, tensor.byte_strides.data());
    }
    return true;
  }

  static void read_numbers(nb::handle tuple, size_t count, int64_t* numbers) {
    for (size_t i = 0; i < count; ++i) {
      PyObject* const item = PyTuple_GetItem(tuple.ptr(), static_cast<Py_ssize_t>(i));
      if (item == nullptr) throw nb::python_error();
      numbers[i] = nb::cast<int64_t>(nb::handle(item));
    }
  }

  nb::handle data_ = interned("data");
  nb::handle ptr_ = interned("ptr");
  nb::handle device_id_ = interned("device_id");
  nb::handle dtype_ = interned("dtype");
  nb::handle shape_ = interned("shape");
  nb::handle strides_ = interned("strides");
  nb::handle is_dense_ = interned("_c_contiguous");  // spares making a tuple of the strides
  nb::object stream_of_device_;
  bool tells_if_dense_;
};

std::unique_ptr<Library> make_library(nb::handle array) {
  const nb::handle array_class = array.type();
  const nb::object helper = nb::module_::import_("tilewright._libraries").attr("library_for")(array_class);
  const auto name = nb::cast<std::string>(helper.attr("name"));
  if (name == "numpy") return std::make_unique<NumPyLibrary>(helper);
  if (name == "cupy") return std::make_unique<CuPyLibrary>(helper, array_class);
  if (name != "torch") return std::make_unique<UnknownLibrary>(helper);
  if (const ExchangeApi* api = exchange_api_of(array_class))
    return std::make_unique<TorchLibrary>(helper, *api, array);
  return std::make_unique<Library>(helper);
}

}  // namespace

bool Library::read(nb::handle array, Tensor& tensor, StreamHandle consumer) const {
  tensor.is_read_only = false;
  tensor.stream.reset();
  if (!fill(array, tensor, consumer)) return false;
  if (tensor.data == nullptr && !tensor.is_empty()) fail("it has a shape but no memory");
  return true;
}

bool Library::fill(nb::handle array, Tensor& tensor, StreamHandle consumer) const {
  const nb::object exported = helper_.attr("export")(array, reinterpret_cast<uintptr_t>(consumer));
  const bool is_description = !exported.is(array) && nb::isinstance<nb::tuple>(exported);
  return is_description ? fill_from_description(exported, tensor) : fill_from_export(exported, tensor);
}

std::optional<StreamHandle> Library::current_stream(const Tensor& tensor) const {
  return stream_numbered(nb::cast<uintptr_t>(helper_.attr("current_stream")(tensor.device.ordinal)));
}

const Library& library_of(nb::handle array) {
  static auto& libraries =
      *new std::unordered_map<PyObject*, std::unique_ptr<Library>>;  // guarded by the GIL
  const nb::handle array_class = array.type();
  if (const auto found = libraries.find(array_class.ptr()); found != libraries.end()) return *found->second;
  std::unique_ptr<Library> library = make_library(array);
  // The class is kept, or another might get its address.
  return *libraries.try_emplace(array_class.inc_ref().ptr(), std::move(library)).first->second;
}

}  // namespace tw::python
