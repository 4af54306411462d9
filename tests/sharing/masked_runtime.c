// The mock HIP runtime, with priorities and CU masks. Its processes overlap freely.
#define hipModuleLaunchKernel logged_launch
#include "../hip/mock_runtime.c"
#undef hipModuleLaunchKernel

#include "played_kernels.h"

int hipModuleLaunchKernel(const char* function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                          unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                          void* stream, void** arguments, void** extra) {
  play_kernel(function, arguments);
  return 0;
}

int hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 1;
  *greatest = -1;
  return 0;
}
int hipStreamCreateWithPriority(void** stream, unsigned flags, int priority) {
  RECORD("priority %d\n", priority);
  return hipStreamCreateWithFlags(stream, flags);
}
int hipExtStreamCreateWithCUMask(void** stream, uint32_t words, const uint32_t* mask) {
  if (words != 3) return kInvalidValue;
  RECORD("mask %04x%08x%08x\n", mask[2], mask[1], mask[0]);
  return hipStreamCreateWithFlags(stream, 1);
}

// By then the worker has set its environment.
__attribute__((constructor)) static void start(void) {
  strcpy(mock_architecture, "gfx1100");  // which the compiler's tables lack
  mock_wave = 32;
  if (getenv("GPU_MAX_HW_QUEUES")) RECORD("cap %s\n", getenv("GPU_MAX_HW_QUEUES"));
}
