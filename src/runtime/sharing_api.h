// The calls of CUDA and HIP for priorities and partitions, in the manner of cuda_api.h. Each is null if the
// driver lacks it. Tests check them against the vendors' headers.
#pragma once

#include "runtime/cuda_api.h"
#include "support/dynamic_library.h"

namespace tw::cuda {

/// CUdevResource, for multiprocessors.
struct DeviceResource {
  int type = 0;
  std::array<unsigned char, 92> drivers_own{};
  unsigned multiprocessors = 0;
  std::array<unsigned char, 44> more{};
};

// clang-format off

#define TW_CUDA_SHARING_CONSTANTS(X)                                                              \
  X(kMpsEnabled, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, 133)                                            \
  X(kMultiprocessorResource, CU_DEV_RESOURCE_TYPE_SM, 1)                                          \
  X(kGreenDefaultStream, CU_GREEN_CTX_DEFAULT_STREAM, 1)                                          \
  X(kErrorNotSupported, CUDA_ERROR_NOT_SUPPORTED, 801)

#define TW_CUDA_SHARING_FUNCTIONS(X)                                                              \
  X(priority_range, cuCtxGetStreamPriorityRange, int(int*, int*))                                 \
  X(create_priority_stream, cuStreamCreateWithPriority, int(Handle*, unsigned, int))              \
  X(device_resource, cuDeviceGetDevResource, int(int, DeviceResource*, int))                      \
  X(split_resource, cuDevSmResourceSplitByCount, int(DeviceResource*, unsigned*,                  \
                                                     const DeviceResource*, DeviceResource*,      \
                                                     unsigned, unsigned))                         \
  X(describe_resource, cuDevResourceGenerateDesc, int(Handle*, DeviceResource*, unsigned))        \
  X(create_green_context, cuGreenCtxCreate, int(Handle*, Handle, int, unsigned))                  \
  X(destroy_green_context, cuGreenCtxDestroy, int(Handle))                                        \
  X(create_green_stream, cuGreenCtxStreamCreate, int(Handle*, Handle, unsigned, int))             \
  X(create_context, cuCtxCreate_v4, int(Handle*, Handle, unsigned, int))                          \
  X(destroy_context, cuCtxDestroy_v2, int(Handle))

// clang-format on

TW_CUDA_SHARING_CONSTANTS(TW_DEFINE_CONSTANT)

struct SharingFunctions {
  TW_CUDA_SHARING_FUNCTIONS(TW_DECLARE_FUNCTION)
};

}  // namespace tw::cuda

namespace tw::hip {

// clang-format off

#define TW_HIP_SHARING_FUNCTIONS(X)                                                               \
  X(priority_range, hipDeviceGetStreamPriorityRange, int(int*, int*))                             \
  X(create_priority_stream, hipStreamCreateWithPriority, int(void**, unsigned, int))              \
  X(create_masked_stream, hipExtStreamCreateWithCUMask, int(void**, uint32_t, const uint32_t*))

// clang-format on

struct SharingFunctions {
  TW_HIP_SHARING_FUNCTIONS(TW_DECLARE_FUNCTION)
};

/// The runtime that the back end has loaded. There is a device.
const DynamicLibrary& runtime_library();

}  // namespace tw::hip
