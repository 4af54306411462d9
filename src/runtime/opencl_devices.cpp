#include "runtime/opencl_devices.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <map>
#include <sstream>

#include "support/dynamic_library.h"
#include "support/error.h"

namespace tw::opencl {
namespace {

/// No schedule has more, although a CPU's OpenCL may take them.
constexpr size_t kMostWorkItems = 1024;

struct Library {
  Functions functions;
  std::vector<Device> devices;
  std::optional<std::string> problem;
};

std::string trimmed(const std::string& bytes) {
  const std::string text = bytes.substr(0, bytes.find('\0'));
  const size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

Device describe(const Functions& functions, Handle platform, Handle handle) {
  const auto ask = [](auto function, Handle subject, unsigned what) {
    return ask_for_bytes([&](auto... answer) { return function(subject, what, answer...); },
                         "read an OpenCL device's properties");
  };
  const auto text = [&](unsigned what) { return trimmed(ask(functions.device_info, handle, what)); };
  // Of 4 or 8 bytes, or the first of several of 8.
  const auto number = [&](unsigned what) {
    static_assert(std::endian::native == std::endian::little);
    const std::string bytes = ask(functions.device_info, handle, what);
    uint64_t value = 0;
    std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
    return value;
  };
  std::istringstream extensions(text(kExtensions));
  Device device{.platform = platform,
                .handle = handle,
                .name = text(kDeviceName),
                .platform_name = trimmed(ask(functions.platform_info, platform, kPlatformName)),
                .version = trimmed(ask(functions.platform_info, platform, kPlatformVersion)) + " " +
                           text(kDriverVersion),
                .is_gpu = (number(kDeviceType) & kGpu) != 0,
                .divides_exactly = (number(kFloatFeatures) & kDividesExactly) != 0,
                .has_subnormals = (number(kFloatFeatures) & kHasSubnormals) != 0,
                .extensions = {std::istream_iterator<std::string>(extensions), {}},
                .memory_bytes = number(kGlobalBytes),
                .largest_buffer = number(kLargestBuffer),
                .alignment = std::max<size_t>(number(kAlignmentBits) / 8, 1),
                .machine = parse_target("opencl").gpu};
  GpuMachine& machine = device.machine;
  machine.multiprocessors = static_cast<int>(number(kComputeUnits));
  machine.shared_bytes_per_block = static_cast<int64_t>(number(kLocalBytes));
  machine.shared_bytes_per_multiprocessor =
      std::max(machine.shared_bytes_per_multiprocessor, machine.shared_bytes_per_block);
  machine.threads_per_block = static_cast<int>(
      std::bit_floor(std::min({number(kMostGroupItems), number(kMostItemsByAxis), kMostWorkItems})));
  machine.warp_size = std::min(machine.warp_size, machine.threads_per_block);
  return device;
}

/// Empty if the function fails, which is how OpenCL says that there are none.
std::vector<Handle> handles(const std::function<int(unsigned, Handle*, unsigned*)>& list) {
  unsigned count = 0;
  if (list(0, nullptr, &count) != 0 || count == 0) return {};
  std::vector<Handle> found(count);
  return list(count, found.data(), nullptr) == 0 ? found : std::vector<Handle>{};
}

Library load_library() {
  try {
    const DynamicLibrary library("libOpenCL.so.1");
    Functions functions;
    TW_OPENCL_FUNCTIONS(TW_LOAD_FUNCTION)
    const std::vector<Handle> platforms = handles(functions.platforms);
    if (platforms.empty()) return {.problem = "no OpenCL platform is installed"};
    std::vector<Device> found;
    for (Handle platform : platforms) {
      const auto list = [&](auto... answer) {
        return functions.devices(platform, kCpu | kGpu | kAccelerator, answer...);
      };
      for (Handle device : handles(list)) found.push_back(describe(functions, platform, device));
    }
    if (found.empty()) return {.problem = "no OpenCL platform has a device"};
    std::ranges::stable_partition(found, &Device::is_gpu);
    return {functions, found};
  } catch (const Error& error) {
    return {.problem = fmt::format("no usable OpenCL library ({})", error.what())};
  }
}

const Library& loaded_library() {
  // Never destroyed, since the destructors of other statics may still free device memory.
  static const auto* const loaded = new Library(load_library());
  return *loaded;
}

const Library& usable_library() {
  const Library& library = loaded_library();
  if (library.problem) {
    fail("cannot run OpenCL code here: {}. {}, or use --target sim:opencl to check the kernel",
         *library.problem, kRemedy);
  }
  return library;
}

}  // namespace

const std::optional<std::string>& unavailability() {
  return loaded_library().problem;
}

const Functions& api() {
  return usable_library().functions;
}

const std::vector<Device>& devices() {
  return usable_library().devices;
}

void check(int result, std::string_view action) {
  if (result == 0) return;
#define TW_NAME_ERROR(name, value) {value, #name},
  static const std::map<int, std::string> names{TW_OPENCL_ERRORS(TW_NAME_ERROR)};
#undef TW_NAME_ERROR
  fail("cannot {}: {}", action,
       names.contains(result) ? names.at(result) : fmt::format("OpenCL error {}", result));
}

std::string ask_for_bytes(const std::function<int(size_t, void*, size_t*)>& ask, std::string_view action) {
  size_t size = 0;
  check(ask(0, nullptr, &size), action);
  std::string bytes(size, '\0');
  if (size > 0) check(ask(size, bytes.data(), nullptr), action);
  return bytes;
}

}  // namespace tw::opencl
