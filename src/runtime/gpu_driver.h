// What a back end for GPUs provides. CUDA, HIP and OpenCL each have one driver, which loads its library on
// first use. Other layers reach it through gpu.h, devices.h and executable.h.
//
// As in CUDA, each thread has a current device, and an address on a device is a pointer that the host may add
// to but not follow. Every failure is an Error, except in the functions that free something: after a fault,
// or at exit, there is nothing left to free.
#pragma once

#include <functional>
#include <limits>

#include "runtime/call_values.h"
#include "runtime/devices.h"
#include "runtime/executable.h"

namespace tw {

/// The values of the call that is being enqueued.
struct GpuCall {
  CallValues values;
  std::vector<void*> arrays;
  void* workspace = nullptr;
};

/// Where in a GpuCall a launch finds one argument.
struct KernelParameter {
  void* place = nullptr;
  size_t bytes = 0;
  bool is_address = false;
};

/// In the order that codegen.h gives, up to the tensor maps.
std::vector<KernelParameter> parameters_of(const Module& module, const Kernel& kernel, GpuCall& call);
/// The same, as CUDA and HIP take them.
std::vector<void*> parameter_places(const Module& module, const Kernel& kernel, GpuCall& call);

struct LoadedKernel {
  /// Enqueues a positive number of blocks, with the values that the GpuCall has now.
  std::function<void(int64_t blocks, StreamHandle stream)> launch;
  int64_t block_limit = std::numeric_limits<int64_t>::max();  // may be lower if it is persistent
};

class GpuDriver {
 public:
  virtual ~GpuDriver() = default;

  // Devices.

  /// Why there is no device to use; nothing if there is one.
  [[nodiscard]] virtual const std::optional<std::string>& unavailability() const = 0;
  /// The machine that a request means on the device. There is one.
  [[nodiscard]] virtual GpuMachine fit(const GpuMachine& requested, bool is_named) const = 0;
  virtual void require_runnable(const GpuMachine& machine) const = 0;
  [[nodiscard]] virtual std::string device_name() const = 0;
  /// At least one report, if only to say what is missing.
  [[nodiscard]] virtual std::vector<DeviceReport> survey() const = 0;
  /// The device that `machine` stands for, if it does not leave that to the thread.
  [[nodiscard]] virtual std::optional<int> device_of(const GpuMachine& /*machine*/) const {
    return std::nullopt;
  }
  /// Makes a device this thread's, and returns what `leave_device` needs to undo that.
  virtual int enter_device(int ordinal) = 0;
  virtual void leave_device(int before) = 0;
  /// Stands for what this thread's code and memory belong to. It opens the device if need be.
  virtual const void* context() = 0;

  // Memory. Copies and fills are only enqueued, and have some bytes.

  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) = 0;
  virtual void* allocate_pinned(size_t bytes) = 0;
  virtual void release_pinned(void* memory) = 0;
  virtual void copy_to_device(void* device_memory, const void* host, size_t bytes, StreamHandle stream) = 0;
  virtual void copy_to_host(void* host, const void* device_memory, size_t bytes, StreamHandle stream) = 0;
  virtual void fill(void* device_memory, uint8_t byte, size_t bytes, StreamHandle stream) = 0;

  // Streams, events and graphs.

  virtual StreamHandle create_stream() = 0;
  virtual void destroy_stream(StreamHandle stream) = 0;
  virtual void wait(StreamHandle stream) = 0;
  virtual void* create_event() = 0;
  virtual void destroy_event(void* event) = 0;
  virtual void record_event(void* event, StreamHandle stream) = 0;
  /// Waits for `end`.
  virtual double seconds_between(void* start, void* end) = 0;
  virtual void* record_graph(StreamHandle stream, const std::function<void()>& enqueue) = 0;
  virtual void destroy_graph(void* graph) = 0;
  virtual void launch_graph(void* graph, StreamHandle stream) = 0;
  virtual bool is_recording(StreamHandle stream) = 0;
  /// Lets `action` allocate, wait and load code without spoiling a recording that is under way.
  virtual void aside_from_recording(const std::function<void()>& action) { action(); }

  /// Compiles the module's kernels, or finds them in the cache, and loads them in the present context. They
  /// refer to `module` and `call`. A stream or a graph may hold launches of them after they are gone.
  virtual std::vector<LoadedKernel> load(const Module& module, const Target& target, GpuCall& call) = 0;
};

GpuDriver& cuda_backend();
GpuDriver& hip_backend();
GpuDriver& opencl_backend();

/// Null unless the back end runs kernels on a GPU.
GpuDriver* gpu_driver_of(Backend backend);

}  // namespace tw
