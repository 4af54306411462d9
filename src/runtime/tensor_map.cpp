#include "runtime/tensor_map.h"

#include <algorithm>

#include "codegen/codegen.h"
#include "runtime/cuda_driver.h"
#include "support/error.h"

namespace tw {
namespace {

// CUDA Driver API, cuTensorMapEncodeTiled. It allows twice the extent, but coordinates are ints.
constexpr uint64_t kLargestExtent = std::numeric_limits<int32_t>::max();
constexpr uint64_t kStrideLimit = uint64_t{1} << 40;
constexpr uint64_t kAlignment = 16;

/// TMA only moves bits, so their number is all that counts.
int element_code(Type type) {
  static const std::map<int, int> codes{
      {1, cuda::kMapOf8Bits}, {2, cuda::kMapOf16Bits}, {4, cuda::kMapOf32Bits}, {8, cuda::kMapOf64Bits}};
  return codes.at(bytes_of(type));
}

int swizzle_code(int bytes) {
  static const std::map<int, int> codes{
      {0, cuda::kNoSwizzle}, {32, cuda::kSwizzle32}, {64, cuda::kSwizzle64}, {128, cuda::kSwizzle128}};
  return codes.at(bytes);
}

size_t argument_number(const Signature& signature, const std::string& array) {
  return std::ranges::find(signature.arrays, array, &ArrayArgument::name) - signature.arrays.begin();
}

}  // namespace

BoundMap::BoundMap(const Module& module, const TensorMap& map)
    : map_(map),
      buffer_(module.buffers.at(map.buffer)),
      strides_(byte_strides(module, map)),
      argument_(argument_number(module.signature, map.buffer)) {
  ensure(strides_.size() <= kMostDimensions, "a tensor map has at most five dimensions");
  cuda::require_function(cuda::driver().encode_map != nullptr, "tensor maps");
}

void BoundMap::bind(const CallValues& values, const std::vector<void*>& arrays, void* workspace) {
  Layout layout{.address = buffer_.space == Space::Workspace
                               ? static_cast<char*>(workspace) + values.compute(buffer_.offset)
                               : static_cast<char*>(arrays.at(argument_))};
  for (size_t i = 0; i < strides_.size(); ++i) {
    const int64_t extent = values.compute(map_.dimensions[i].extent);
    const int64_t stride = values.compute(strides_[i]);
    // The driver refuses an empty array, and nothing is copied from one or to one.
    if (extent <= 0 || stride <= 0) return;
    layout.extents.at(i) = extent;
    layout.strides.at(i) = stride;
  }
  if (layout == layout_) return;
  check_limits(layout);
  encode(layout);
  layout_ = layout;
}

void BoundMap::check_limits(const Layout& layout) const {
  if (reinterpret_cast<uintptr_t>(layout.address) % kAlignment != 0)
    fail("TMA cannot copy {}: it is not aligned to {} bytes", map_.buffer, kAlignment);
  for (size_t i = 0; i < strides_.size(); ++i) {
    const size_t axis = map_.dimensions[i].axis;
    const uint64_t stride = layout.strides.at(i);
    if (layout.extents.at(i) > kLargestExtent) {
      fail("TMA cannot copy {} at these sizes: axis {} has {} elements, and the limit is {}", map_.buffer,
           axis, layout.extents.at(i), kLargestExtent);
    }
    if (i > 0 && (stride % kAlignment != 0 || stride >= kStrideLimit)) {
      fail(
          "TMA cannot copy {} at these sizes: axis {} has a stride of {} bytes, which must be a multiple of "
          "{} "
          "below 2^40",
          map_.buffer, axis, stride, kAlignment);
    }
  }
}

void BoundMap::encode(const Layout& layout) {
  std::array<uint32_t, kMostDimensions> box{};
  std::array<uint32_t, kMostDimensions> steps{};
  std::ranges::transform(map_.dimensions, box.begin(), &TensorMap::Dimension::box);
  steps.fill(1);
  cuda::EncodedMap encoded;
  // The first stride is implied. Fetching 256 bytes at a time into L2 is slower for ragged rows.
  const int result = cuda::driver().encode_map(
      &encoded, element_code(buffer_.type), strides_.size(), layout.address, layout.extents.data(),
      &layout.strides[1], box.data(), steps.data(), cuda::kNoInterleave, swizzle_code(map_.swizzle),
      cuda::kPromote128, cuda::kFillWithZeros);
  if (result != 0) cuda::check(result, fmt::format("describe {} to TMA", map_.buffer));
  encoded_ = encoded;
}

}  // namespace tw
