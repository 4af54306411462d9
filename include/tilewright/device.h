// Where kernels run, and the order and time of the work there.
//
// One program serves every device. On a GPU, a launch only joins a stream; elsewhere it returns when the work
// is done, and streams have nothing to wait for.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tilewright/array.h"

namespace tilewright {

/// Of several CUDA cards, it is the calling thread's, as cudaSetDevice chooses.
class Device {
 public:
  /// A GPU if there is one, else the CPU.
  Device();
  /// As the command line's --target and --threads: "cpu", "cuda", "cuda:sm_80", "sim". A machine that is
  /// absent can still be scheduled for, and its source printed.
  explicit Device(const std::string& target, std::optional<int> threads = std::nullopt);

  /// With its machine: "cpu:avx2".
  [[nodiscard]] std::string target() const;
  /// Where the arrays of its kernels have to lie.
  [[nodiscard]] Memory memory() const;
  /// Whether this machine can run its kernels.
  [[nodiscard]] bool is_available() const;

 private:
  friend detail::Access;
  struct State;
  std::shared_ptr<const State> state_;
};

/// A queue of work that runs in order. Copies of a Stream are the same queue.
class Stream {
 public:
  /// A new one. It does not wait for the default stream, nor that for it.
  explicit Stream(const Device& device);

  /// A cudaStream_t or hipStream_t that stays yours. Null is the default stream.
  static Stream borrow(const Device& device, void* handle);

  [[nodiscard]] void* handle() const { return handle_.get(); }
  /// Returns when the work so far is done. Throws if a kernel of it has faulted.
  void wait() const;

 private:
  friend detail::Access;
  Stream(Device device, std::shared_ptr<void> handle);

  Device device_;
  std::shared_ptr<void> handle_;
};

/// The moment at which a stream reaches the end of the work that it has now.
class Event {
 public:
  explicit Event(const Stream& stream);

  /// Waits for this event. `start` is an earlier one of the same device.
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tilewright
