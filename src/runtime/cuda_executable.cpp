#include <algorithm>
#include <bit>
#include <deque>
#include <mutex>
#include <thread>

#include "codegen/codegen.h"
#include "ir/simplify.h"
#include "runtime/backends.h"
#include "runtime/call_values.h"
#include "runtime/cuda_driver.h"
#include "runtime/gpu.h"
#include "runtime/nvrtc.h"
#include "runtime/tensor_map.h"
#include "support/error.h"

namespace tw {
namespace {

using cuda::check;
using cuda::driver;

constexpr int64_t kMostBlocks = std::numeric_limits<int32_t>::max();

/// The temporaries of the calls in one stream. Those run one after another, so they can share it.
class StreamScratch {
 public:
  void* reserve(size_t bytes, StreamHandle stream) {
    int status = cuda::kNotCapturing;
    check(driver().capture_status(stream, &status), "use the CUDA stream");
    const bool is_capturing = status != cuda::kNotCapturing;
    if (!memory_ || memory_->bytes() < bytes) grow(bytes, stream, is_capturing);
    is_in_graph_ = is_in_graph_ || is_capturing;
    return memory_->data();
  }

 private:
  void grow(size_t bytes, StreamHandle stream, bool is_capturing) {
    const cuda::RelaxedCapture relaxed;
    if (memory_ && (is_in_graph_ || is_capturing)) {
      retired_.push_back(std::move(*memory_));
    } else if (memory_) {
      synchronize(stream);
    }
    memory_.reset();
    is_in_graph_ = false;
    memory_.emplace(bytes);
  }

  std::optional<DeviceBuffer> memory_;
  bool is_in_graph_ = false;
  /// Outgrown, but a graph may be replayed at any time, and a stream in capture cannot be waited for.
  std::vector<DeviceBuffer> retired_;
};

/// The most blocks of the kernel that the device runs at once, in whole clusters.
int64_t resident_blocks(const Kernel& kernel, cuda::Handle function, const cuda::Device& device) {
  int count = 0;
  if (kernel.cluster == 1) {
    cuda::require_function(driver().resident_blocks != nullptr, "occupancy queries");
    check(driver().resident_blocks(&count, function, kernel.threads, kernel.shared_bytes), "size the grid");
    count *= device.machine.multiprocessors;
  } else {
    // A cluster stays within one group of multiprocessors, so some of them may go unused.
    cuda::require_function(driver().resident_clusters != nullptr, "clusters");
    const cuda::LaunchShape shape{.grid = {static_cast<unsigned>(kernel.cluster), 1, 1},
                                  .block = {static_cast<unsigned>(kernel.threads), 1, 1},
                                  .shared_bytes = static_cast<unsigned>(kernel.shared_bytes)};
    check(driver().resident_clusters(&count, function, &shape), "size the grid");
    count *= kernel.cluster;
  }
  if (count == 0) {
    fail(
        "{} does not fit the {}: it needs {} blocks at once, each of {} threads and {} bytes of shared "
        "memory",
        kernel.name, device.name, kernel.cluster, kernel.threads, kernel.shared_bytes);
  }
  return count;
}

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(Module module, Target target)
      : module_(std::move(module)),
        target_(std::move(target)),
        needs_workspace_(needs_workspace(module_)),
        values_(module_.signature),
        arrays_(module_.signature.arrays.size()) {
    for (const Kernel& kernel : module_.kernels) {
      KernelArguments& arguments = kernel_arguments_.emplace_back();
      arguments.places = parameters_of(kernel);
      for (const TensorMap& map : kernel.maps)
        arguments.places.push_back(arguments.maps.emplace_back(module_, map).parameter());
    }
    current_context();
  }

  void run(const Arguments& arguments, StreamHandle stream) override {
    if (!are_aligned(arguments, module_.argument_alignment)) {
      fail("{} was built for arrays that are aligned to {} bytes", module_.signature.name,
           module_.argument_alignment);
    }
    // Held throughout, so that two threads cannot interleave their launches in one stream's scratch memory.
    const std::lock_guard lock(mutex_);
    Context& context = current_context();
    values_.assign(module_.signature, arguments);
    std::ranges::copy(arguments.arrays, arrays_.begin());
    if (needs_workspace_) {
      const bool is_per_thread = reinterpret_cast<uintptr_t>(stream) == cuda::kPerThreadStream;
      StreamScratch& scratch =
          context.scratch[{stream, is_per_thread ? std::this_thread::get_id() : std::thread::id()}];
      workspace_ = scratch.reserve(evaluate(module_.workspace_bytes, values_.variables), stream);
    }
    run_block(module_.host, context, stream);
  }

 private:
  struct KernelArguments {
    std::deque<BoundMap> maps;
    std::vector<void*> places;  // they point into the maps, and into the values of the call
  };

  struct LoadedKernel {
    cuda::Handle function = nullptr;
    int64_t block_limit = std::numeric_limits<int64_t>::max();  // lower if it is persistent
  };

  /// Code and memory belong to a CUDA context.
  struct Context {
    std::vector<LoadedKernel> kernels;
    std::map<std::pair<StreamHandle, std::thread::id>, StreamScratch> scratch;
  };

