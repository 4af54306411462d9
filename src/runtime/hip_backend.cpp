// The GpuDriver for HIP. It has run against a mock library, and not yet on an AMD card.
#include <algorithm>
#include <mutex>
#include <set>

#include "runtime/cuda_like_driver.h"
#include "runtime/hip_api.h"
#include "runtime/hip_compiler.h"
#include "runtime/sharing_api.h"
#include "support/files.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestRocm = 5;
constexpr int kNewestRocm = 7;
constexpr const char* kRemedy = "Running needs an AMD GPU and ROCm's HIP runtime, of version 5.2 or later";

struct Runtime {
  std::optional<DynamicLibrary> library;
  hip::RuntimeFunctions functions;
  std::optional<std::string> problem;
};

DynamicLibrary open_runtime() {
  std::vector<fs::path> directories;
  for (const fs::path& root : hip::rocm_roots()) directories.push_back(root / "lib");
  directories.emplace(directories.end() - 1);  // the loader's own search comes before /opt/rocm
  for (const fs::path& directory : directories) {
    for (int major = kNewestRocm; major >= kOldestRocm; --major) {
      try {
        return DynamicLibrary((directory / fmt::format("libamdhip64.so.{}", major)).string());
      } catch (const Error&) {
        continue;
      }
    }
  }
  fail("cannot load libamdhip64.so, of versions {} to {}; ROCM_PATH can say where ROCm is", kOldestRocm,
       kNewestRocm);
}

Runtime load_runtime() {
  // The library is large, so choosing the default target does not load it in vain. WSL has the second file.
  std::error_code ignored;
  if (!environment("ROCM_PATH") && !fs::exists("/dev/kfd", ignored) && !fs::exists("/dev/dxg", ignored))
    return {.problem = "no AMD GPU driver (there is no /dev/kfd)"};
  try {
    const DynamicLibrary library = open_runtime();
    hip::RuntimeFunctions functions;
    TW_HIP_FUNCTIONS(TW_LOAD_FUNCTION)
    TW_HIP_OPTIONAL_FUNCTIONS(TW_FIND_FUNCTION)
    if (functions.device_properties == nullptr) functions.device_properties = functions.old_device_properties;
    if (functions.device_properties == nullptr) fail("{} cannot describe a device", library.path().string());
    int devices = 0;
    const int result = functions.device_count(&devices);
    if (result != 0 || devices == 0)
      return {.problem = fmt::format("the HIP runtime finds no GPU ({})", functions.error_name(result))};
    return {library, functions};
  } catch (const Error& error) {
    return {.problem = fmt::format("no usable HIP runtime ({})", error.what())};
  }
}

const Runtime& runtime() {
  // Never destroyed, since the destructors of other statics may still free device memory.
  static const auto* const loaded = new Runtime(load_runtime());
  return *loaded;
}

struct HipApi {
  using Address = void*;
  static constexpr std::string_view kName = "HIP";

  static const hip::RuntimeFunctions& functions() {
    if (const std::optional<std::string>& problem = runtime().problem) {
      fail(
          "cannot run HIP code here: {}. {}. Use --target cpu, or --target sim:gfx942 to check the kernel on "
          "the CPU",
          *problem, kRemedy);
    }
    return runtime().functions;
  }

  static void check(int result, std::string_view action) {
    if (result != 0) fail("cannot {}: {}", action, functions().error_name(result));
  }
};

int current_device() {
  int device = 0;
  HipApi::check(HipApi::functions().get_device(&device), "find the GPU in use");
  return device;
}

/// No attribute gives it. The structure that does has changed between versions, but always starts with the
/// device's name, and has after that only one text like "gfx942:sramecc+:xnack-".
std::string architecture_of(int device) {
  constexpr size_t kNameBytes = 256;
  std::string properties(16 << 10, '\0');
  HipApi::check(HipApi::functions().device_properties(properties.data(), device),
                "read the GPU's properties");
  constexpr std::string_view kStart = "gfx";
  for (size_t at = properties.find(kStart, kNameBytes); at != std::string::npos;
       at = properties.find(kStart, at + 1)) {
    const size_t length = properties.find_first_not_of("0123456789abcdef", at + kStart.size()) - at;
    if (length >= kStart.size() + 3) return properties.substr(at, length);
  }
  fail("the HIP runtime does not name the GPU's architecture");
}

bool is_in_tables(const std::string& architecture) {
  return std::ranges::count(gpu_machines(), architecture, &GpuMachine::name) > 0;
}

