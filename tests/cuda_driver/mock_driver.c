// A stand-in for libcuda that runs nothing, logs what it is asked, and refuses what the real one would.
// It is built against NVIDIA's cuda.h, so its symbols, types and numbers owe nothing to our own declarations.
#define _GNU_SOURCE
#include <cuda.h>
#include <elf.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int mock_capability;
int mock_version;
size_t mock_memory_bytes = 1 << 20;
int mock_initializations;
void* mock_last_mapped;
char mock_log[4096];

struct CUctx_st {
  int device;
};
struct CUmod_st {
  char* image;
  size_t bytes;
};
struct CUfunc_st {
  char* name;
  int shared_bytes;
  CUcontext context;
};

static struct CUctx_st contexts[2] = {{0}, {1}};
static _Thread_local CUcontext current, pushed_over;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
static CUstream capturing;

#define LOG(...) snprintf(mock_log + strlen(mock_log), sizeof mock_log - strlen(mock_log), __VA_ARGS__)
#define REQUIRE(condition, error) \
  if (!(condition)) return error
#define REQUIRE_CONTEXT REQUIRE(current, CUDA_ERROR_INVALID_CONTEXT)
#define REQUIRE_CAPTURE_SAFETY \
  REQUIRE(!capturing || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)

CUresult cuInit(unsigned flags) {
  ++mock_initializations;
  return flags;
}
CUresult cuDriverGetVersion(int* version) {
  *version = mock_version;
  return 0;
}
CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = "MOCK_ERROR";
  return 0;
}
CUresult cuGetErrorString(CUresult error, const char** text) {
  return asprintf((char**)text, "error %d", error) < 0;
}
CUresult cuDeviceGetCount(int* count) {
  *count = 2;
  return 0;
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return ordinal < 2 ? 0 : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  snprintf(name, length, "Mock GPU %d", device);
  return 0;
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  *bytes = mock_memory_bytes;
  return 0;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = mock_capability / 10; return 0;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = mock_capability % 10; return 0;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 114; return 0;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 200 << 10; return 0;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: *value = 201 << 10; return 0;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = 2048; return 0;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; return 0;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: *value = 65536; return 0;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = 32; return 0;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: *value = 2; return 0;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &contexts[device];
  return 0;
}
CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return 0;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return 0;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  pushed_over = current;
  current = context;
  return 0;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = current;
  current = pushed_over;
  return 0;
}
CUresult cuCtxGetDevice(CUdevice* device) {
  REQUIRE_CONTEXT;
  *device = current->device;
  return 0;
}

// An allocation keeps its size just before its start.
static size_t* size_of(CUdeviceptr address) {
  return (size_t*)address - 1;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  REQUIRE_CONTEXT;
  REQUIRE_CAPTURE_SAFETY;
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(bytes <= mock_memory_bytes, CUDA_ERROR_OUT_OF_MEMORY);
  *address = (CUdeviceptr)aligned_alloc(256, 2 * mock_memory_bytes) + 256;
  *size_of(*address) = bytes;
  LOG("allocate %zu; ", bytes);
  return 0;
}
CUresult cuMemFree(CUdeviceptr address) {
  REQUIRE_CAPTURE_SAFETY;
  LOG("free %zu; ", *size_of(address));
  free((char*)address - 256);
  return 0;
}
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CUDA_ERROR_INVALID_VALUE);
  *(int*)value = 0;
  return 0;
}
CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned flags) {
  REQUIRE_CONTEXT;
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  *memory = malloc(bytes);
  LOG("pin %zu; ", bytes);
  return 0;
}
CUresult cuMemFreeHost(void* memory) {
  free(memory);
  return 0;
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  REQUIRE_CONTEXT;
  memcpy((void*)to, from, bytes);
  return 0;
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  REQUIRE_CONTEXT;
  memcpy(to, (void*)from, bytes);
  return 0;
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
  REQUIRE_CONTEXT;
  memset((void*)to, byte, bytes);
  return 0;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  REQUIRE_CONTEXT;
  REQUIRE_CAPTURE_SAFETY;
  const bool is_cubin = memcmp(image, ELFMAG, SELFMAG) == 0;
  const size_t bytes = is_cubin ? ((const Elf64_Ehdr*)image)->e_shoff : strlen(image);
  *module = malloc(sizeof **module);
  **module = (struct CUmod_st){memcpy(malloc(bytes), image, bytes), bytes};
  // The second byte of a cubin's flags is its architecture, or the first before version 8 of the format.
  const Elf64_Ehdr* header = image;
  const int architecture = header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
  REQUIRE(!is_cubin || architecture == mock_capability, CUDA_ERROR_NO_BINARY_FOR_GPU);
  LOG("load %s; ", is_cubin ? "cubin" : "ptx");
  return 0;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  REQUIRE(memmem(module->image, module->bytes, name, strlen(name)), CUDA_ERROR_NOT_FOUND);
  *function = malloc(sizeof **function);
  **function = (struct CUfunc_st){strdup(name), 48 << 10, current};
  return 0;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE);
  function->shared_bytes = value;
  return 0;
}

