#include "measure/peer.h"
#include "runtime/gpu.h"
#include "runtime/libraries.h"
#include "support/error.h"

namespace tw {
namespace {

// From cublas_api.h and library_types.h. Enumerations are int, and a handle is a pointer.
using Handle = void*;
constexpr int kPlain = 0;
constexpr int kTransposed = 1;
constexpr int kDefaultMath = 0;  // keeps the full precision: no TF32
constexpr int kComputeF32 = 68;
constexpr int kComputeTf32 = 77;
constexpr int kDefaultAlgorithm = -1;
// What the cuBLAS manual recommends for Hopper, under cublasSetWorkspace. Without a workspace of its own,
// cuBLAS would allocate inside a captured graph or fall back on slower kernels.
constexpr size_t kWorkspaceBytes = 32 << 20;

template <typename Real>
using Gemm = int(Handle, int transpose_a, int transpose_b, int m, int n, int k, const Real* alpha,
                 const Real* a, int lda, const Real* b, int ldb, const Real* beta, Real* c, int ldc);
template <typename Real>
using BatchedGemm = int(Handle, int transpose_a, int transpose_b, int m, int n, int k, const Real* alpha,
                        const Real* a, int lda, int64_t stride_a, const Real* b, int ldb, int64_t stride_b,
                        const Real* beta, Real* c, int ldc, int64_t stride_c, int batch);
using MixedGemm = int(Handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                      const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                      const void* beta, void* c, int c_type, int ldc, int compute_type, int algorithm);
using BatchedMixedGemm = int(Handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                             const void* a, int a_type, int lda, int64_t stride_a, const void* b, int b_type,
                             int ldb, int64_t stride_b, const void* beta, void* c, int c_type, int ldc,
                             int64_t stride_c, int batch, int compute_type, int algorithm);

/// cudaDataType, for f16, bf16 and f32.
int code_of(Type type) {
  if (type == Type::F32) return 0;
  return type == Type::F16 ? 2 : 14;
}

struct Operand {
  Operand(const MatrixLayout& layout, const void* memory)
      : data(memory),
        transpose(layout.is_transposed ? kTransposed : kPlain),
        leading(static_cast<int>(layout.row_stride)),
        stride(layout.batch_stride) {}

  const void* data;
  int transpose;
  int leading;
  int64_t stride;
};

/// cuBLAS is column-major, so it sees each of our matrices transposed, and C' = B' * A'.
struct ColumnMajor {
  ColumnMajor(const Product& product, const void* our_a, const void* our_b, void* our_c)
      : a(product.b, our_b),
        b(product.a, our_a),
        c(product.c, our_c),
        result(our_c),
        m(static_cast<int>(product.n)),
        n(static_cast<int>(product.m)),
        k(static_cast<int>(product.k)),
        batch(static_cast<int>(product.batch)) {}

  Operand a, b, c;
  void* result;
  int m, n, k, batch;
};

class Cublas {
 public:
  Cublas(const DynamicLibrary& library, StreamHandle stream)
      : library_(library),
        workspace_(kWorkspaceBytes),
        handle_(nullptr, library.get<int(Handle)>("cublasDestroy_v2")) {
    use_device();
    Handle handle = nullptr;
    check(library.get<int(Handle*)>("cublasCreate_v2")(&handle), "start");
    handle_.reset(handle);
    // In this order, since choosing a stream forgets the workspace.
    check(library.get<int(Handle, StreamHandle)>("cublasSetStream_v2")(handle, stream), "take a stream");
    check(library.get<int(Handle, void*, size_t)>("cublasSetWorkspace_v2")(handle, workspace_.data(),
                                                                           kWorkspaceBytes),
          "take a workspace");
    check(library.get<int(Handle, int)>("cublasSetMathMode")(handle, kDefaultMath), "set its precision");
  }

