// Compiles only if runtime/hip_api.h agrees with AMD's headers. A test compiles it.
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "common/api_check.h"
#include "runtime/hip_api.h"

namespace tw::hip {

/// AMD has moved `const` about between versions, and overloads some functions for C++.
template <typename Type>
struct Loose {
  using type = Type;
};
template <typename Pointee>
struct Loose<Pointee*> {
  using type = typename Loose<std::remove_const_t<Pointee>>::type*;
};
template <typename Result, typename... Parameters>
struct Loose<Result(Parameters...)> {
  using type = Result(typename Loose<Parameters>::type...);
};

template <typename Ours, typename Theirs>
constexpr bool matches(Theirs* /*function*/) {
  return std::is_same_v<typename Loose<typename Plain<Theirs>::type>::type, typename Loose<Ours>::type>;
}
template <typename Ours>
constexpr bool matches(hipError_t (* /*function*/)(void**, size_t)) {
  return std::is_same_v<Ours, int(void**, size_t)>;
}
template <typename Ours>
constexpr bool matches(hipError_t (* /*function*/)(void**, size_t, unsigned)) {
  return std::is_same_v<Ours, int(void**, size_t, unsigned)>;
}

#define CHECK_FUNCTION(name, symbol, ...) static_assert(matches<__VA_ARGS__>(::symbol), #symbol);
TW_HIP_FUNCTIONS(CHECK_FUNCTION)
TW_HIPRTC_FUNCTIONS(CHECK_FUNCTION)
static_assert(matches<int(void*, int)>(::hipGetDeviceProperties));
static_assert(sizeof(hipDeviceProp_t) < 16 << 10 && offsetof(hipDeviceProp_t, gcnArchName) >= 256);

TW_HIP_CONSTANTS(CHECK_CONSTANT)
// What CudaLikeDriver takes to be the same as CUDA's.
static_assert(cuda::kErrorOutOfMemory == hipErrorOutOfMemory &&
              cuda::kStreamNonBlocking == hipStreamNonBlocking);
static_assert(cuda::kCaptureThreadLocal == hipStreamCaptureModeThreadLocal &&
              cuda::kCaptureRelaxed == hipStreamCaptureModeRelaxed &&
              cuda::kNotCapturing == hipStreamCaptureStatusNone);

}  // namespace tw::hip
