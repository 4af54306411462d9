// The mock CUDA driver, with priorities, green contexts, and a GPU that one context holds at a time: they
// take turns at a lock on the file MOCK_GPU. With MOCK_MPS they do not.
#define cuLaunchKernel logged_launch
#define cuStreamSynchronize logged_wait
#define cuDeviceGetAttribute basic_attribute
#include "../cuda_driver/mock_driver.c"
#undef cuLaunchKernel
#undef cuStreamSynchronize
#undef cuDeviceGetAttribute

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>

#include "played_kernels.h"

enum { kMostContexts = 8, kGranule = 8 };

static struct CUctx_st separate[kMostContexts];
static int separate_count;
static struct Seat {
  pthread_mutex_t mutex;
  int file, kernels;
} seats[kMostContexts + 1];

__attribute__((constructor)) static void be_a_hopper(void) {
  mock_capability = 90;
  mock_version = 13000;
  mock_memory_bytes = 16 << 20;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute != CU_DEVICE_ATTRIBUTE_MPS_ENABLED) return basic_attribute(value, attribute, device);
  *value = getenv("MOCK_MPS") != NULL;
  return 0;
}

static void change_kernels(int change) {
  if (getenv("MOCK_MPS")) return;
  struct Seat* seat = &seats[current == contexts ? kMostContexts : current - separate];
  pthread_mutex_lock(&seat->mutex);
  if (seat->file == 0) seat->file = open(getenv("MOCK_GPU"), O_RDWR | O_CREAT, 0600);
  if (seat->kernels == 0) flock(seat->file, LOCK_EX);
  seat->kernels += change;
  if (seat->kernels == 0) {
    flock(seat->file, LOCK_UN);
    usleep(100);  // or it would take the lock again before another context wakes
  }
  pthread_mutex_unlock(&seat->mutex);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  REQUIRE(function->context == current && stream, CUDA_ERROR_INVALID_HANDLE);
  change_kernels(1);
  play_kernel(function->name, parameters);
  change_kernels(-1);
  return 0;
}
CUresult cuStreamSynchronize(CUstream stream) {
  return 0;
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  REQUIRE_CONTEXT;
  *least = 0;
  *greatest = -5;
  return 0;
}
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  if (getenv("MOCK_CRASH")) abort();
  RECORD("priority %d\n", priority);
  return cuStreamCreate(stream, flags);
}

#ifndef MOCK_OLD_DRIVER
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  *context = &separate[separate_count++];
  return cuCtxPushCurrent(*context);
}
CUresult cuCtxDestroy(CUcontext context) {
  return 0;
}

// A resource keeps the number of its first multiprocessor in its padding.
static CUdevResource resource_of(unsigned first, unsigned count) {
  return (CUdevResource){.type = CU_DEV_RESOURCE_TYPE_SM, ._internal_padding = {first}, .sm = {count}};
}
CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource* resource, CUdevResourceType type) {
  REQUIRE(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE);
  *resource = resource_of(0, 114);
  return 0;
}
CUresult cuDevSmResourceSplitByCount(CUdevResource* groups, unsigned* count, const CUdevResource* whole,
                                     CUdevResource* rest, unsigned flags, unsigned least) {
  const unsigned each = (least + kGranule - 1) / kGranule * kGranule;
  if (*count > whole->sm.smCount / each) *count = whole->sm.smCount / each;
  for (unsigned group = 0; group < *count; ++group) groups[group] = resource_of(group * each, each);
  *rest = resource_of(*count * each, whole->sm.smCount - *count * each);
  return 0;
}
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources, unsigned count) {
  REQUIRE(count == 1 && resources->type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_VALUE);
  *description = memcpy(malloc(sizeof *resources), resources, sizeof *resources);
  return 0;
}
CUresult cuGreenCtxCreate(CUgreenCtx* context, CUdevResourceDesc description, CUdevice device,
                          unsigned flags) {
  REQUIRE(flags == CU_GREEN_CTX_DEFAULT_STREAM, CUDA_ERROR_INVALID_VALUE);
  *context = (CUgreenCtx)description;
  return 0;
}
CUresult cuGreenCtxDestroy(CUgreenCtx context) {
  free(context);
  return 0;
}
CUresult cuGreenCtxStreamCreate(CUstream* stream, CUgreenCtx context, unsigned flags, int priority) {
  REQUIRE(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
  const CUdevResource* part = (CUdevResource*)context;
  RECORD("green %u+%u\n", part->_internal_padding[0], part->sm.smCount);
  return cuStreamCreate(stream, flags);
}
#endif
