#include "runtime/devices.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/cpu_devices.h"
#include "runtime/gpu.h"
#include "runtime/gpu_driver.h"
#include "runtime/host.h"
#include "runtime/runner.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

constexpr int kMostThreads = 4096;

/// OMP_NUM_THREADS may list a number for each level of nesting. As in OpenMP, a senseless value is ignored.
int default_threads() {
  const int64_t asked = std::strtoll(environment("OMP_NUM_THREADS").value_or("").c_str(), nullptr, 10);
  return static_cast<int>(std::min<int64_t>(asked > 0 ? asked : usable_cores(), kMostThreads));
}

/// Never OpenCL, whose device may be a CPU, and is served better by its own back end if it has one.
std::string default_backend() {
  if (!cuda_backend().unavailability()) return "cuda";
  return hip_backend().unavailability() ? "cpu" : "hip";
}

}  // namespace

Target resolve_target(const std::optional<std::string>& text, std::optional<int> threads) {
  if (threads && (*threads < 1 || *threads > kMostThreads)) {
    fail("the number of threads must be between 1 and {}, not {}", kMostThreads, *threads);
  }
  const std::string request = text ? *text : default_backend();
  const bool names_machine = request.find(':') != std::string::npos;
  Target target = parse_target(request);
  target.threads = threads ? *threads : default_threads();
  if (target.backend == Backend::Cpu) fit_to_cpu(target, names_machine);
  const GpuDriver* const driver = gpu_driver_of(target.backend);
  if (driver != nullptr && !driver->unavailability()) target.gpu = driver->fit(target.gpu, names_machine);
  return target;
}

void require_runnable(const Target& target) {
  if (target.backend == Backend::Cpu) require_runnable_on_cpu(target);
  if (const GpuDriver* driver = gpu_driver_of(target.backend)) driver->require_runnable(target.gpu);
}

std::string device_name(const Target& target) {
  if (!target.runner.empty()) return fmt::format("{} {}", target.cpu.name, describe_runner(target));
  const DeviceScope device(target);
  return runs_on_device(target) ? current_driver().device_name() : processor_name();
}

std::vector<DeviceReport> survey_devices() {
  std::vector<DeviceReport> reports = survey_cpus();
  for (const GpuDriver* driver : {&cuda_backend(), &hip_backend(), &opencl_backend()})
    append(reports, driver->survey());
  const auto is_default = [&](const DeviceReport& report) {
    return report.target.starts_with(default_backend());
  };
  std::ranges::find_if(reports, is_default)->is_default = true;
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
