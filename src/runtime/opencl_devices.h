// OpenCL's library, loaded on first use, and what it says of its devices.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "runtime/opencl_api.h"
#include "targets/target.h"

namespace tw::opencl {

constexpr std::string_view kRemedy =
    "Install your GPU's OpenCL driver, or PoCL for the CPU (apt install ocl-icd-libopencl1 pocl-opencl-icd)";

struct Device {
  Handle platform = nullptr;
  Handle handle = nullptr;
  std::string name;
  std::string platform_name;
  std::string version;  // of the platform and the driver
  bool is_gpu = false;
  bool divides_exactly = false;  // in f32, and takes square roots so too
  bool has_subnormals = false;   // in f32
  std::set<std::string> extensions;
  uint64_t memory_bytes = 0;
  uint64_t largest_buffer = 0;
  size_t alignment = 0;  // in bytes, of where in a buffer a kernel's array may start
  GpuMachine machine;    // the generic one, with the device's own limits
};

/// Why there is no device to use; nothing if there is one.
const std::optional<std::string>& unavailability();

/// These two throw an Error if there is no device.
const Functions& api();
/// Of all platforms. The GPUs come first.
const std::vector<Device>& devices();

/// Throws an Error, "cannot `action`: ...", unless `result` is success.
void check(int result, std::string_view action);

/// Owns one of OpenCL's objects.
using Owned = std::unique_ptr<void, int (*)(void*)>;

/// Calls a function that makes an object and reports through its last parameter.
template <typename Create, typename... Arguments>
Handle create(std::string_view action, Create function, Arguments... arguments) {
  int result = 0;
  Handle made = function(arguments..., &result);
  check(result, action);
  return made;
}

/// The answer of a function that is first asked for its size: (room, where to, the size).
std::string ask_for_bytes(const std::function<int(size_t, void*, size_t*)>& ask, std::string_view action);

}  // namespace tw::opencl
