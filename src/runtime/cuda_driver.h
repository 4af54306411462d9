// The CUDA driver, loaded on first use, and what it says of the device.
#pragma once

#include <optional>

#include "runtime/cuda_api.h"
#include "targets/target.h"

namespace tw::cuda {

/// Why there is no device to use; nothing if there is one.
const std::optional<std::string>& unavailability();

/// Throws an Error if there is no device.
const DriverFunctions& driver();

/// Throws an Error, "cannot `action`: ...", unless `result` is success.
void check(int result, std::string_view action);

/// Throws an Error unless the driver has the optional function that `feature` needs.
void require_function(bool is_present, std::string_view feature);

Handle primary_context(int ordinal);
/// This thread's. If it has none, it gets the first device's primary context.
Handle current_context();

struct Device {
  std::string name;
  int capability = 0;    // 90 for compute capability 9.0
  int cuda_version = 0;  // the newest that the driver supports: 13000 for 13.0
  int64_t memory_bytes = 0;
  GpuMachine machine;  // the nearest in the tables, with the device's own limits
};

/// That of this thread's context, or else the first. It creates no context.
Device current_device();

/// 90 for sm_90a.
int capability_of(const GpuMachine& machine);
/// Whether the machine has instructions that later ones lack, as sm_90a does.
bool is_architecture_specific(const GpuMachine& machine);
/// Whether the device has every instruction of `machine`.
bool can_run(const Device& device, const GpuMachine& machine);

}  // namespace tw::cuda
