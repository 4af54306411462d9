// The GpuDriver for CUDA.
#include <algorithm>
#include <deque>

#include "runtime/cuda_driver.h"
#include "runtime/cuda_like_driver.h"
#include "runtime/nvrtc.h"
#include "runtime/tensor_map.h"

namespace tw {
namespace {

using cuda::driver;

struct CudaApi {
  using Address = cuda::DeviceAddress;
  static constexpr std::string_view kName = "CUDA";
  static constexpr auto functions = cuda::driver;
  static constexpr auto check = cuda::check;
};

std::string capability_text(int capability) {
  return fmt::format("{}.{}", capability / 10, capability % 10);
}

/// The most blocks of the kernel that the device runs at once, in whole clusters.
int64_t resident_blocks(const Kernel& kernel, cuda::Handle function, const cuda::Device& device) {
  int count = 0;
  if (kernel.cluster == 1) {
    cuda::require_function(driver().resident_blocks != nullptr, "occupancy queries");
    cuda::check(driver().resident_blocks(&count, function, kernel.threads, kernel.shared_bytes),
                "size the grid");
    count *= device.machine.multiprocessors;
  } else {
    // A cluster stays within one group of multiprocessors, so some of them may go unused.
    cuda::require_function(driver().resident_clusters != nullptr, "clusters");
    const cuda::LaunchShape shape{.grid = {static_cast<unsigned>(kernel.cluster), 1, 1},
                                  .block = {static_cast<unsigned>(kernel.threads), 1, 1},
                                  .shared_bytes = static_cast<unsigned>(kernel.shared_bytes)};
    cuda::check(driver().resident_clusters(&count, function, &shape), "size the grid");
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

void launch_early(cuda::Handle function, int64_t blocks, const Kernel& kernel, StreamHandle stream,
                  std::vector<void*>& places) {
  cuda::LaunchAttribute early{cuda::kMayStartEarly, {1}};
  const cuda::LaunchShape shape{{static_cast<unsigned>(blocks), 1, 1},
                                {static_cast<unsigned>(kernel.threads), 1, 1},
                                static_cast<unsigned>(kernel.shared_bytes),
                                stream,
                                &early,
                                1};
  cuda::check(driver().launch_shaped(&shape, function, places.data(), nullptr), "launch the kernel");
}

class CudaBackend final : public CudaLikeDriver<CudaApi> {
 public:
  [[nodiscard]] const std::optional<std::string>& unavailability() const override {
    return cuda::unavailability();
  }

  // A named machine keeps its features, within the limits of the device.
  [[nodiscard]] GpuMachine fit(const GpuMachine& requested, bool is_named) const override {
    const cuda::Device device = cuda::current_device();
    const GpuMachine& own = device.machine;
    if (!is_named || requested.name == own.name) return own;
    GpuMachine machine = requested;
    if (!cuda::can_run(device, machine)) return machine;
    machine.multiprocessors = own.multiprocessors;
    machine.f32_lanes = own.f32_lanes;
    machine.f64_lanes = own.f64_lanes;
    machine.shared_bytes_per_block = std::min(machine.shared_bytes_per_block, own.shared_bytes_per_block);
    machine.shared_bytes_per_multiprocessor =
        std::min(machine.shared_bytes_per_multiprocessor, own.shared_bytes_per_multiprocessor);
    machine.threads_per_multiprocessor =
        std::min(machine.threads_per_multiprocessor, own.threads_per_multiprocessor);
    return machine;
  }

  void require_runnable(const GpuMachine& machine) const override {
    const cuda::Device device = cuda::current_device();
    if (cuda::can_run(device, machine)) return;
    fail(
        "cannot run cuda:{0} here: the {1} has compute capability {2}. Use --target cuda:{3}, or --target "
        "sim:{0} to check the kernel",
        machine.name, device.name, capability_text(device.capability), device.machine.name);
  }

  [[nodiscard]] std::string device_name() const override { return cuda::current_device().name; }

  [[nodiscard]] std::vector<DeviceReport> survey() const override {
    if (const std::optional<std::string>& problem = unavailability()) {
      return {
          {.target = "cuda",
           .description = *problem,
           .remedy =
               "Running needs an NVIDIA GPU with a driver for CUDA 12 or later. `plan` and `emit` do not."}};
    }
    const cuda::Device device = cuda::current_device();
    DeviceReport report{.target = "cuda:" + device.machine.name, .description = device.name};
    report.details = {
        fmt::format(
            "compute capability {}, {} multiprocessors, {} KiB of shared memory a block, {} MiB of memory",
            capability_text(device.capability), device.machine.multiprocessors,
            device.machine.shared_bytes_per_block >> 10, device.memory_bytes >> 20),
        fmt::format("driver for CUDA {}.{}", device.cuda_version / 1000, device.cuda_version % 1000 / 10)};
    try {
      const NvrtcInstallation nvrtc = nvrtc_installation();
      report.details.push_back(
          fmt::format("compiled by NVRTC {}.{} ({})", nvrtc.major, nvrtc.minor, nvrtc.path.string()));
      report.available = true;
    } catch (const Error& error) {
      report.remedy = error.what();
    }
    return {report};
  }

  int enter_device(int ordinal) override {
    cuda::check(driver().push_context(cuda::primary_context(ordinal)), "switch GPUs");
    return 0;
  }

  void leave_device(int /*before*/) override {
    cuda::Handle context = nullptr;
    driver().pop_context(&context);
  }

  const void* context() override { return cuda::current_context(); }

  std::vector<LoadedKernel> load(const Module& module, const Target& target, GpuCall& call) override {
    const cuda::Device device = cuda::current_device();
    const std::vector<void*> functions =
        load_image(compile_for_device(module, target, device.capability), module, Dialect::Cuda);
    std::vector<LoadedKernel> kernels;
    for (const Kernel& kernel : module.kernels) {
      cuda::Handle function = functions[kernels.size()];
      cuda::check(driver().set_function_attribute(function, cuda::kDynamicSharedBytes,
                                                  static_cast<int>(kernel.shared_bytes)),
                  fmt::format("give the kernel {} bytes of shared memory", kernel.shared_bytes));
      LoadedKernel& loaded = kernels.emplace_back(with_arguments(function, module, kernel, call));
      if (kernel.persistent) loaded.block_limit = resident_blocks(kernel, function, device);
    }
    return kernels;
  }

 private:
  static LoadedKernel with_arguments(cuda::Handle function, const Module& module, const Kernel& kernel,
                                     GpuCall& call) {
    const auto maps = std::make_shared<std::deque<BoundMap>>();
    std::vector<void*> places = parameter_places(module, kernel, call);
    for (const TensorMap& map : kernel.maps) places.push_back(maps->emplace_back(module, map).parameter());
    return {[function, maps, places, &kernel, &call](int64_t blocks, StreamHandle stream) mutable {
      for (BoundMap& map : *maps) map.bind(call.values, call.arrays, call.workspace);
      if (kernel.starts_early && driver().launch_shaped != nullptr)
        return launch_early(function, blocks, kernel, stream, places);
      // The size of a cluster is in the kernel's code.
      launch(function, blocks, kernel, kernel.shared_bytes, stream, places);
    }};
  }
};

}  // namespace

GpuDriver& cuda_backend() {
  // Never destroyed, since the destructors of other statics may still free device memory.
  static auto* const backend = new CudaBackend;
  return *backend;
}

}  // namespace tw