  [[nodiscard]] std::string version() const {
    std::string text;
    for (const int part : {0, 1, 2}) {  // major, minor and patch
      int number = 0;
      check(library_.get<int(int, int*)>("cublasGetProperty")(part, &number), "tell its version");
      text += (part == 0 ? "" : ".") + std::to_string(number);
    }
    return text;
  }

  void multiply(const Product& product, const void* a, const void* b, void* c) const {
    const ColumnMajor call(product, a, b, c);
    if (product.type == Type::F64) {
      check(gemm<double>("cublasDgemm_v2", "cublasDgemmStridedBatched", call), "multiply");
    } else if (product.type == Type::F32 && !product.uses_tf32) {
      check(gemm<float>("cublasSgemm_v2", "cublasSgemmStridedBatched", call), "multiply");
    } else {
      check(mixed_gemm(product, call), "multiply");
    }
  }

 private:
  template <typename Real>
  [[nodiscard]] int gemm(const char* single, const char* batched, const ColumnMajor& call) const {
    const auto& [a, b, c, result, m, n, k, batch] = call;
    const auto* const a_data = static_cast<const Real*>(a.data);
    const auto* const b_data = static_cast<const Real*>(b.data);
    auto* const c_data = static_cast<Real*>(result);
    const Real one = 1;
    const Real zero = 0;
    if (batch == 1) {
      return library_.get<Gemm<Real>>(single)(handle_.get(), a.transpose, b.transpose, m, n, k, &one, a_data,
                                              a.leading, b_data, b.leading, &zero, c_data, c.leading);
    }
    return library_.get<BatchedGemm<Real>>(batched)(handle_.get(), a.transpose, b.transpose, m, n, k, &one,
                                                    a_data, a.leading, a.stride, b_data, b.leading, b.stride,
                                                    &zero, c_data, c.leading, c.stride, batch);
  }

  [[nodiscard]] int mixed_gemm(const Product& product, const ColumnMajor& call) const {
    const auto& [a, b, c, result, m, n, k, batch] = call;
    const int in = code_of(product.type);
    const int out = code_of(product.result_type());
    const int compute = product.uses_tf32 ? kComputeTf32 : kComputeF32;
    const float one = 1;
    const float zero = 0;
    if (batch == 1) {
      return library_.get<MixedGemm>("cublasGemmEx")(handle_.get(), a.transpose, b.transpose, m, n, k, &one,
                                                     a.data, in, a.leading, b.data, in, b.leading, &zero,
                                                     result, out, c.leading, compute, kDefaultAlgorithm);
    }
    return library_.get<BatchedMixedGemm>("cublasGemmStridedBatchedEx")(
        handle_.get(), a.transpose, b.transpose, m, n, k, &one, a.data, in, a.leading, a.stride, b.data, in,
        b.leading, b.stride, &zero, result, out, c.leading, c.stride, batch, compute, kDefaultAlgorithm);
  }

  void check(int status, std::string_view action) const {
    if (status == 0) return;
    fail("cuBLAS could not {}: {}", action, library_.get<const char*(int)>("cublasGetStatusString")(status));
  }

  DynamicLibrary library_;
  DeviceBuffer workspace_;
  std::unique_ptr<void, int (*)(Handle)> handle_;
};

}  // namespace

PeerLibrary load_cublas(StreamHandle stream) {
  const std::optional<DynamicLibrary> library = open_nvidia_library("cublas");
  if (!library) {
    fail("cuBLAS was not found; `pip install {}` brings it",
         newest_cuda_major() == 12 ? "nvidia-cublas-cu12" : "nvidia-cublas");
  }
  const auto cublas = std::make_shared<Cublas>(*library, stream);
  const auto multiply = [cublas](const Product& product, const void* a, const void* b, void* c) {
    cublas->multiply(product, a, b, c);
  };
  return {.name = "cuBLAS", .version = cublas->version(), .path = library->path(), .multiply = multiply};
}

}  // namespace tw
