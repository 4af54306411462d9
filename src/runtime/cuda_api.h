// Our declarations of the parts of the CUDA driver and NVRTC that we call, so that building needs no toolkit.
//
// A test checks every line against NVIDIA's cuda.h and nvrtc.h. Enumerations are ints here and handles are
// void*, which are passed the same way. Every function returns 0 for success, unless it returns text.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/api_tables.h"

namespace tw::cuda {

using Handle = void*;
using DeviceAddress = unsigned long long;

/// CUtensorMap.
struct alignas(128) EncodedMap {
  std::array<uint64_t, 16> opaque{};
};

/// CUlaunchAttribute, for those whose value is an int.
struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<int, 16> value{};
};

/// CUlaunchConfig.
struct LaunchShape {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
  Handle stream = nullptr;
  Handle attributes = nullptr;
  unsigned attribute_count = 0;
};

// clang-format off

// Our name, NVIDIA's, the value.
#define TW_CUDA_CONSTANTS(X)                                                                      \
  X(kErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                               \
  X(kErrorNotReady, CUDA_ERROR_NOT_READY, 600)                                                    \
  X(kThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                               \
  X(kWarpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                                                 \
  X(kMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                               \
  X(kThreadsPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)            \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                           \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                           \
  X(kSharedBytesPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81)  \
  X(kRegistersPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 82)        \
  X(kSingleToDoubleRatio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 87)          \
  X(kSharedBytesPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)              \
  X(kDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                      \
  X(kFunctionThreads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                 \
  X(kFunctionRegisters, CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                            \
  X(kPointerDevice, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                       \
  X(kAttachGlobally, CU_MEM_ATTACH_GLOBAL, 1)                                                     \
  X(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING, 2)                                              \
  X(kMapOf8Bits, CU_TENSOR_MAP_DATA_TYPE_UINT8, 0)                                                \
  X(kMapOf16Bits, CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                                              \
  X(kMapOf32Bits, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2)                                              \
  X(kMapOf64Bits, CU_TENSOR_MAP_DATA_TYPE_UINT64, 4)                                              \
  X(kNoInterleave, CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                                              \
  X(kNoSwizzle, CU_TENSOR_MAP_SWIZZLE_NONE, 0)                                                    \
  X(kSwizzle32, CU_TENSOR_MAP_SWIZZLE_32B, 1)                                                     \
  X(kSwizzle64, CU_TENSOR_MAP_SWIZZLE_64B, 2)                                                     \
  X(kSwizzle128, CU_TENSOR_MAP_SWIZZLE_128B, 3)                                                   \
  X(kPromote128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                                           \
  X(kFillWithZeros, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)                                         \
  X(kMayStartEarly, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                     \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1)                                                \
  X(kCaptureThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                                  \
  X(kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                           \
  X(kNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE, 0)

// Our name, the exported symbol, the type.
#define TW_CUDA_DRIVER_FUNCTIONS(X)                                                               \
  X(initialize, cuInit, int(unsigned))                                                            \
  X(driver_version, cuDriverGetVersion, int(int*))                                                \
  X(error_name, cuGetErrorName, int(int, const char**))                                           \
  X(error_text, cuGetErrorString, int(int, const char**))                                         \
  X(device_count, cuDeviceGetCount, int(int*))                                                    \
  X(device_at, cuDeviceGet, int(int*, int))                                                       \
  X(device_name, cuDeviceGetName, int(char*, int, int))                                           \
  X(device_attribute, cuDeviceGetAttribute, int(int*, int, int))                                  \
  X(device_memory, cuDeviceTotalMem_v2, int(size_t*, int))                                        \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, int(Handle*, int))                          \
  X(get_context, cuCtxGetCurrent, int(Handle*))                                                   \
  X(set_context, cuCtxSetCurrent, int(Handle))                                                    \
  X(push_context, cuCtxPushCurrent_v2, int(Handle))                                               \
  X(pop_context, cuCtxPopCurrent_v2, int(Handle*))                                                \
  X(context_device, cuCtxGetDevice, int(int*))                                                    \
  X(allocate, cuMemAlloc_v2, int(DeviceAddress*, size_t))                                         \
  X(release, cuMemFree_v2, int(DeviceAddress))                                                    \
  X(pointer_attribute, cuPointerGetAttribute, int(void*, int, DeviceAddress))                     \
  X(allocate_pinned, cuMemHostAlloc, int(void**, size_t, unsigned))                               \
  X(release_pinned, cuMemFreeHost, int(void*))                                                    \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, int(DeviceAddress, const void*, size_t, Handle))        \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, int(void*, DeviceAddress, size_t, Handle))                \
  X(fill, cuMemsetD8Async, int(DeviceAddress, unsigned char, size_t, Handle))                     \
  X(load_module, cuModuleLoadData, int(Handle*, const void*))                                     \
  X(get_function, cuModuleGetFunction, int(Handle*, Handle, const char*))                         \
  X(set_function_attribute, cuFuncSetAttribute, int(Handle, int, int))                            \
  X(launch, cuLaunchKernel, int(Handle, unsigned, unsigned, unsigned, unsigned, unsigned,         \
                                unsigned, unsigned, Handle, void**, void**))                      \
  X(create_stream, cuStreamCreate, int(Handle*, unsigned))                                        \
  X(destroy_stream, cuStreamDestroy_v2, int(Handle))                                              \
  X(wait_for_stream, cuStreamSynchronize, int(Handle))                                            \
  X(create_event, cuEventCreate, int(Handle*, unsigned))                                          \
  X(destroy_event, cuEventDestroy_v2, int(Handle))                                                \
  X(record_event, cuEventRecord, int(Handle, Handle))                                             \
  X(wait_for_event, cuEventSynchronize, int(Handle))                                              \
  X(elapsed_milliseconds, cuEventElapsedTime, int(float*, Handle, Handle))                        \
  X(begin_capture, cuStreamBeginCapture_v2, int(Handle, int))                                     \
  X(end_capture, cuStreamEndCapture, int(Handle, Handle*))                                        \
  X(capture_status, cuStreamIsCapturing, int(Handle, int*))                                       \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int(int*))                          \
  X(instantiate_graph, cuGraphInstantiateWithFlags, int(Handle*, Handle, unsigned long long))     \
  X(destroy_graph, cuGraphDestroy, int(Handle))                                                   \
  X(destroy_graph_instance, cuGraphExecDestroy, int(Handle))                                      \
  X(launch_graph, cuGraphLaunch, int(Handle, Handle))

// The same for those that only some kernels and callers need. They are null if the driver lacks them.
#define TW_CUDA_OPTIONAL_FUNCTIONS(X)                                                             \
  X(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, int(int*, Handle, int, size_t)) \
  X(resident_clusters, cuOccupancyMaxActiveClusters, int(int*, Handle, const LaunchShape*))       \
  X(function_attribute, cuFuncGetAttribute, int(int*, int, Handle))                               \
  X(memory_info, cuMemGetInfo_v2, int(size_t*, size_t*))                                          \
  X(allocate_managed, cuMemAllocManaged, int(DeviceAddress*, size_t, unsigned))                   \
  X(pin, cuMemHostRegister_v2, int(void*, size_t, unsigned))                                      \
  X(unpin, cuMemHostUnregister, int(void*))                                                       \
  X(copy, cuMemcpyAsync, int(DeviceAddress, DeviceAddress, size_t, Handle))                       \
  X(wait_for_context, cuCtxSynchronize, int())                                                    \
  X(query_stream, cuStreamQuery, int(Handle))                                                     \
  X(query_event, cuEventQuery, int(Handle))                                                       \
  X(order_after_event, cuStreamWaitEvent, int(Handle, Handle, unsigned))                          \
  X(launch_together, cuLaunchCooperativeKernel, int(Handle, unsigned, unsigned, unsigned,         \
                                                    unsigned, unsigned, unsigned, unsigned,       \
                                                    Handle, void**))                              \
  X(launch_shaped, cuLaunchKernelEx, int(const LaunchShape*, Handle, void**, void**))             \
  X(encode_map, cuTensorMapEncodeTiled, int(EncodedMap*, int, uint32_t, void*, const uint64_t*,   \
                                            const uint64_t*, const uint32_t*, const uint32_t*,    \
                                            int, int, int, int))

#define TW_NVRTC_FUNCTIONS(X)                                                                     \
  X(version, nvrtcVersion, int(int*, int*))                                                       \
  X(error_text, nvrtcGetErrorString, const char*(int))                                            \
  X(architecture_count, nvrtcGetNumSupportedArchs, int(int*))                                     \
  X(architectures, nvrtcGetSupportedArchs, int(int*))                                             \
  X(create_program, nvrtcCreateProgram, int(Handle*, const char*, const char*, int,               \
                                            const char* const*, const char* const*))              \
  X(destroy_program, nvrtcDestroyProgram, int(Handle*))                                           \
  X(compile, nvrtcCompileProgram, int(Handle, int, const char* const*))                           \
  X(log_size, nvrtcGetProgramLogSize, int(Handle, size_t*))                                       \
  X(log, nvrtcGetProgramLog, int(Handle, char*))                                                  \
  X(cubin_size, nvrtcGetCUBINSize, int(Handle, size_t*))                                          \
  X(cubin, nvrtcGetCUBIN, int(Handle, char*))                                                     \
  X(ptx_size, nvrtcGetPTXSize, int(Handle, size_t*))                                              \
  X(ptx, nvrtcGetPTX, int(Handle, char*))

// clang-format on

TW_CUDA_CONSTANTS(TW_DEFINE_CONSTANT)

/// CU_STREAM_PER_THREAD: one handle that means another stream in each thread.
constexpr size_t kPerThreadStream = 2;

struct DriverFunctions {
  TW_CUDA_DRIVER_FUNCTIONS(TW_DECLARE_FUNCTION)
  TW_CUDA_OPTIONAL_FUNCTIONS(TW_DECLARE_FUNCTION)
};
struct NvrtcFunctions {
  TW_NVRTC_FUNCTIONS(TW_DECLARE_FUNCTION)
};

}  // namespace tw::cuda
