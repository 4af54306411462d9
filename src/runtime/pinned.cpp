#include "runtime/pinned.h"

#include "runtime/gpu_driver.h"
#include "support/error.h"

namespace tw {

PinnedBuffer::PinnedBuffer(size_t bytes)
    : memory_(current_driver().allocate_pinned(std::max<size_t>(bytes, 1)),
              {&current_driver(), &GpuDriver::release_pinned}),
      bytes_(bytes) {}

void PinnedBuffer::start_copy_to(const DeviceBuffer& device_memory, StreamHandle stream) const {
  ensure(bytes_ <= device_memory.bytes(), "a copy fits the device's buffer");
  if (bytes_ > 0) current_driver().copy_to_device(device_memory.data(), data(), bytes_, stream);
}

void PinnedBuffer::start_copy_from(const DeviceBuffer& device_memory, StreamHandle stream) {
  ensure(bytes_ <= device_memory.bytes(), "a copy fits the device's buffer");
  if (bytes_ > 0) current_driver().copy_to_host(memory_.get(), device_memory.data(), bytes_, stream);
}

}  // namespace tw
