#include <array>
#include <cstdlib>
#include <sstream>

#include "measure/peer.h"
#include "runtime/libraries.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

// From cblas.h.
constexpr int kRowMajor = 101;
constexpr int kCblasPlain = 111;
constexpr int kCblasTransposed = 112;

template <typename Real, typename Integer>
using CblasGemm = void(int order, int transpose_a, int transpose_b, Integer m, Integer n, Integer k,
                       Real alpha, const Real* a, Integer lda, const Real* b, Integer ldb, Real beta, Real* c,
                       Integer ldc);

/// Sets or removes a variable for as long as it lives.
class EnvironmentChange {
 public:
  EnvironmentChange(const char* name, const std::optional<std::string>& value)
      : name_(name), old_(environment(name)) {
    set(value);
  }
  EnvironmentChange(const EnvironmentChange&) = delete;
  EnvironmentChange& operator=(const EnvironmentChange&) = delete;
  ~EnvironmentChange() { set(old_); }

 private:
  void set(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> old_;
};

/// The libraries of the wheels of scipy-openblas, NumPy and SciPy.
std::vector<std::string> wheel_libraries() {
  std::vector<std::string> files;
  for (const char* folder : {"scipy_openblas32/lib", "scipy_openblas64/lib", "numpy.libs", "scipy.libs"}) {
    for (const std::filesystem::path& site : site_packages()) {
      std::error_code error;
      for (const auto& entry : std::filesystem::directory_iterator(site / folder, error)) {
        if (entry.path().filename().string().starts_with("libscipy_openblas")) files.push_back(entry.path());
      }
    }
  }
  return files;
}

std::optional<DynamicLibrary> open_first(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    try {
      return DynamicLibrary(file);
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

DynamicLibrary open_openblas(int threads) {
  const EnvironmentChange pool_size("OPENBLAS_NUM_THREADS", std::to_string(threads));
  {
    // These two work around old builds that mistake a new processor. They would only slow a current one.
    const EnvironmentChange core("OPENBLAS_CORETYPE", std::nullopt);
    const EnvironmentChange cache("OPENBLAS_L2_SIZE", std::nullopt);
    if (const auto library = open_first(wheel_libraries())) return *library;
  }
  if (const auto library = open_first({"libopenblas.so.0", "libopenblas.so"})) return *library;
  fail("OpenBLAS was not found; `pip install scipy-openblas32` brings a current one");
}

/// Wheels rename the symbols, so that several builds can share a process.
struct Symbols {
  explicit Symbols(const DynamicLibrary& opened) : library(opened) {
    if (library.find<void()>("scipy_cblas_sgemm64_") != nullptr) suffix = "64_";
    if (!suffix.empty() || library.find<void()>("scipy_cblas_sgemm") != nullptr) prefix = "scipy_";
  }

  template <typename Function>
  [[nodiscard]] Function* get(const std::string& name) const {
    return library.get<Function>((prefix + name + suffix).c_str());
  }

  DynamicLibrary library;
  std::string prefix, suffix;
};

/// One call for each of a batch, as NumPy does.
template <typename Real, typename Integer>
void multiply(CblasGemm<Real, Integer>* gemm, const Product& product, const void* a, const void* b, void* c) {
  const auto transpose = [](const MatrixLayout& layout) {
    return layout.is_transposed ? kCblasTransposed : kCblasPlain;
  };
  const auto integer = [](int64_t value) { return static_cast<Integer>(value); };
  for (int64_t i = 0; i < product.batch; ++i) {
    gemm(kRowMajor, transpose(product.a), transpose(product.b), integer(product.m), integer(product.n),
         integer(product.k), 1, static_cast<const Real*>(a) + i * product.a.batch_stride,
         integer(product.a.row_stride), static_cast<const Real*>(b) + i * product.b.batch_stride,
         integer(product.b.row_stride), 0, static_cast<Real*>(c) + i * product.c.batch_stride,
         integer(product.c.row_stride));
  }
}

template <typename Integer>
decltype(PeerLibrary::multiply) multiplier(const Symbols& symbols) {
  return [sgemm = symbols.get<CblasGemm<float, Integer>>("cblas_sgemm"),
          dgemm = symbols.get<CblasGemm<double, Integer>>("cblas_dgemm")](
             const Product& product, const void* a, const void* b, void* c) {
    product.type == Type::F64 ? multiply(dgemm, product, a, b, c) : multiply(sgemm, product, a, b, c);
  };
}

int vector_bytes_of(const std::string& core) {
  if (contains(std::array{"SkylakeX", "Cooperlake", "SapphireRapids"}, core)) return 64;
  if (contains(std::array{"Haswell", "Zen", "Excavator"}, core)) return 32;
  return contains(std::array{"generic", "GENERIC", "Unknown", "Katmai", "Prescott"}, core) ? 0 : 16;
}

}  // namespace

std::vector<std::string> openblas_warnings(const std::string& version, const std::string& core,
                                           const CpuMachine& machine) {
  std::vector<std::string> warnings;
  std::array<int, 3> number{};
  char dot = 0;
  std::istringstream(version) >> number[0] >> dot >> number[1] >> dot >> number[2];
  if (number < std::array{0, 3, 27}) {
    warnings.push_back(
        fmt::format("OpenBLAS {} is older than 0.3.27 and may be slow; `pip install scipy-openblas32` brings "
                    "a current one",
                    version));
  }
  if (vector_bytes_of(core) < machine.vector_bytes) {
    warnings.push_back(
        fmt::format("OpenBLAS runs its {} kernels, which are too generic for {}", core, machine.name));
  }
  return warnings;
}

PeerLibrary load_openblas(const Target& target) {
  const Symbols symbols(open_openblas(target.threads));
  // "OpenBLAS 0.3.30 USE64BITINT DYNAMIC_ARCH ..."
  const std::string configuration = symbols.get<const char*()>("openblas_get_config")();
  PeerLibrary peer{.kernels = symbols.get<const char*()>("openblas_get_corename")(),
                   .path = symbols.library.path()};
  std::istringstream(configuration) >> peer.name >> peer.version;
  peer.warnings = openblas_warnings(peer.version, peer.kernels, target.cpu);

  symbols.get<void(int)>("openblas_set_num_threads")(target.threads);
  if (const int threads = symbols.get<int()>("openblas_get_num_threads")(); threads != target.threads) {
    peer.warnings.push_back(fmt::format("OpenBLAS runs on {} threads, not on {}", threads, target.threads));
  }
  const bool has_long_integers = configuration.find("USE64BITINT") != std::string::npos;
  peer.multiply = has_long_integers ? multiplier<int64_t>(symbols) : multiplier<int32_t>(symbols);
  return peer;
}

}  // namespace tw
