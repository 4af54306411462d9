#include "storage.h"

#include <cstring>

#include "runtime/cuda_driver.h"
#include "runtime/devices.h"
#include "session/strided_copy.h"
#include "support/error.h"

namespace tw::python {

Device device_holding(void* address) {
  int ordinal = 0;
  if (address == nullptr) {
    if (cuda::driver().context_device(&ordinal) != 0) ordinal = 0;
  } else if (cuda::driver().pointer_attribute(&ordinal, cuda::kPointerDevice,
                                              reinterpret_cast<cuda::DeviceAddress>(address)) != 0) {
    fail("its address, {}, is on no CUDA device", static_cast<const void*>(address));
  }
  return {ordinal};
}

Storage::Storage(const Shape& shape, Type type, Device device) {
  if (!device.is_cuda()) {
    on_host_.emplace("result", type, shape);
    return;
  }
  const DeviceScope scope(device.ordinal);
  const DeviceBuffer& buffer = on_device_.emplace(bytes_of("result", type, shape));
  fill_device(buffer.data(), 0, buffer.bytes());
}

nb::object export_memory(nb::handle owner, void* data, Type type, const Shape& shape, Shape strides,
                         Device device) {
  const std::vector<size_t> lengths(shape.begin(), shape.end());
  for (int64_t& stride : strides) stride /= bytes_of(type);
  return nb::cast(nb::ndarray<nb::array_api>(
      data, lengths.size(), lengths.data(), owner, strides.data(), dlpack_type(type),
      device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value, std::max(device.ordinal, 0)));
}

void copy_elements(const Tensor& to, const Tensor& from, StreamHandle stream) {
  const nb::gil_scoped_release released;
  std::optional<DeviceScope> scope;
  if (to.device.is_cuda()) scope.emplace(to.device.ordinal);
  copy_strided({to.data, to.strides()}, {from.data, from.strides()}, to.shape(), bytes_of(to.type),
               scope ? resolve_target("cuda") : parse_target("cpu"), stream);
  if (scope) synchronize(stream);
}

void wait_for(Device device, StreamHandle stream) {
  const nb::gil_scoped_release released;
  const DeviceScope scope(device.ordinal);
  synchronize(stream);
}

HostArray copy_on_host(const std::string& name, const Tensor& tensor, StreamHandle stream) {
  const nb::gil_scoped_release released;
  HostArray copy(name, tensor.type, Shape(tensor.shape().begin(), tensor.shape().end()));
  if (tensor.device.is_cuda()) {
    const DeviceScope scope(tensor.device.ordinal);
    copy_to_host(copy.data(), tensor.data, copy.bytes(), stream);
  } else if (copy.bytes() > 0) {
    std::memcpy(copy.data(), tensor.data, copy.bytes());
  }
  return copy;
}

}  // namespace tw::python
