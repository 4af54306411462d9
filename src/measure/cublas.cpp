#include "measure/peer.h"
#include "runtime/gpu.h"
#include "runtime/libraries.h"
#include "support/error.h"

namespace tw {
namespace {

// From cublas_api.h. Enumerations are int, and a handle is a pointer.
using Handle = void*;
constexpr int kPlain = 0;
constexpr int kTransposed = 1;
constexpr int kDefaultMath = 0;  // keeps the full precision: no TF32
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

  /// cuBLAS is column-major, so it sees each of our matrices transposed, and C' = B' * A'.
  template <typename Real>
  void multiply(const char* single, const char* batched, const Product& product, const void* a_data,
                const void* b_data, void* c_data) const {
    const auto transpose = [](const MatrixLayout& layout) {
      return layout.is_transposed ? kTransposed : kPlain;
    };
    const auto narrow = [](int64_t value) { return static_cast<int>(value); };
    const auto* const a = static_cast<const Real*>(a_data);
    const auto* const b = static_cast<const Real*>(b_data);
    auto* const c = static_cast<Real*>(c_data);
    const int m = narrow(product.m);
    const int n = narrow(product.n);
    const int k = narrow(product.k);
    const int lda = narrow(product.a.row_stride);
    const int ldb = narrow(product.b.row_stride);
    const int ldc = narrow(product.c.row_stride);
    const Real one = 1;
    const Real zero = 0;
    if (product.batch == 1) {
      check(library_.get<Gemm<Real>>(single)(handle_.get(), transpose(product.b), transpose(product.a), n, m,
                                             k, &one, b, ldb, a, lda, &zero, c, ldc),
            "multiply");
    } else {
      check(library_.get<BatchedGemm<Real>>(batched)(
                handle_.get(), transpose(product.b), transpose(product.a), n, m, k, &one, b, ldb,
                product.b.batch_stride, a, lda, product.a.batch_stride, &zero, c, ldc, product.c.batch_stride,
                narrow(product.batch)),
            "multiply");
    }
  }

 private:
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
    if (product.type == Type::F64) {
      cublas->multiply<double>("cublasDgemm_v2", "cublasDgemmStridedBatched", product, a, b, c);
    } else {
      cublas->multiply<float>("cublasSgemm_v2", "cublasSgemmStridedBatched", product, a, b, c);
    }
  };
  return {.name = "cuBLAS", .version = cublas->version(), .path = library->path(), .multiply = multiply};
}

}  // namespace tw
