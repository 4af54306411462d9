// Host memory that the GPU copies to and from by itself, while the caller and other streams go on.
#pragma once

#include "runtime/gpu.h"

namespace tw {

class PinnedBuffer {
 public:
  /// Uninitialised.
  explicit PinnedBuffer(size_t bytes);

  [[nodiscard]] void* data() const { return memory_.get(); }

  /// These two only enqueue a copy of the whole buffer, so it has to be left alone until `stream` is idle.
  void start_copy_to(const DeviceBuffer& device_memory, StreamHandle stream) const;
  void start_copy_from(const DeviceBuffer& device_memory, StreamHandle stream);

 private:
  DriverHandle memory_;
  size_t bytes_;
};

}  // namespace tw
