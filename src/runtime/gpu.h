// Memory, streams, events and graphs of the CUDA device. Every failure is an Error.
//
// All of it lives in the device's primary context, which the CUDA runtime, cuBLAS and PyTorch use too, so
// pointers and streams pass freely between them. The device is that of the calling thread's current context,
// or else the first.
#pragma once

#include <functional>
#include <memory>

#include "runtime/executable.h"

namespace tw {

/// Owns something of the driver's.
using DriverHandle = std::unique_ptr<void, void (*)(void*)>;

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

/// Makes the device's context current in this thread, as everything here does by itself.
void use_device();
/// While it lives, this thread uses the device with this number.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();
};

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

/// Work that was recorded once and is replayed with a single launch.
class Graph {
 public:
  /// Records, without running it, what `enqueue` puts in `stream`, which must not be the default stream.
  Graph(StreamHandle stream, const std::function<void()>& enqueue);

  void launch(StreamHandle stream) const;

 private:
  DriverHandle graph_;
};

}  // namespace tw
