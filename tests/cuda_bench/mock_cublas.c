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

enum { kF32 = 0, kF16 = 2, kBf16 = 14, kComputeF32 = 68, kComputeTf32 = 77, kNotSupported = 15 };

typedef union {
  float value;
  unsigned bits;
} Float;

// Scaling by 2^112 moves a value between the exponents of f16 and f32.
static float load(const void* array, long long index, int type, int compute) {
  if (type == kF32) {
    return (Float){.bits = ((const unsigned*)array)[index] & (compute == kComputeTf32 ? ~0x1fffU : ~0U)}
        .value;
  }
  const unsigned bits = ((const unsigned short*)array)[index];
  if (type == kBf16) return (Float){.bits = bits << 16}.value;
  return (Float){.bits = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13}.value * 0x1p112F;
}

static void store(void* array, long long index, int type, float value) {
  const unsigned bits = (Float){type == kF16 ? value * 0x1p-112F : value}.bits;
  if (type == kF32) ((float*)array)[index] = value;
  if (type == kBf16) ((unsigned short*)array)[index] = (bits + 0x8000) >> 16;
  if (type == kF16)
    ((unsigned short*)array)[index] = (bits >> 16 & 0x8000) | ((bits + 0x1000) >> 13 & 0x7fff);
}

int cublasGemmStridedBatchedEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k,
                               const float* alpha, const void* a, int a_type, int lda, long long stride_a,
                               const void* b, int b_type, int ldb, long long stride_b, const float* beta,
                               void* c, int c_type, int ldc, long long stride_c, int batch, int compute,
                               int algorithm) {
  if (!handle->stream || !handle->workspace || algorithm != -1 || *beta != 0) return kInvalidValue;
  if (lda < (transpose_a ? k : m) || ldb < (transpose_b ? n : k) || ldc < m) return kInvalidValue;
  if (a_type != b_type || (c_type != a_type && c_type != kF32)) return kNotSupported;
  if (compute != kComputeF32 && (compute != kComputeTf32 || a_type != kF32)) return kNotSupported;
  for (int cell = 0; cell < batch * m * n; ++cell) {
    const int matrix = cell / (m * n), i = cell % m, j = cell / m % n;
    float sum = 0;
    for (int p = 0; p < k; ++p) {
      sum += load(a, matrix * stride_a + (transpose_a ? p + i * lda : i + p * lda), a_type, compute) *
             load(b, matrix * stride_b + (transpose_b ? j + p * ldb : p + j * ldb), b_type, compute);
    }
    store(c, matrix * stride_c + i + j * ldc, c_type, *alpha * sum);
  }
  return 0;
}

int cublasGemmEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k, const float* alpha,
                 const void* a, int a_type, int lda, const void* b, int b_type, int ldb, const float* beta,
                 void* c, int c_type, int ldc, int compute, int algorithm) {
  return cublasGemmStridedBatchedEx(handle, transpose_a, transpose_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}
