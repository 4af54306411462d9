// A stand-in for cuBLAS that multiplies on the host, column-major, and refuses what the manual forbids.
// It also refuses to multiply without a stream and a workspace, where the real one would be slow or
// uncaptured.
#include <stdlib.h>

enum { kInvalidValue = 7 };

typedef struct {
  void* stream;
  void* workspace;
} Handle;

int cublasCreate_v2(Handle** handle) {
  *handle = calloc(1, sizeof **handle);
  return 0;
}
int cublasDestroy_v2(Handle* handle) {
  free(handle);
  return 0;
}
int cublasSetStream_v2(Handle* handle, void* stream) {
  *handle = (Handle){stream, NULL};
  return 0;
}
int cublasSetWorkspace_v2(Handle* handle, void* workspace, size_t bytes) {
  handle->workspace = workspace;
  return (size_t)workspace % 256 == 0 && bytes > 0 ? 0 : kInvalidValue;
}
int cublasSetMathMode(Handle* handle, int mode) {
  return mode == 0 ? 0 : kInvalidValue;
}
int cublasGetProperty(int type, int* value) {
  *value = 13 - type;
  return 0;
}
const char* cublasGetStatusString(int status) {
  return "an unsupported value or parameter was passed to the function";
}

#define DEFINE_GEMM(Real, single, batched)                                                                  \
  int batched(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k, const Real* alpha,     \
              const Real* a, int lda, long long stride_a, const Real* b, int ldb, long long stride_b,       \
              const Real* beta, Real* c, int ldc, long long stride_c, int batch) {                          \
    if (!handle->stream || !handle->workspace) return kInvalidValue;                                        \
    if (lda < (transpose_a ? k : m) || ldb < (transpose_b ? n : k) || ldc < m) return kInvalidValue;        \
    for (; batch > 0; --batch, a += stride_a, b += stride_b, c += stride_c) {                               \
      for (int i = 0; i < m; ++i) {                                                                         \
        for (int j = 0; j < n; ++j) {                                                                       \
          Real sum = 0;                                                                                     \
          for (int p = 0; p < k; ++p) {                                                                     \
            sum += a[transpose_a ? p + i * lda : i + p * lda] * b[transpose_b ? j + p * ldb : p + j * ldb]; \
          }                                                                                                 \
          c[i + j * ldc] = *alpha * sum + (*beta == 0 ? 0 : *beta * c[i + j * ldc]);                        \
        }                                                                                                   \
      }                                                                                                     \
    }                                                                                                       \
    return 0;                                                                                               \
  }                                                                                                         \
  int single(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k, const Real* alpha,      \
             const Real* a, int lda, const Real* b, int ldb, const Real* beta, Real* c, int ldc) {          \
    return batched(handle, transpose_a, transpose_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, \
                   1);                                                                                      \
  }

DEFINE_GEMM(float, cublasSgemm_v2, cublasSgemmStridedBatched)
DEFINE_GEMM(double, cublasDgemm_v2, cublasDgemmStridedBatched)