/// A card that the tables lack is taken for the oldest in them, apart from its own name and limits.
GpuMachine machine_of(int device) {
  const auto attribute = [&](int number) {
    int value = 0;
    HipApi::check(HipApi::functions().device_attribute(&value, number, device), "read the GPU's limits");
    return value;
  };
  const std::string architecture = architecture_of(device);
  GpuMachine machine = is_in_tables(architecture)
                           ? parse_target("hip:" + architecture).gpu
                           : *std::ranges::find(gpu_machines(), Dialect::Hip, &GpuMachine::dialect);
  machine.name = architecture;
  machine.multiprocessors = attribute(hip::kMultiprocessors);
  machine.shared_bytes_per_block = machine.shared_bytes_per_multiprocessor =
      attribute(hip::kSharedBytesPerBlock);
  machine.threads_per_multiprocessor = attribute(hip::kThreadsPerMultiprocessor);
  machine.threads_per_block = attribute(hip::kThreadsPerBlock);
  machine.warp_size = attribute(hip::kWarpSize);
  return machine;
}

class HipBackend final : public CudaLikeDriver<HipApi> {
 public:
  [[nodiscard]] const std::optional<std::string>& unavailability() const override {
    return runtime().problem;
  }

  [[nodiscard]] GpuMachine fit(const GpuMachine& requested, bool is_named) const override {
    GpuMachine own = machine_of(current_device());
    return !is_named || requested.name == own.name ? own : requested;
  }

  // Code for one of AMD's architectures runs on no other.
  void require_runnable(const GpuMachine& machine) const override {
    const std::string architecture = architecture_of(current_device());
    if (machine.name == architecture) return;
    fail(
        "cannot run hip:{0} here: the {1} is a {2}. Use --target hip, or --target sim:{0} to check the "
        "kernel",
        machine.name, device_name(), architecture);
  }

  [[nodiscard]] std::string device_name() const override {
    std::array<char, 256> name{};
    HipApi::check(HipApi::functions().device_name(name.data(), name.size() - 1, current_device()),
                  "read the GPU's name");
    return name.data();
  }

  [[nodiscard]] std::vector<DeviceReport> survey() const override {
    if (const std::optional<std::string>& problem = unavailability())
      return {{.target = "hip",
               .description = *problem,
               .remedy = fmt::format("{}. `plan` and `emit` do not.", kRemedy)}};
    const GpuMachine machine = machine_of(current_device());
    size_t memory_bytes = 0;
    int version = 0;
    HipApi::check(HipApi::functions().device_memory(&memory_bytes, current_device()),
                  "read the size of the GPU's memory");
    HipApi::check(HipApi::functions().runtime_version(&version), "read the runtime's version");
    DeviceReport report{.target = is_in_tables(machine.name) ? "hip:" + machine.name : "hip",
                        .description = device_name()};
    report.details = {
        fmt::format("{}, {} compute units, waves of {}, {} KiB of shared memory a block, {} MiB of memory",
                    machine.name, machine.multiprocessors, machine.warp_size,
                    machine.shared_bytes_per_block >> 10, memory_bytes >> 20),
        fmt::format("HIP {}.{}; this back end has not yet been run on an AMD card", version / 10'000'000,
                    version / 100'000 % 100)};
    try {
      report.details.push_back("compiled by " + hip::describe_compiler(runtime().library.value()));
      report.available = true;
    } catch (const Error& error) {
      report.remedy = error.what();
    }
    return {report};
  }

  int enter_device(int ordinal) override {
    const int before = current_device();
    HipApi::check(HipApi::functions().set_device(ordinal), fmt::format("use GPU {}", ordinal));
    return before;
  }

  void leave_device(int before) override { HipApi::functions().set_device(before); }

  // HIP has one for each device, and hides it.
  const void* context() override {
    const int device = current_device();
    const std::lock_guard lock(mutex_);
    return &*used_devices_.insert(device).first;
  }

  std::vector<LoadedKernel> load(const Module& module, const Target& target, GpuCall& call) override {
    require_runnable(target.gpu);
    const std::vector<void*> functions =
        load_image(hip::compile_for(runtime().library.value(), module, target), module, Dialect::Hip);
    std::vector<LoadedKernel> kernels;
    for (const Kernel& kernel : module.kernels) {
      kernels.push_back(
          {[function = functions[kernels.size()], places = parameter_places(module, kernel, call), &kernel](
               int64_t blocks, StreamHandle stream) mutable {
            launch(function, blocks, kernel, 0, stream, places);  // its shared memory is in its code
          }});
    }
    return kernels;
  }

 private:
  std::mutex mutex_;
  std::set<int> used_devices_;
};

}  // namespace

const DynamicLibrary& hip::runtime_library() {
  return runtime().library.value();
}

GpuDriver& hip_backend() {
  static auto* const backend = new HipBackend;  // never destroyed, as above
  return *backend;
}

}  // namespace tw
