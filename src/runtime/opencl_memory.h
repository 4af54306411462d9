// Addresses for OpenCL's buffers, which have only handles.
//
// Each buffer gets a range of made-up addresses, so that an array on a device is a pointer here as it is in
// CUDA and HIP. An array that starts inside a buffer goes to a kernel as a sub-buffer.
#pragma once

#include <map>
#include <mutex>

#include "runtime/opencl_devices.h"

namespace tw::opencl {

/// Any thread may call it.
class AddressSpace {
 public:
  struct Place {
    Handle buffer = nullptr;
    size_t offset = 0;
  };

  void* allocate(const Device& device, Handle context, size_t bytes);
  void release(void* address);
  /// These two throw an Error if the address is not in a buffer.
  Place place_of(const void* address);
  /// A buffer that starts there, and lives as long as the one around it.
  Handle buffer_at(const void* address);

 private:
  struct Allocation {
    Owned buffer;
    size_t bytes = 0;
    size_t alignment = 0;
    std::map<size_t, Owned> parts;  // by offset
  };

  std::pair<Allocation&, size_t> find(const void* address);

  std::mutex mutex_;
  std::map<uintptr_t, Allocation> allocations_;
  uintptr_t next_ = uintptr_t{1} << 62;  // where no processor has memory, so that following one faults
};

}  // namespace tw::opencl
