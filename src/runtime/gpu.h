// Memory, streams, events and graphs of a GPU, the same for CUDA, HIP and OpenCL. Every failure is an Error.
//
// They belong to the calling thread's device, which a DeviceScope chooses. Outside any, it is that of the
// thread's CUDA context, or else CUDA's first. CUDA's objects live in the device's primary context, which the
// CUDA runtime, cuBLAS and PyTorch use too, so pointers and streams pass freely between them.
#pragma once

#include <functional>
#include <memory>

#include "runtime/executable.h"

namespace tw {

class GpuDriver;

/// Gives something back to the driver that made it.
struct DriverRelease {
  GpuDriver* driver = nullptr;
  void (GpuDriver::*release)(void*) = nullptr;

  void operator()(void* handle) const;
};
using DriverHandle = std::unique_ptr<void, DriverRelease>;

/// Whether the target's kernels take arrays in a device's memory. A simulated GPU's do not.
bool runs_on_device(const Target& target);

/// While it lives, this thread uses another device.
class DeviceScope {
 public:
  /// That of the target. It changes nothing unless the target `runs_on_device`.
  explicit DeviceScope(const Target& target);
  /// The one with this number, of the same back end as before.
  explicit DeviceScope(int ordinal);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  GpuDriver* driver_before_;
  std::optional<int> device_before_;
};

/// This thread's.
GpuDriver& current_driver();
/// Opens this thread's device, as everything here does by itself.
void use_device();

class DeviceBuffer {
 public:
  /// Uninitialised, and aligned to 256 bytes.
  explicit DeviceBuffer(size_t bytes);

  [[nodiscard]] void* data() const { return memory_.get(); }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  DriverHandle memory_;
  size_t bytes_;
};

/// These three run after the work already in `stream`, and return when they are done.
void copy_to_device(void* device_memory, const void* host, size_t bytes, StreamHandle stream = nullptr);
void copy_to_host(void* host, const void* device_memory, size_t bytes, StreamHandle stream = nullptr);
void fill_device(void* device_memory, uint8_t byte, size_t bytes, StreamHandle stream = nullptr);

/// Waits for the work in `stream`, and reports any fault of its kernels.
void synchronize(StreamHandle stream = nullptr);

/// Does not wait for the default stream.
class Stream {
 public:
  Stream();

  [[nodiscard]] StreamHandle handle() const { return stream_.get(); }

 private:
  DriverHandle stream_;
};

class Event {
 public:
  Event();

  void record(StreamHandle stream);
  /// Waits for this event. Both must have been recorded.
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  DriverHandle event_;
};

/// Launches that were recorded once and are replayed together.
class Graph {
 public:
  /// Records, without running it, what `enqueue` puts in `stream`, which must not be the default stream.
  Graph(StreamHandle stream, const std::function<void()>& enqueue);

  void launch(StreamHandle stream) const;

 private:
  DriverHandle graph_;
};

}  // namespace tw
