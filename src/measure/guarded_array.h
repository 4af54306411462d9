// A working copy of an array, in the memory of the device under test, with poison on both sides. A stray
// write spoils the poison, and a stray read brings it into the result.
#pragma once

#include "runtime/gpu.h"
#include "session/host_array.h"

namespace tw {

class GuardedArray {
 public:
  /// `original` outlives this.
  GuardedArray(const std::string& name, const HostArray& original, bool is_on_gpu);

  /// What to pass to a kernel.
  [[nodiscard]] void* data() const;
  /// Brings back the original contents and the guard bands.
  void restore();

  /// Takes a look at the array, for the three functions below. The device is idle.
  void fetch();
  [[nodiscard]] void* fetched() const;
  [[nodiscard]] bool has_intact_guards() const;
  [[nodiscard]] bool has_original_contents() const;

 private:
  const HostArray* original_;
  HostArray host_;
  std::optional<DeviceBuffer> device_;
};

}  // namespace tw
