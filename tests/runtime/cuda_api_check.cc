// Compiles only if runtime/cuda_api.h agrees with NVIDIA's headers. A test compiles it where those are
// present.
#include <cuda.h>
#include <nvrtc.h>

#include <string_view>

#include "common/api_check.h"
#include "runtime/cuda_api.h"

namespace tw {

template <>
struct Plain<CUtensorMap*> {
  using type = cuda::EncodedMap*;
};
template <>
struct Plain<const CUlaunchConfig*> {
  using type = const cuda::LaunchShape*;
};

}  // namespace tw

namespace tw::cuda {

static_assert(sizeof(EncodedMap) == sizeof(CUtensorMap) && alignof(EncodedMap) >= alignof(CUtensorMap));

static_assert(sizeof(LaunchShape) == sizeof(CUlaunchConfig));
static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute) &&
              offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
#define CHECK_MEMBER(ours, theirs) \
  static_assert(offsetof(LaunchShape, ours) == offsetof(CUlaunchConfig, theirs))
CHECK_MEMBER(grid, gridDimX);
CHECK_MEMBER(block, blockDimX);
CHECK_MEMBER(shared_bytes, sharedMemBytes);
CHECK_MEMBER(stream, hStream);
CHECK_MEMBER(attributes, attrs);
CHECK_MEMBER(attribute_count, numAttrs);

TW_CUDA_CONSTANTS(CHECK_CONSTANT)

// cuda.h redefines a name as a macro when a newer version of the function exists. We keep the first
// cuEventElapsedTime, which every driver still has, since drivers before 12.8 lack the second.
#define EXPANDED(symbol) std::string_view(#symbol)
#define CHECK_FUNCTION(name, symbol, ...) \
  CHECK_TYPE(name, symbol, __VA_ARGS__)   \
  static_assert(EXPANDED(symbol) == #symbol || std::string_view(#symbol) == "cuEventElapsedTime", #symbol);
TW_CUDA_DRIVER_FUNCTIONS(CHECK_FUNCTION)
TW_CUDA_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)
TW_NVRTC_FUNCTIONS(CHECK_FUNCTION)

}  // namespace tw::cuda
