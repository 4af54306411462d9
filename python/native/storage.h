// Memory of our own, and copies by our own code, for arrays whose library offers neither.
#pragma once

#include "runtime/gpu.h"
#include "session/host_array.h"
#include "tensor.h"

namespace tw::python {

/// Of a CUDA address. Null is taken to be on the device in use.
Device device_holding(void* address);

/// Zero-filled.
class Storage {
 public:
  Storage(const Shape& shape, Type type, Device device);

  [[nodiscard]] void* data() const { return on_host_ ? on_host_->data() : on_device_.value().data(); }

 private:
  std::optional<HostArray> on_host_;
  std::optional<DeviceBuffer> on_device_;
};

/// An object that speaks DLPack and keeps `owner` alive. The strides are in bytes.
nb::object export_memory(nb::handle owner, void* data, Type type, const Shape& shape, Shape strides,
                         Device device);

/// They have one device, type and shape. On a GPU it runs after the work in `stream`, and waits.
void copy_elements(const Tensor& to, const Tensor& from, StreamHandle stream);

/// Waits for the work in `stream`.
void wait_for(Device device, StreamHandle stream);

/// Of a dense tensor, after the work in `stream`.
HostArray copy_on_host(const std::string& name, const Tensor& tensor, StreamHandle stream);

}  // namespace tw::python
