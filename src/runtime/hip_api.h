// Our declarations of the parts of HIP's runtime and of hipRTC that we call, in the manner of cuda_api.h and
// under its names. A test checks them against AMD's headers.
#pragma once

#include "runtime/cuda_api.h"

namespace tw::hip {

using Handle = void*;

// clang-format off

#define TW_HIP_CONSTANTS(X)                                                                       \
  X(kThreadsPerBlock, hipDeviceAttributeMaxThreadsPerBlock, 56)                                   \
  X(kThreadsPerMultiprocessor, hipDeviceAttributeMaxThreadsPerMultiProcessor, 57)                 \
  X(kMultiprocessors, hipDeviceAttributeMultiprocessorCount, 63)                                  \
  X(kSharedBytesPerBlock, hipDeviceAttributeMaxSharedMemoryPerBlock, 74)                          \
  X(kWarpSize, hipDeviceAttributeWarpSize, 87)

#define TW_HIP_FUNCTIONS(X)                                                                       \
  X(runtime_version, hipRuntimeGetVersion, int(int*))                                             \
  X(error_name, hipGetErrorName, const char*(int))                                                \
  X(device_count, hipGetDeviceCount, int(int*))                                                   \
  X(get_device, hipGetDevice, int(int*))                                                          \
  X(set_device, hipSetDevice, int(int))                                                           \
  X(device_name, hipDeviceGetName, int(char*, int, int))                                          \
  X(device_attribute, hipDeviceGetAttribute, int(int*, int, int))                                 \
  X(device_memory, hipDeviceTotalMem, int(size_t*, int))                                          \
  X(allocate, hipMalloc, int(void**, size_t))                                                     \
  X(release, hipFree, int(void*))                                                                 \
  X(allocate_pinned, hipHostMalloc, int(void**, size_t, unsigned))                                \
  X(release_pinned, hipHostFree, int(void*))                                                      \
  X(copy_to_device, hipMemcpyHtoDAsync, int(void*, const void*, size_t, Handle))                  \
  X(copy_to_host, hipMemcpyDtoHAsync, int(void*, void*, size_t, Handle))                          \
  X(fill, hipMemsetD8Async, int(void*, unsigned char, size_t, Handle))                            \
  X(load_module, hipModuleLoadData, int(Handle*, const void*))                                    \
  X(get_function, hipModuleGetFunction, int(Handle*, Handle, const char*))                        \
  X(launch, hipModuleLaunchKernel, int(Handle, unsigned, unsigned, unsigned, unsigned, unsigned,  \
                                       unsigned, unsigned, Handle, void**, void**))               \
  X(create_stream, hipStreamCreateWithFlags, int(Handle*, unsigned))                              \
  X(destroy_stream, hipStreamDestroy, int(Handle))                                                \
  X(wait_for_stream, hipStreamSynchronize, int(Handle))                                           \
  X(create_event, hipEventCreateWithFlags, int(Handle*, unsigned))                                \
  X(destroy_event, hipEventDestroy, int(Handle))                                                  \
  X(record_event, hipEventRecord, int(Handle, Handle))                                            \
  X(wait_for_event, hipEventSynchronize, int(Handle))                                             \
  X(elapsed_milliseconds, hipEventElapsedTime, int(float*, Handle, Handle))                       \
  X(begin_capture, hipStreamBeginCapture, int(Handle, int))                                       \
  X(end_capture, hipStreamEndCapture, int(Handle, Handle*))                                       \
  X(capture_status, hipStreamIsCapturing, int(Handle, int*))                                      \
  X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, int(int*))                         \
  X(instantiate_graph, hipGraphInstantiateWithFlags, int(Handle*, Handle, unsigned long long))    \
  X(destroy_graph, hipGraphDestroy, int(Handle))                                                  \
  X(destroy_graph_instance, hipGraphExecDestroy, int(Handle))                                     \
  X(launch_graph, hipGraphLaunch, int(Handle, Handle))

// ROCm 6 changed the structure that these fill, and so renamed the function. A runtime has one or both.
#define TW_HIP_OPTIONAL_FUNCTIONS(X)                                                              \
  X(device_properties, hipGetDevicePropertiesR0600, int(void*, int))                              \
  X(old_device_properties, hipGetDeviceProperties, int(void*, int))

#define TW_HIPRTC_FUNCTIONS(X)                                                                    \
  X(error_text, hiprtcGetErrorString, const char*(int))                                           \
  X(create_program, hiprtcCreateProgram, int(Handle*, const char*, const char*, int,              \
                                             const char* const*, const char* const*))             \
  X(destroy_program, hiprtcDestroyProgram, int(Handle*))                                          \
  X(compile, hiprtcCompileProgram, int(Handle, int, const char* const*))                          \
  X(log_size, hiprtcGetProgramLogSize, int(Handle, size_t*))                                      \
  X(log, hiprtcGetProgramLog, int(Handle, char*))                                                 \
  X(code_size, hiprtcGetCodeSize, int(Handle, size_t*))                                           \
  X(code, hiprtcGetCode, int(Handle, char*))

// clang-format on

TW_HIP_CONSTANTS(TW_DEFINE_CONSTANT)

struct RuntimeFunctions {
  TW_HIP_FUNCTIONS(TW_DECLARE_FUNCTION)
  TW_HIP_OPTIONAL_FUNCTIONS(TW_DECLARE_FUNCTION)
};

struct CompilerFunctions {
  TW_HIPRTC_FUNCTIONS(TW_DECLARE_FUNCTION)
};

}  // namespace tw::hip
