// Compiles only if runtime/cuda_api.h agrees with NVIDIA's headers. A test compiles it where those are
// present.
#include <cuda.h>
#include <nvrtc.h>

#include <string_view>

#include "runtime/cuda_api.h"

namespace tw::cuda {

/// A type of NVIDIA's as we spell it: an enumeration is an int, and a pointer to an opaque struct a Handle.
template <typename Type>
struct Plain {
  using type = std::conditional_t<std::is_enum_v<Type>, int, Type>;
};
template <typename Pointee>
struct Plain<Pointee*> {
  using type = std::conditional_t<std::is_class_v<Pointee>, Handle, typename Plain<Pointee>::type*>;
};
template <>
struct Plain<CUtensorMap*> {
  using type = EncodedMap*;
};
template <>
struct Plain<const CUlaunchConfig*> {
  using type = const LaunchShape*;
};
template <typename Result, typename... Parameters>
struct Plain<Result(Parameters...)> {
  using type = typename Plain<Result>::type(typename Plain<Parameters>::type...);
};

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

#define CHECK_CONSTANT(name, theirs, value) static_assert(name == theirs);
TW_CUDA_CONSTANTS(CHECK_CONSTANT)

// cuda.h redefines a name as a macro when a newer version of the function exists. We keep the first
// cuEventElapsedTime, which every driver still has, since drivers before 12.8 lack the second.
#define EXPANDED(symbol) std::string_view(#symbol)
#define CHECK_FUNCTION(name, symbol, ...)                                               \
  static_assert(std::is_same_v<Plain<decltype(::symbol)>::type, __VA_ARGS__>, #symbol); \
  static_assert(EXPANDED(symbol) == #symbol || std::string_view(#symbol) == "cuEventElapsedTime", #symbol);
TW_CUDA_DRIVER_FUNCTIONS(CHECK_FUNCTION)
TW_CUDA_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)
TW_NVRTC_FUNCTIONS(CHECK_FUNCTION)

}  // namespace tw::cuda
