// Streams that share a GPU on unequal terms: with a priority, or on a part of its multiprocessors. They are
// the same for CUDA and HIP, and belong to the calling thread's device, as everything in gpu.h does.
#pragma once

#include "runtime/gpu.h"
#include "support/error.h"

namespace tw {

/// The device or its driver lacks what was asked for.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Decides whose waiting blocks start first. Blocks that run are not stopped for it.
enum class Priority : uint8_t { Low, Normal, High };

/// The device is cut into `parts` equal parts, and a rest. The same cut gives the same parts in every
/// process.
struct Partition {
  int index = 0;  // `parts` stands for the rest
  int parts = 1;
  int units = 1;  // the multiprocessors wanted in each part; the hardware's granules may change the number
};

struct Placement {
  Priority priority = Priority::Normal;
  /// A green context on CUDA, and a mask of compute units on HIP. There it excludes a priority.
  std::optional<Partition> partition;
};

/// The units of a partition, if `total` of them are dealt out in order.
struct UnitRange {
  int first = 0;
  int count = 0;
};
/// Throws Unsupported if one of the parts would be empty.
UnitRange units_of(const Partition& partition, int total);

struct PlacedStream {
  std::shared_ptr<void> stream;
  int units = 0;  // that it may use, if it has a partition

  [[nodiscard]] StreamHandle handle() const { return stream.get(); }
};

/// Throws Unsupported, with the reason.
PlacedStream place_stream(const Placement& placement);

/// Whether this process is a client of NVIDIA's Multi-Process Service. Nothing if the driver cannot say.
std::optional<bool> is_served_by_mps();

/// A CUDA context beside the primary one. The GPU treats it as it does another process.
class SeparateContext {
 public:
  /// Throws Unsupported on another back end, or an old driver.
  SeparateContext();

  /// While the result lives, this thread's memory, code and streams belong to this context.
  [[nodiscard]] std::shared_ptr<void> enter() const;

 private:
  std::shared_ptr<void> context_;
};

}  // namespace tw
