// Calls a CUDA kernel that was compiled with the program, for n = 64, l = 48 and any m.
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "dense_layer_cuda.h"

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

float* filled(int count, float value) {
  void* memory = nullptr;
  check(cudaMallocManaged(&memory, count * sizeof(float)));
  std::fill_n(static_cast<float*>(memory), count, value);
  return static_cast<float*>(memory);
}

}  // namespace

int main() try {
  const int m = 100, n = 64, l = 48;
  float* const c = filled(m * n, 0);
  check(dense_layer_cuda_run(filled(m * l, 2), filled(l * n, 3), filled(n, -8), c, m, nullptr));
  check(cudaDeviceSynchronize());
  const auto [least, most] = std::minmax_element(c, c + m * n);
  std::cout << "c is from " << *least << " to " << *most << '\n';
} catch (const std::runtime_error& error) {
  std::cerr << "CUDA: " << error.what() << '\n';
  return 1;
}
