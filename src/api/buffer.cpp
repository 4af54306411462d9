#include <cstring>

#include "api/bridge.h"
#include "runtime/devices.h"
#include "runtime/gpu.h"
#include "session/host_array.h"

namespace tilewright::detail {
namespace {

std::shared_ptr<void> zeros(const tw::Target& target, tw::Type type, const Shape& shape) {
  count_of("buffer", shape);
  if (!tw::runs_on_device(target)) {
    const auto array = std::make_shared<tw::HostArray>("buffer", type, shape);
    return {array, array->data()};
  }
  tw::require_runnable(target);
  const tw::DeviceScope scope(target);
  const auto buffer = std::make_shared<tw::DeviceBuffer>(tw::bytes_of("buffer", type, shape));
  tw::fill_device(buffer->data(), 0, buffer->bytes());
  return {buffer, buffer->data()};
}

using DeviceCopy = void(void* to, const void* from, size_t bytes, tw::StreamHandle stream);

void copy(const Device& device, DeviceCopy on_device, void* to, const void* from, size_t bytes,
          const Stream* stream) {
  guarded([&] {
    const tw::StreamHandle handle = handle_for(device, stream);
    const tw::DeviceScope scope(target_of(device));
    if (device.memory() != Memory::Host) {
      on_device(to, from, bytes, handle);
    } else if (bytes > 0) {
      std::memmove(to, from, bytes);
    }
  });
}

}  // namespace

Storage::Storage(Device device, Type type, Shape shape)
    : device_(std::move(device)),
      type_(type),
      shape_(std::move(shape)),
      memory_(guarded([&] { return zeros(target_of(device_), inner(type_), shape_); })) {}

void Storage::write(const void* host, size_t elements, const Stream* stream) {
  check_count(shape_, elements);
  copy(device_, tw::copy_to_device, data(), host, elements * bytes_of(inner(type_)), stream);
}

void Storage::read(void* host, size_t elements, const Stream* stream) const {
  check_count(shape_, elements);
  copy(device_, tw::copy_to_host, host, data(), elements * bytes_of(inner(type_)), stream);
}

Array Storage::view(bool is_writable) const {
  return {type_, shape_, device_.memory(), data(), is_writable};
}

size_t Storage::size() const {
  return count_of("buffer", shape_);
}

}  // namespace tilewright::detail
