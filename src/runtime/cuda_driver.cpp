#include "runtime/cuda_driver.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "support/dynamic_library.h"
#include "support/error.h"

namespace tw::cuda {
namespace {

struct LoadedDriver {
  DriverFunctions functions;
  std::optional<std::string> problem;
};

std::string describe(const DriverFunctions& functions, int result) {
  const char* name = nullptr;
  const char* text = nullptr;
  functions.error_name(result, &name);
  functions.error_text(result, &text);
  return name != nullptr && text != nullptr ? fmt::format("{} ({})", text, name)
                                            : fmt::format("CUDA error {}", result);
}

LoadedDriver load_driver() {
  DriverFunctions functions;
  try {
    const DynamicLibrary library("libcuda.so.1");
    TW_CUDA_DRIVER_FUNCTIONS(TW_LOAD_FUNCTION)
    TW_CUDA_OPTIONAL_FUNCTIONS(TW_FIND_FUNCTION)
  } catch (const Error& error) {
    return {.problem = fmt::format("no usable NVIDIA driver ({})", error.what())};
  }
  int devices = 0;
  int result = functions.initialize(0);
  if (result == 0) result = functions.device_count(&devices);
  if (result != 0) return {.problem = "the NVIDIA driver does not start: " + describe(functions, result)};
  if (devices == 0) return {.problem = "the NVIDIA driver finds no GPU"};
  return {.functions = functions};
}

const LoadedDriver& loaded_driver() {
  // Never destroyed, since the destructors of other statics may still free device memory.
  static const auto* const loaded = new LoadedDriver(load_driver());
  return *loaded;
}

int device_at(int ordinal) {
  int device = 0;
  if (const int result = driver().device_at(&device, ordinal); result != 0)
    check(result, fmt::format("use GPU {}", ordinal));
  return device;
}

Handle context_or_null() {
  Handle context = nullptr;
  check(driver().get_context(&context), "find the CUDA context");
  return context;
}

int attribute(int device, int number) {
  int value = 0;
  check(driver().device_attribute(&value, number, device), "read the GPU's limits");
  return value;
}

GpuMachine machine_of(const Device& device, int handle) {
  GpuMachine machine;
  for (const GpuMachine& known : gpu_machines()) {
    if (known.dialect == Dialect::Cuda && can_run(device, known)) machine = known;
  }
  machine.multiprocessors = attribute(handle, kMultiprocessors);
  machine.shared_bytes_per_block = attribute(handle, kSharedBytesPerBlock);
  machine.shared_bytes_per_multiprocessor = attribute(handle, kSharedBytesPerMultiprocessor);
  machine.threads_per_multiprocessor = attribute(handle, kThreadsPerMultiprocessor);
  machine.threads_per_block = attribute(handle, kThreadsPerBlock);
  machine.registers_per_multiprocessor = attribute(handle, kRegistersPerMultiprocessor);
  machine.warp_size = attribute(handle, kWarpSize);
  if (capability_of(machine) != device.capability) {
    machine.f64_lanes = std::max(1, machine.f32_lanes / std::max(1, attribute(handle, kSingleToDoubleRatio)));
  }
  return machine;
}

}  // namespace

const std::optional<std::string>& unavailability() {
  return loaded_driver().problem;
}

const DriverFunctions& driver() {
  const LoadedDriver& loaded = loaded_driver();
  if (loaded.problem) {
    fail(
        "cannot run CUDA code here: {}. Use --target cpu, or --target sim to check the GPU's kernel on the "
        "CPU",
        *loaded.problem);
  }
  return loaded.functions;
}

void check(int result, std::string_view action) {
  if (result != 0) fail("cannot {}: {}", action, describe(driver(), result));
}

void require_function(bool is_present, std::string_view feature) {
  if (!is_present) fail("this NVIDIA driver lacks {}. Install one for CUDA 12 or later", feature);
}

Handle primary_context(int ordinal) {
  static std::mutex mutex;
  static std::map<int, Handle> retained;
  const std::lock_guard lock(mutex);
  if (const auto found = retained.find(ordinal); found != retained.end()) return found->second;
  Handle context = nullptr;
  check(driver().retain_primary_context(&context, device_at(ordinal)), "open the GPU");
  return retained[ordinal] = context;
}

Handle current_context() {
  Handle context = context_or_null();
  if (context == nullptr) {
    context = primary_context(0);
    check(driver().set_context(context), "open the GPU");
  }
  return context;
}

Device current_device() {
  int handle = device_at(0);
  if (context_or_null() != nullptr) check(driver().context_device(&handle), "find the GPU in use");
  std::array<char, 256> name{};
  size_t memory_bytes = 0;
  Device device;
  check(driver().device_name(name.data(), name.size() - 1, handle), "read the GPU's name");
  check(driver().device_memory(&memory_bytes, handle), "read the size of the GPU's memory");
  check(driver().driver_version(&device.cuda_version), "read the driver's version");
  device.name = name.data();
  device.memory_bytes = static_cast<int64_t>(memory_bytes);
  device.capability = 10 * attribute(handle, kCapabilityMajor) + attribute(handle, kCapabilityMinor);
  device.machine = machine_of(device, handle);
  return device;
}

int capability_of(const GpuMachine& machine) {
  return std::stoi(machine.name.substr(machine.name.find('_') + 1));
}

bool is_architecture_specific(const GpuMachine& machine) {
  return machine.name.ends_with('a');
}

bool can_run(const Device& device, const GpuMachine& machine) {
  if (is_architecture_specific(machine)) return device.capability == capability_of(machine);
  // Code for the oldest machine uses nothing that older cards lack.
  const auto oldest = std::ranges::find(gpu_machines(), Dialect::Cuda, &GpuMachine::dialect);
  return device.capability >= capability_of(machine) || machine.name == oldest->name;
}

}  // namespace tw::cuda
