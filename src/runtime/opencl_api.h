// Our declarations of the parts of OpenCL 1.2 that we call, in the manner of cuda_api.h. A test checks them
// against Khronos's header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/api_tables.h"

namespace tw::opencl {

using Handle = void*;
using Flags = uint64_t;
using ErrorCallback = void (*)(const char*, const void*, size_t, void*);
using BuildCallback = void (*)(Handle, void*);

/// cl_buffer_region.
struct Region {
  size_t origin = 0;
  size_t size = 0;
};

// clang-format off

#define TW_OPENCL_CONSTANTS(X)                                                                    \
  X(kPlatformName, CL_PLATFORM_NAME, 0x902)                                                       \
  X(kPlatformVersion, CL_PLATFORM_VERSION, 0x901)                                                 \
  X(kCpu, CL_DEVICE_TYPE_CPU, 2)                                                                  \
  X(kGpu, CL_DEVICE_TYPE_GPU, 4)                                                                  \
  X(kAccelerator, CL_DEVICE_TYPE_ACCELERATOR, 8)                                                  \
  X(kDeviceType, CL_DEVICE_TYPE, 0x1000)                                                          \
  X(kComputeUnits, CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                           \
  X(kMostGroupItems, CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                       \
  X(kMostItemsByAxis, CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005)                                      \
  X(kLargestBuffer, CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)                                         \
  X(kAlignmentBits, CL_DEVICE_MEM_BASE_ADDR_ALIGN, 0x1019)                                        \
  X(kFloatFeatures, CL_DEVICE_SINGLE_FP_CONFIG, 0x101B)                                           \
  X(kGlobalBytes, CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                              \
  X(kLocalBytes, CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)                                                \
  X(kDeviceName, CL_DEVICE_NAME, 0x102B)                                                          \
  X(kDriverVersion, CL_DRIVER_VERSION, 0x102D)                                                    \
  X(kExtensions, CL_DEVICE_EXTENSIONS, 0x1030)                                                    \
  X(kHasSubnormals, CL_FP_DENORM, 1)                                                              \
  X(kDividesExactly, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 128)                                    \
  X(kContextPlatform, CL_CONTEXT_PLATFORM, 0x1084)                                                \
  X(kProfiling, CL_QUEUE_PROFILING_ENABLE, 2)                                                     \
  X(kReadAndWrite, CL_MEM_READ_WRITE, 1)                                                          \
  X(kByRegion, CL_BUFFER_CREATE_TYPE_REGION, 0x1220)                                              \
  X(kBinarySizes, CL_PROGRAM_BINARY_SIZES, 0x1165)                                                \
  X(kBinaries, CL_PROGRAM_BINARIES, 0x1166)                                                       \
  X(kBuildLog, CL_PROGRAM_BUILD_LOG, 0x1183)                                                      \
  X(kEndTime, CL_PROFILING_COMMAND_END, 0x1283)

// Those that a user may meet.
#define TW_OPENCL_ERRORS(X)                                                                       \
  X(CL_DEVICE_NOT_AVAILABLE, -2)                                                                  \
  X(CL_COMPILER_NOT_AVAILABLE, -3)                                                                \
  X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                         \
  X(CL_OUT_OF_RESOURCES, -5)                                                                      \
  X(CL_OUT_OF_HOST_MEMORY, -6)                                                                    \
  X(CL_BUILD_PROGRAM_FAILURE, -11)                                                                \
  X(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14)                                            \
  X(CL_INVALID_VALUE, -30)                                                                        \
  X(CL_INVALID_COMMAND_QUEUE, -36)                                                                \
  X(CL_INVALID_BUILD_OPTIONS, -43)                                                                \
  X(CL_INVALID_WORK_GROUP_SIZE, -54)                                                              \
  X(CL_INVALID_WORK_ITEM_SIZE, -55)                                                               \
  X(CL_INVALID_BUFFER_SIZE, -61)                                                                  \
  X(CL_INVALID_GLOBAL_WORK_SIZE, -63)

#define TW_OPENCL_FUNCTIONS(X)                                                                    \
  X(platforms, clGetPlatformIDs, int(unsigned, Handle*, unsigned*))                               \
  X(platform_info, clGetPlatformInfo, int(Handle, unsigned, size_t, void*, size_t*))              \
  X(devices, clGetDeviceIDs, int(Handle, Flags, unsigned, Handle*, unsigned*))                    \
  X(device_info, clGetDeviceInfo, int(Handle, unsigned, size_t, void*, size_t*))                  \
  X(create_context, clCreateContext, Handle(const intptr_t*, unsigned, const Handle*,             \
                                            ErrorCallback, void*, int*))                          \
  X(create_queue, clCreateCommandQueue, Handle(Handle, Handle, Flags, int*))                      \
  X(release_queue, clReleaseCommandQueue, int(Handle))                                            \
  X(flush, clFlush, int(Handle))                                                                  \
  X(finish, clFinish, int(Handle))                                                                \
  X(create_buffer, clCreateBuffer, Handle(Handle, Flags, size_t, void*, int*))                    \
  X(create_part, clCreateSubBuffer, Handle(Handle, Flags, unsigned, const void*, int*))           \
  X(release_buffer, clReleaseMemObject, int(Handle))                                              \
  X(write, clEnqueueWriteBuffer, int(Handle, Handle, unsigned, size_t, size_t, const void*,       \
                                     unsigned, const Handle*, Handle*))                           \
  X(read, clEnqueueReadBuffer, int(Handle, Handle, unsigned, size_t, size_t, void*, unsigned,     \
                                   const Handle*, Handle*))                                       \
  X(fill, clEnqueueFillBuffer, int(Handle, Handle, const void*, size_t, size_t, size_t, unsigned, \
                                   const Handle*, Handle*))                                       \
  X(program_of_source, clCreateProgramWithSource, Handle(Handle, unsigned, const char**,          \
                                                         const size_t*, int*))                    \
  X(program_of_binary, clCreateProgramWithBinary, Handle(Handle, unsigned, const Handle*,         \
                                                         const size_t*, const unsigned char**,    \
                                                         int*, int*))                             \
  X(build, clBuildProgram, int(Handle, unsigned, const Handle*, const char*, BuildCallback,       \
                               void*))                                                            \
  X(build_info, clGetProgramBuildInfo, int(Handle, Handle, unsigned, size_t, void*, size_t*))     \
  X(program_info, clGetProgramInfo, int(Handle, unsigned, size_t, void*, size_t*))                \
  X(release_program, clReleaseProgram, int(Handle))                                               \
  X(create_kernel, clCreateKernel, Handle(Handle, const char*, int*))                             \
  X(release_kernel, clReleaseKernel, int(Handle))                                                 \
  X(set_argument, clSetKernelArg, int(Handle, unsigned, size_t, const void*))                     \
  X(launch, clEnqueueNDRangeKernel, int(Handle, Handle, unsigned, const size_t*, const size_t*,   \
                                        const size_t*, unsigned, const Handle*, Handle*))         \
  X(mark, clEnqueueMarkerWithWaitList, int(Handle, unsigned, const Handle*, Handle*))             \
  X(wait_for_events, clWaitForEvents, int(unsigned, const Handle*))                               \
  X(event_time, clGetEventProfilingInfo, int(Handle, unsigned, size_t, void*, size_t*))           \
  X(release_event, clReleaseEvent, int(Handle))

// clang-format on

TW_OPENCL_CONSTANTS(TW_DEFINE_CONSTANT)

struct Functions {
  TW_OPENCL_FUNCTIONS(TW_DECLARE_FUNCTION)
};

}  // namespace tw::opencl