  /// Where a launch finds each argument. An int is read from the low end of its int64_t.
  std::vector<void*> parameters_of(const Kernel& kernel) {
    static_assert(std::endian::native == std::endian::little);
    std::vector<void*> places;
    for (void*& array : arrays_) places.push_back(static_cast<void*>(&array));
    for (uint64_t& scalar : values_.scalars) places.push_back(&scalar);
    for (const Size& size : module_.signature.sizes) {
      if (!size.fixed) places.push_back(&values_.variables[size.name]);
    }
    if (needs_workspace_) places.push_back(static_cast<void*>(&workspace_));
    for (const std::string& capture : kernel.captures) places.push_back(&values_.variables[capture]);
    return places;
  }

  Context& current_context() {
    cuda::Handle handle = cuda::current_context();
    auto found = contexts_.find(handle);
    if (found == contexts_.end()) found = contexts_.emplace(handle, Context{.kernels = load_kernels()}).first;
    return found->second;
  }

  /// The code is never unloaded, since a stream or a graph may still hold launches of it.
  [[nodiscard]] std::vector<LoadedKernel> load_kernels() const {
    if (module_.kernels.empty()) return {};
    const cuda::Device device = cuda::current_device();
    const std::string image = compile_for_device(module_, target_, device.capability);
    const cuda::RelaxedCapture relaxed;
    cuda::Handle loaded = nullptr;
    check(driver().load_module(&loaded, image.c_str()), "load the kernel on the GPU");
    std::vector<LoadedKernel> kernels;
    for (const Kernel& kernel : module_.kernels) {
      auto& [function, block_limit] = kernels.emplace_back();
      check(driver().get_function(&function, loaded, kernel_symbol(module_, kernel).c_str()),
            "load the kernel on the GPU");
      check(driver().set_function_attribute(function, cuda::kDynamicSharedBytes,
                                            static_cast<int>(kernel.shared_bytes)),
            fmt::format("give the kernel {} bytes of shared memory", kernel.shared_bytes));
      if (kernel.persistent) block_limit = resident_blocks(kernel, function, device);
    }
    return kernels;
  }

  void run_block(const Block& block, const Context& context, StreamHandle stream) {
    for (const Instruction& instruction : block) {
      if (const auto* let = instruction.as<Let>()) {
        values_.variables[let->name] = values_.compute(let->value);
      } else if (const auto* branch = instruction.as<If>()) {
        run_block(values_.compute(branch->condition) != 0 ? branch->then : branch->otherwise, context,
                  stream);
      } else if (const auto* loop = instruction.as<For>()) {
        const int64_t end = values_.compute(loop->end);
        int64_t& counter = values_.variables[loop->name];
        for (counter = values_.compute(loop->begin); counter < end; counter += loop->step)
          run_block(loop->body, context, stream);
      } else if (const auto* request = instruction.as<Launch>()) {
        launch(*request, context, stream);
      } else {
        ensure(instruction.as<Declare>() != nullptr, "a GPU's host only loops, branches and launches");
      }
    }
  }

  void launch(const Launch& request, const Context& context, StreamHandle stream) {
    const Kernel& kernel = kernel_of(module_, request);
    const size_t number = &kernel - module_.kernels.data();
    const LoadedKernel& loaded = context.kernels.at(number);
    const int64_t blocks = std::min(values_.compute(request.blocks), loaded.block_limit);
    if (blocks <= 0) return;
    if (blocks > kMostBlocks)
      fail("{} needs {} blocks at these sizes, and a GPU takes {}", request.kernel, blocks, kMostBlocks);
    ensure(blocks % kernel.cluster == 0, "a grid is made of whole clusters");
    KernelArguments& arguments = kernel_arguments_[number];
    for (BoundMap& map : arguments.maps) map.bind(values_, arrays_, workspace_);
    if (kernel.starts_early && driver().launch_shaped != nullptr) {
      cuda::LaunchAttribute early{cuda::kMayStartEarly, {1}};
      const cuda::LaunchShape shape{{static_cast<unsigned>(blocks), 1, 1},
                                    {static_cast<unsigned>(kernel.threads), 1, 1},
                                    static_cast<unsigned>(kernel.shared_bytes),
                                    stream,
                                    &early,
                                    1};
      check(driver().launch_shaped(&shape, loaded.function, arguments.places.data(), nullptr),
            "launch the kernel");
      return;
    }
    // The size of a cluster is in the kernel's code.
    check(driver().launch(loaded.function, blocks, 1, 1, kernel.threads, 1, 1, kernel.shared_bytes, stream,
                          arguments.places.data(), nullptr),
          "launch the kernel");
  }

  const Module module_;
  const Target target_;
  const bool needs_workspace_;
  std::mutex mutex_;
  std::map<cuda::Handle, Context> contexts_;
  CallValues values_;
  std::vector<void*> arrays_;
  void* workspace_ = nullptr;
  std::deque<KernelArguments> kernel_arguments_;  // for each kernel
};

}  // namespace

std::unique_ptr<Executable> build_for_cuda(Module module, const Target& target) {
  return std::make_unique<CudaExecutable>(std::move(module), target);
}

}  // namespace tw
