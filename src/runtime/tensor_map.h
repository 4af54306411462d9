// A kernel's tensor map, as the 128 bytes that the driver makes of it for the arrays and sizes of a call.
#pragma once

#include "ir/module.h"
#include "runtime/call_values.h"
#include "runtime/cuda_api.h"

namespace tw {

class BoundMap {
 public:
  /// Both must outlive it.
  BoundMap(const Module& module, const TensorMap& map);

  /// Asks the driver only if the address or the sizes differ from the last call's. A launch copies the bytes,
  /// so earlier launches and recorded graphs keep theirs. Throws an Error if TMA cannot reach the array.
  void bind(const CallValues& values, const std::vector<void*>& arrays, void* workspace);

  /// Where a launch finds it.
  void* parameter() { return &encoded_; }

 private:
  static constexpr size_t kMostDimensions = 5;

  struct Layout {
    char* address = nullptr;
    std::array<uint64_t, kMostDimensions> extents{};
    std::array<uint64_t, kMostDimensions> strides{};  // in bytes

    bool operator==(const Layout&) const = default;
  };

  void check_limits(const Layout& layout) const;
  void encode(const Layout& layout);

  cuda::EncodedMap encoded_;
  Layout layout_;  // that `encoded_` has
  const TensorMap& map_;
  const Buffer& buffer_;
  std::vector<Expr> strides_;
  size_t argument_;  // the buffer's number, if it is one
};

}  // namespace tw