#ifndef MOCK_OLD_DRIVER
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  REQUIRE_CAPTURE_SAFETY;
  REQUIRE(threads > 0 && (int)shared_bytes <= function->shared_bytes, CUDA_ERROR_INVALID_VALUE);
  *blocks = (201 << 10) / (shared_bytes + 1024);
  LOG("count blocks; ");
  return 0;
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function, const CUlaunchConfig* launch) {
  REQUIRE_CAPTURE_SAFETY;
  REQUIRE((int)launch->sharedMemBytes <= function->shared_bytes && launch->numAttrs == 0,
          CUDA_ERROR_INVALID_VALUE);
  *clusters = 50;
  LOG("count clusters of %u x %u; ", launch->gridDimX, launch->blockDimX);
  return 0;
}

// A map holds its array's address, and nothing else.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
  REQUIRE_CONTEXT;
  REQUIRE((size_t)map % 64 == 0 && address && (size_t)address % 16 == 0, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(type == CU_TENSOR_MAP_DATA_TYPE_UINT16 && rank == 2 && strides[0] % 16 == 0,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(swizzle == CU_TENSOR_MAP_SWIZZLE_128B && box[0] * 2 <= 128, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
          CUDA_ERROR_INVALID_VALUE);
  for (cuuint32_t i = 0; i < rank; ++i)
    REQUIRE(extents[i] > 0 && box[i] <= 256 && steps[i] == 1, CUDA_ERROR_INVALID_VALUE);
  map->opaque[0] = (cuuint64_t)address;
  mock_last_mapped = address;
  LOG("map %lux%lu, pitch %lu, box %ux%u; ", extents[1], extents[0], strides[0], box[1], box[0]);
  return 0;
}
#endif

static cuuint64_t address_in(const CUtensorMap* map) {
  return map->opaque[0];
}

// Knows the parameters of gpu_pipeline's kernels: x, y, scale, n, steps, the workspace, and for the first one
// t. It also knows that a HopperProduct takes its three maps after three arrays and three sizes.
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  REQUIRE(function->context == current, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(blocks > 0 && grid_y * grid_z * block_y * block_z == 1 && !extra, CUDA_ERROR_INVALID_VALUE);
  REQUIRE((int)shared_bytes <= function->shared_bytes, CUDA_ERROR_INVALID_VALUE);
  if (strcmp(function->name, "product_kernel") == 0) {
    LOG("product<%u>(%#lx %#lx %#lx); ", blocks, address_in(parameters[6]), address_in(parameters[7]),
        address_in(parameters[8]));
    return 0;
  }
  if (strcmp(function->name, "stage_kernel") != 0) {
    LOG("%s; ", function->name);
    return 0;
  }
  LOG("stage<%u,%u,%u>(%#llx %#llx %g %d %d %zu %d); ", blocks, threads, shared_bytes,
      *(CUdeviceptr*)parameters[0], *(CUdeviceptr*)parameters[1], *(float*)parameters[2],
      *(int*)parameters[3], *(int*)parameters[4], *size_of(*(CUdeviceptr*)parameters[5]),
      *(int*)parameters[6]);
  return 0;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  REQUIRE_CONTEXT;
  *stream = malloc(1);
  return 0;
}
CUresult cuStreamDestroy(CUstream stream) {
  free(stream);
  return 0;
}
CUresult cuStreamSynchronize(CUstream stream) {
  REQUIRE(!capturing, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  LOG("wait; ");
  return 0;
}
CUresult cuEventCreate(CUevent* event, unsigned flags) {
  REQUIRE_CONTEXT;
  *event = malloc(sizeof(float));
  return 0;
}
CUresult cuEventDestroy(CUevent event) {
  free(event);
  return 0;
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  static float clock;
  *(float*)event = clock += 250;
  return 0;
}
CUresult cuEventSynchronize(CUevent event) {
  return 0;
}
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  *milliseconds = *(float*)end - *(float*)start;
  return 0;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  REQUIRE(stream && !capturing, CUDA_ERROR_ILLEGAL_STATE);
  capturing = stream;
  return 0;
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  capturing = NULL;
  *graph = malloc(1);
  return 0;
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = stream && stream == capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return 0;
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  const CUstreamCaptureMode old = capture_mode;
  capture_mode = *mode;
  *mode = old;
  return 0;
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph, unsigned long long flags) {
  *instance = malloc(1);
  return 0;
}
CUresult cuGraphDestroy(CUgraph graph) {
  free(graph);
  return 0;
}
CUresult cuGraphExecDestroy(CUgraphExec instance) {
  free(instance);
  return 0;
}
CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  LOG("replay; ");
  return 0;
}
