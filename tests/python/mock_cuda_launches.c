// The mock driver, with the calls that tilewright.cuda adds. A launch logs its parameters as 64-bit words.
#define cuLaunchKernel launch_of_pipeline
#include "../cuda_driver/mock_driver.c"
#undef cuLaunchKernel

int mock_parameters;
int mock_most_threads = 1024;  // that the next kernel to be loaded has registers for

__attribute__((constructor)) static void become_an_h100(void) {
  mock_capability = 90;
  mock_version = 13000;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  REQUIRE(function->context == current, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE((int)shared_bytes <= function->shared_bytes, CUDA_ERROR_INVALID_VALUE);
  LOG("%s<%u,%u,%u|%u,%u,%u|%u|%zu>", function->name, grid_x, grid_y, grid_z, block_x, block_y, block_z,
      shared_bytes, (size_t)stream);
  for (int i = 0; i < mock_parameters; ++i) LOG(" %lld", *(long long*)parameters[i]);
  return 0;
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void** parameters) {
  LOG("together ");
  return cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                        parameters, NULL);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_INVALID_VALUE);
  *value = mock_most_threads;
  mock_most_threads = 1024;
  return 0;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  REQUIRE_CONTEXT;
  memcpy((void*)to, (void*)from, bytes);
  LOG("copy %zu; ", bytes);
  return 0;
}
