#include "runtime/pinned.h"

#include "runtime/cuda_driver.h"
#include "support/error.h"

namespace tw {
namespace {

using cuda::check;
using cuda::driver;

void* allocate(size_t bytes) {
  use_device();
  void* memory = nullptr;
  check(driver().allocate_pinned(&memory, std::max<size_t>(bytes, 1), 0),
        fmt::format("pin {} bytes of host memory", bytes));
  return memory;
}

cuda::DeviceAddress address_of(const DeviceBuffer& buffer, size_t bytes) {
  ensure(bytes <= buffer.bytes(), "a copy fits the device's buffer");
  return reinterpret_cast<uintptr_t>(buffer.data());
}

}  // namespace

PinnedBuffer::PinnedBuffer(size_t bytes)
    : memory_(allocate(bytes), [](void* memory) { driver().release_pinned(memory); }), bytes_(bytes) {}

void PinnedBuffer::start_copy_to(const DeviceBuffer& device_memory, StreamHandle stream) const {
  use_device();
  check(driver().copy_to_device(address_of(device_memory, bytes_), data(), bytes_, stream),
        "copy to the GPU");
}

void PinnedBuffer::start_copy_from(const DeviceBuffer& device_memory, StreamHandle stream) {
  use_device();
  check(driver().copy_to_host(memory_.get(), address_of(device_memory, bytes_), bytes_, stream),
        "copy from the GPU");
}

}  // namespace tw
