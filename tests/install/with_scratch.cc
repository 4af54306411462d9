// Runs a CUDA kernel that was built ahead of time and needs scratch memory, in a stream of its own.
#include <algorithm>
#include <cstdio>

#include "softmax_cuda.h"

int main() {
  constexpr int kRows = 5;
  constexpr int kColumns = 8;
  constexpr int kCount = kRows * kColumns;
  if (softmax_cuda_workspace_bytes(kRows, kColumns) < kColumns * sizeof(float)) return 2;
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
  if (cudaMallocManaged(&memory, 2 * kCount * sizeof(float)) || cudaStreamCreate(&stream)) return 3;
  float* const x = static_cast<float*>(memory);
  float* const y = x + kCount;
  std::fill_n(x, 2 * kCount, 7.0F);
  if (softmax_cuda_run(x, y, kRows, kColumns, stream) || cudaStreamSynchronize(stream)) return 4;
  std::printf("%d are 1/8\n", static_cast<int>(std::count(y, y + kCount, 0.125F)));
}
