// CudaPrinter: the host code of a standalone file.
#include <fmt/core.h>

#include "codegen/cuda_printer.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

// CUDA C++ Programming Guide, "Shared Memory": a kernel must ask for more than this.
constexpr int64_t kSharedBytesWithoutAsking = 48 << 10;

// The driver's function is asked for by name, so that the file links with the CUDA runtime alone.
constexpr const char* kEncodeMap = R"(struct tw_dimension { long long extent, stride_bytes; unsigned box; };

// The dimensions come innermost first. An empty array needs no map, since nothing is copied from it or to it.
template <int rank>
static cudaError_t tw_encode_map(tw_tensor_map& map, const void* array, CUtensorMapDataType type,
                                 CUtensorMapSwizzle swizzle, const tw_dimension (&dimensions)[rank]) {
  static void* const encode = [] {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &found, cudaEnableDefault);
#endif
    return found;
  }();
  if (encode == nullptr) return cudaErrorInsufficientDriver;
  cuuint64_t extents[rank], strides[rank];
  cuuint32_t box[rank], steps[rank];
  for (int i = 0; i < rank; ++i) {
    if (dimensions[i].extent <= 0 || dimensions[i].stride_bytes <= 0) return cudaSuccess;
    if (dimensions[i].extent > 0x7fffffff) return cudaErrorInvalidValue;
    extents[i] = dimensions[i].extent;
    strides[i] = dimensions[i].stride_bytes;
    box[i] = dimensions[i].box;
    steps[i] = 1;
  }
  CUtensorMap encoded;
  const CUresult result = ((decltype(&cuTensorMapEncodeTiled))encode)(
      &encoded, type, rank, (void*)array, extents, strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
      swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  for (int i = 0; i < 16; ++i) map.opaque[i] = encoded.opaque[i];
  return result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
})";

constexpr const char* kLimitBlocks = R"(// Lowers `blocks` to the number that the device holds at once.
static cudaError_t tw_limit_blocks(long long& blocks, const void* kernel, int threads, int shared_bytes) {
  int device = 0, multiprocessors = 0, each = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  if (!error) error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, shared_bytes);
  if (blocks > multiprocessors * each) blocks = multiprocessors * each;
  return error;
})";

constexpr const char* kLimitClusters = R"(// Lowers `blocks` to the clusters that the device holds at once.
static cudaError_t tw_limit_clusters(long long& blocks, const void* kernel, int threads, int shared_bytes,
                                     int cluster) {
  cudaLaunchConfig_t launch = {};
  launch.gridDim = dim3(cluster);
  launch.blockDim = dim3(threads);
  launch.dynamicSmemBytes = shared_bytes;
  int clusters = 0;
  const cudaError_t error = cudaOccupancyMaxActiveClusters(&clusters, kernel, &launch);
  if (blocks > clusters * cluster) blocks = clusters * cluster;
  return error;
})";

constexpr const char* kLaunchEarly =
    R"(// The kernel may start while the one before it runs, and waits for that one itself.
template <typename Kernel, typename... Arguments>
static cudaError_t tw_launch_early(Kernel kernel, long long blocks, int threads, int shared_bytes,
                                   cudaStream_t stream, Arguments... arguments) {
  cudaLaunchAttribute early = {};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch = {dim3((unsigned)blocks), dim3(threads), (size_t)shared_bytes, stream, &early, 1};
  return cudaLaunchKernelEx(&launch, kernel, arguments...);
})";

}  // namespace

Lines CudaPrinter::grid_limit(const Kernel& kernel) const {
  if (!kernel.persistent) return {{"if (tw_blocks > 0x7fffffff) return cudaErrorInvalidConfiguration;"}};
  const std::vector<std::string> arguments{"tw_blocks", "(const void*)" + names_.kernel(kernel.name),
                                           std::to_string(kernel.threads),
                                           std::to_string(kernel.shared_bytes)};
  return kernel.cluster == 1
             ? checked_call("tw_limit_blocks", arguments)
             : checked_call("tw_limit_clusters", concat(arguments, {std::to_string(kernel.cluster)}));
}

std::vector<Lines> CudaPrinter::launcher_helpers() {
  std::vector<const char*> texts;
  visit(module_.host, [&](const Instruction& instruction) {
    const auto* request = instruction.as<Launch>();
    if (request == nullptr) return;
    const Kernel& kernel = kernel_of(module_, *request);
    if (!kernel.maps.empty()) append_unique(texts, kEncodeMap);
    if (kernel.starts_early) append_unique(texts, kLaunchEarly);
    if (kernel.persistent) append_unique(texts, kernel.cluster == 1 ? kLimitBlocks : kLimitClusters);
  });
  if (contains(texts, kEncodeMap)) include("cuda.h");
  std::vector<Lines> helpers(texts.size());
  std::ranges::transform(texts, helpers.begin(), lines_of);
  return helpers;
}

Lines CudaPrinter::map_encoding(const TensorMap& map) {
  const Buffer& buffer = module_.buffers.at(map.buffer);
  const std::vector<Expr> strides = byte_strides(module_, map);
  std::vector<std::string> dimensions;
  for (size_t i = 0; i < strides.size(); ++i) {
    dimensions.push_back(fmt::format("{{{}, {}, {}}}", print(map.dimensions[i].extent).text,
                                     print(strides[i]).text, map.dimensions[i].box));
  }
  const std::string array = buffer.space == Space::Workspace
                                ? infix({"(char*)" + workspace_}, "+", print(buffer.offset)).text
                                : names_[map.buffer];
  const std::string swizzle = map.swizzle == 0 ? "NONE" : fmt::format("{}B", map.swizzle);
  return concat({{fmt::format("{} {} = {{}};", map_type(), names_[map.name])}},
                checked_call("tw_encode_map",
                             {names_[map.name], array,
                              fmt::format("CU_TENSOR_MAP_DATA_TYPE_UINT{}", 8 * bytes_of(buffer.type)),
                              "CU_TENSOR_MAP_SWIZZLE_" + swizzle, "{" + join(dimensions, ", ") + "}"}));
}

Lines CudaPrinter::launch_statements(const Kernel& kernel) {
  const std::string& name = names_.kernel(kernel.name);
  Lines body;
  if (kernel.shared_bytes > kSharedBytesWithoutAsking) {
    body = checked_call("cudaFuncSetAttribute", {name, "cudaFuncAttributeMaxDynamicSharedMemorySize",
                                                 std::to_string(kernel.shared_bytes)});
  }
  append(body, grid_limit(kernel));
  std::vector<std::string> arguments = launch_arguments(kernel);
  for (const TensorMap& map : kernel.maps) {
    append(body, map_encoding(map));
    arguments.push_back(names_[map.name]);
  }
  if (!kernel.starts_early)
    return concat(body, triple_chevron_launch(kernel, kernel.shared_bytes, arguments));
  const std::vector<std::string> shape{name, "tw_blocks", std::to_string(kernel.threads),
                                       std::to_string(kernel.shared_bytes), stream_};
  return concat(body, checked_call("tw_launch_early", concat(shape, arguments)));
}

std::string CudaPrinter::usage() const {
  std::vector<std::string> options = compiler_options(target_);
  // With -arch=sm_90a, nvcc also makes code for plain sm_90, which lacks wgmma.
  if (target_.gpu.has_wgmma)
    options.front() = fmt::format("-gencode=arch=compute_{0},code=sm_{0}", target_.gpu.name.substr(3));
  return launcher_usage(stream_) +
         fmt::format("\nCompile with: nvcc {} -c {}.cu", join(options, " "), module_.signature.name);
}

}  // namespace tw::codegen
