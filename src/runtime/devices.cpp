#include "runtime/devices.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/cpu_devices.h"
#include "runtime/cuda_driver.h"
#include "runtime/host.h"
#include "runtime/nvrtc.h"
#include "runtime/runner.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr int kMostThreads = 4096;

/// OMP_NUM_THREADS may list a number for each level of nesting. As in OpenMP, a senseless value is ignored.
int default_threads() {
  const int64_t asked = std::strtoll(environment("OMP_NUM_THREADS").value_or("").c_str(), nullptr, 10);
  return static_cast<int>(std::min<int64_t>(asked > 0 ? asked : usable_cores(), kMostThreads));
}

/// The features of `named`, within the limits of the device.
GpuMachine fitted(GpuMachine named, const GpuMachine& device) {
  if (named.name == device.name) return device;
  named.multiprocessors = device.multiprocessors;
  named.f32_lanes = device.f32_lanes;
  named.f64_lanes = device.f64_lanes;
  named.shared_bytes_per_block = std::min(named.shared_bytes_per_block, device.shared_bytes_per_block);
  named.shared_bytes_per_multiprocessor =
      std::min(named.shared_bytes_per_multiprocessor, device.shared_bytes_per_multiprocessor);
  named.threads_per_multiprocessor =
      std::min(named.threads_per_multiprocessor, device.threads_per_multiprocessor);
  return named;
}

std::string capability_text(int capability) {
  return fmt::format("{}.{}", capability / 10, capability % 10);
}

DeviceReport survey_cuda() {
  if (const std::optional<std::string>& problem = cuda::unavailability()) {
    return {.target = "cuda",
            .description = *problem,
            .remedy =
                "Running needs an NVIDIA GPU with a driver for CUDA 12 or later. `plan` and `emit` do not."};
  }
  const cuda::Device device = cuda::current_device();
  DeviceReport report{
      .target = "cuda:" + device.machine.name, .is_default = true, .description = device.name};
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
  return report;
}

}  // namespace

Target resolve_target(const std::optional<std::string>& text, std::optional<int> threads) {
  if (threads && (*threads < 1 || *threads > kMostThreads)) {
    fail("the number of threads must be between 1 and {}, not {}", kMostThreads, *threads);
  }
  const std::string request = text ? *text : cuda::unavailability() ? "cpu" : "cuda";
  const bool names_machine = request.find(':') != std::string::npos;
  Target target = parse_target(request);
  target.threads = threads ? *threads : default_threads();
  if (target.backend == Backend::Cpu) fit_to_cpu(target, names_machine);
  if (target.backend == Backend::Cuda && !cuda::unavailability()) {
    const cuda::Device device = cuda::current_device();
    if (!names_machine) target.gpu = device.machine;
    if (cuda::can_run(device, target.gpu)) target.gpu = fitted(target.gpu, device.machine);
  }
  return target;
}

void require_runnable(const Target& target) {
  if (target.backend == Backend::Cpu) require_runnable_on_cpu(target);
  if (target.backend == Backend::Cuda) {
    const cuda::Device device = cuda::current_device();
    if (cuda::can_run(device, target.gpu)) return;
    fail(
        "cannot run {} here: the {} has compute capability {}. Use --target cuda:{}, or --target sim:{} to "
        "check the kernel",
        to_string(target), device.name, capability_text(device.capability), device.machine.name,
        target.gpu.name);
  }
}

std::string device_name(const Target& target) {
  if (!target.runner.empty()) return fmt::format("{} {}", target.cpu.name, describe_runner(target));
  return target.backend == Backend::Cuda ? cuda::current_device().name : processor_name();
}

std::vector<DeviceReport> survey_devices() {
  const DeviceReport gpu = survey_cuda();
  std::vector<DeviceReport> reports = survey_cpus();
  reports.front().is_default = !gpu.is_default;
  reports.push_back(gpu);
  reports.push_back(
      {.target = "sim",
       .available = true,
       .description = "runs any machine's kernel on the CPU, and reports races and bad accesses"});
  reports.push_back({.target = "interp", .available = true, .description = "the reference interpreter"});
  return reports;
}

std::string to_string(const std::vector<DeviceReport>& reports) {
  std::string text;
  for (const DeviceReport& report : reports) {
    const std::string_view state = !report.available   ? "unavailable"
                                   : report.is_default ? "default"
                                                       : "available";
    text += fmt::format("{:<14}{:<13}{}\n", report.target, state, report.description);
    for (const std::string& detail : report.details) text += fmt::format("{:<27}{}\n", "", detail);
    if (!report.remedy.empty()) text += fmt::format("{:<27}{}\n", "", report.remedy);
  }
  return text;
}

}  // namespace tw
