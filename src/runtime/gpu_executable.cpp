// Runs a GPU module's host code, on any GpuDriver.
#include <algorithm>
#include <bit>
#include <mutex>
#include <thread>

#include "codegen/codegen.h"
#include "codegen/traffic.h"
#include "ir/simplify.h"
#include "runtime/backends.h"
#include "runtime/cuda_api.h"
#include "runtime/gpu.h"
#include "runtime/gpu_driver.h"
#include "support/error.h"

namespace tw {
namespace {

/// The temporaries of the calls in one stream. Those run one after another, so they can share it.
class StreamScratch {
 public:
  void* reserve(size_t bytes, StreamHandle stream) {
    const bool is_recording = current_driver().is_recording(stream);
    if (!memory_ || memory_->bytes() < bytes)
      current_driver().aside_from_recording([&] { grow(bytes, stream, is_recording); });
    is_in_graph_ = is_in_graph_ || is_recording;
    return memory_->data();
  }

 private:
  void grow(size_t bytes, StreamHandle stream, bool is_recording) {
    if (memory_ && (is_in_graph_ || is_recording)) {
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
  /// Outgrown, but a graph may be replayed at any time, and a stream that records cannot be waited for.
  std::vector<DeviceBuffer> retired_;
};

class GpuExecutable final : public Executable {
 public:
  GpuExecutable(Module module, Target target)
      : module_(std::move(module)),
        target_(std::move(target)),
        needs_workspace_(needs_workspace(module_)),
        call_{CallValues(module_.signature), std::vector<void*>(module_.signature.arrays.size())} {
    const DeviceScope device(target_);
    current_context();
  }

  void run(const Arguments& arguments, StreamHandle stream) override {
    if (!are_aligned(arguments, module_.argument_alignment)) {
      fail("{} was built for arrays that are aligned to {} bytes", module_.signature.name,
           module_.argument_alignment);
    }
    const DeviceScope device(target_);
    // Held throughout, so that two threads cannot interleave their launches in one stream's scratch memory.
    const std::lock_guard lock(mutex_);
    Context& context = current_context();
    call_.values.assign(module_.signature, arguments);
    std::ranges::copy(arguments.arrays, call_.arrays.begin());
    if (needs_workspace_) {
      const bool is_per_thread = reinterpret_cast<uintptr_t>(stream) == cuda::kPerThreadStream;
      StreamScratch& scratch =
          context.scratch[{stream, is_per_thread ? std::this_thread::get_id() : std::thread::id()}];
      call_.workspace = scratch.reserve(evaluate(module_.workspace_bytes, call_.values.variables), stream);
    }
    run_block(module_.host, context, stream);
  }

 private:
  /// Code and memory belong to a context of the driver's.
  struct Context {
    std::vector<LoadedKernel> kernels;
    std::map<std::pair<StreamHandle, std::thread::id>, StreamScratch> scratch;
  };

  Context& current_context() {
    GpuDriver& driver = current_driver();
    const void* handle = driver.context();
    if (const auto found = contexts_.find(handle); found != contexts_.end()) return found->second;
    Context context;
    if (!module_.kernels.empty())
      driver.aside_from_recording([&] { context.kernels = driver.load(module_, target_, call_); });
    return contexts_.emplace(handle, std::move(context)).first->second;
  }

  void run_block(const Block& block, const Context& context, StreamHandle stream) {
    CallValues& values = call_.values;
    for (const Instruction& instruction : block) {
      if (const auto* let = instruction.as<Let>()) {
        values.set(let->name, values.compute(let->value));
      } else if (const auto* branch = instruction.as<If>()) {
        run_block(values.compute(branch->condition) != 0 ? branch->then : branch->otherwise, context, stream);
      } else if (const auto* loop = instruction.as<For>()) {
        const int64_t end = values.compute(loop->end);
        for (int64_t counter = values.compute(loop->begin); counter < end; counter += loop->step) {
          values.set(loop->name, counter);
          run_block(loop->body, context, stream);
        }
      } else if (const auto* request = instruction.as<Launch>()) {
        launch(*request, context, stream);
      } else {
        ensure(instruction.as<Declare>() != nullptr, "a GPU's host only loops, branches and launches");
      }
    }
  }

  void launch(const Launch& request, const Context& context, StreamHandle stream) const {
    const Kernel& kernel = kernel_of(module_, request);
    const LoadedKernel& loaded = context.kernels.at(&kernel - module_.kernels.data());
    const int64_t blocks = std::min(call_.values.compute(request.blocks), loaded.block_limit);
    if (blocks <= 0) return;
    if (const int64_t most = most_blocks(kernel, target_.gpu.dialect); blocks > most)
      fail("{} needs {} blocks at these sizes, and a GPU takes {}", request.kernel, blocks, most);
    ensure(blocks % kernel.cluster == 0, "a grid is made of whole clusters");
    loaded.launch(blocks, stream);
  }

  const Module module_;
  const Target target_;
  const bool needs_workspace_;
  std::mutex mutex_;
  GpuCall call_;
  std::map<const void*, Context> contexts_;
};

}  // namespace

// An int is read from the low end of its int64_t.
std::vector<KernelParameter> parameters_of(const Module& module, const Kernel& kernel, GpuCall& call) {
  static_assert(std::endian::native == std::endian::little);
  std::vector<KernelParameter> parameters;
  const auto add_address = [&](void*& address) {
    parameters.push_back({static_cast<void*>(&address), sizeof(void*), true});
  };
  const auto add_int = [&](const std::string& name) {
    parameters.push_back({&call.values.variables[name], sizeof(int32_t)});
  };
  const Signature& signature = module.signature;
  const codegen::PassedArguments passed = codegen::arguments_passed_to(module, kernel);
  for (const size_t i : passed.arrays) add_address(call.arrays[i]);
  for (const size_t i : passed.scalars)
    parameters.push_back({&call.values.scalars[i], static_cast<size_t>(bytes_of(signature.scalars[i].type))});
  for (const size_t i : passed.sizes) add_int(signature.sizes[i].name);
  if (needs_workspace(module)) add_address(call.workspace);
  std::ranges::for_each(kernel.captures, add_int);
  return parameters;
}

std::vector<void*> parameter_places(const Module& module, const Kernel& kernel, GpuCall& call) {
  std::vector<void*> places;
  for (const KernelParameter& parameter : parameters_of(module, kernel, call))
    places.push_back(parameter.place);
  return places;
}

std::unique_ptr<Executable> build_for_gpu(Module module, const Target& target) {
  return std::make_unique<GpuExecutable>(std::move(module), target);
}

}  // namespace tw
