// Compiles only if runtime/sharing_api.h agrees with NVIDIA's header.
#include <cuda.h>

#include <string_view>

#include "common/api_check.h"
#include "runtime/sharing_api.h"

namespace tw {

template <>
struct Plain<CUdevResource*> {
  using type = cuda::DeviceResource*;
};
template <>
struct Plain<const CUdevResource*> {
  using type = const cuda::DeviceResource*;
};

}  // namespace tw

namespace tw::cuda {

static_assert(sizeof(DeviceResource) == sizeof(CUdevResource) &&
              alignof(DeviceResource) >= alignof(CUdevResource));
static_assert(offsetof(DeviceResource, type) == offsetof(CUdevResource, type));
static_assert(offsetof(DeviceResource, multiprocessors) == offsetof(CUdevResource, sm.smCount));

TW_CUDA_SHARING_CONSTANTS(CHECK_CONSTANT)

// cuda.h redefines a name as a macro when a newer version of the function exists.
#define EXPANDED(symbol) std::string_view(#symbol)
#define CHECK_FUNCTION(name, symbol, ...) \
  CHECK_TYPE(name, symbol, __VA_ARGS__)   \
  static_assert(EXPANDED(symbol) == #symbol);
TW_CUDA_SHARING_FUNCTIONS(CHECK_FUNCTION)

}  // namespace tw::cuda
