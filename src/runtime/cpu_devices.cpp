#include "runtime/cpu_devices.h"

#include "runtime/c_compiler.h"
#include "runtime/host.h"
#include "runtime/runner.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

bool has_compiler_for(const CpuMachine& machine) {
  try {
    c_compiler_for(machine);
    return true;
  } catch (const Error&) {
    return false;
  }
}

CpuMachine best_cpu_machine() {
  CpuMachine best;
  for (const CpuMachine& machine : cpu_machines()) {
    if (!missing_features(machine).empty()) continue;
    // A board that has only GCC still runs the scalar code.
    if (machine.instruction_set != InstructionSet::Rvv || has_compiler_for(machine)) best = machine;
  }
  return best;
}

std::string why_not_here(const CpuMachine& machine) {
  if (is_foreign(machine))
    return fmt::format("this processor is {}, not {}", host_architecture(), machine.architecture);
  return "this processor lacks " + listing(missing_features(machine), "and");
}

constexpr std::string_view kHowToEmulate =
    "Install qemu-user (`apt install qemu-user`) to emulate it, or use --runner 'ssh HOST' to reach a board";

DeviceReport survey_this_cpu() {
  const Target target = resolve_target("cpu");
  DeviceReport report{.target = to_string(target), .description = processor_name()};
  report.details.push_back(fmt::format("{} thread{}, {}-byte vectors, {} KiB of L1 and {} KiB of L2 cache",
                                       target.threads, target.threads == 1 ? "" : "s",
                                       target.cpu.vector_bytes, target.cpu.l1_bytes >> 10,
                                       target.cpu.l2_bytes >> 10));
  try {
    const std::string compiler = join(c_compiler_for(target.cpu), " ");
    compile_and_load("int probe;\n", target, false);
    const bool has_openmp = c_compiler_has_openmp(target.cpu);
    report.details.push_back(
        fmt::format("compiled by {}, {} OpenMP", compiler, has_openmp ? "with" : "without"));
    if (!has_openmp) report.remedy = "For more than one thread, install libomp-dev, or set CC to gcc.";
    report.available = true;
  } catch (const Error& error) {
    report.remedy = error.what();
  }
  return report;
}

/// Starts nothing, so a tool that is there but too old shows only when it is used.
DeviceReport survey_foreign_cpu(const CpuMachine& machine) {
  const Target target = resolve_target("cpu:" + machine.name);
  const bool has_runner = !target.runner.empty();
  DeviceReport report{.target = to_string(target),
                      .description = has_runner ? describe_runner(target) : why_not_here(machine)};
  try {
    report.details.push_back("cross-compiled by " + join(c_compiler_for(machine), " "));
    report.available = has_runner;
    report.remedy = has_runner ? "" : fmt::format("{}.", kHowToEmulate);
  } catch (const Error& error) {
    report.remedy = error.what();
  }
  return report;
}

}  // namespace

void fit_to_cpu(Target& target, bool names_machine) {
  if (!names_machine) target.cpu = best_cpu_machine();
  if (missing_features(target.cpu).empty()) target.cpu = with_host_caches(target.cpu);
  if (has_emulator_for(target.cpu)) target.runner = emulator_for(target.cpu);
}

void require_runnable_on_cpu(const Target& target) {
  if (!target.runner.empty()) {
    c_compiler_for(target.cpu);
  } else if (!missing_features(target.cpu).empty()) {
    const std::string remedy =
        is_foreign(target.cpu) ? std::string(kHowToEmulate) : "Use --target cpu:" + best_cpu_machine().name;
    fail("cannot run {} here: {}. {}, or --target sim:{} to check the kernel", to_string(target),
         why_not_here(target.cpu), remedy, target.cpu.name);
  }
}

std::vector<DeviceReport> survey_cpus() {
  std::vector<DeviceReport> reports{survey_this_cpu()};
  for (const CpuMachine& machine : cpu_machines()) {
    const std::string target = "cpu:" + machine.name;
    if (target == reports.front().target) continue;
    if (is_foreign(machine)) {
      reports.push_back(survey_foreign_cpu(machine));
    } else if (missing_features(machine).empty()) {
      reports.push_back(
          {.target = target,
           .available = reports.front().available && has_compiler_for(machine),
           .description = fmt::format("the same processor, with {}-byte vectors", machine.vector_bytes)});
    } else {
      reports.push_back({.target = target,
                         .description = why_not_here(machine),
                         .remedy = fmt::format("`plan`, `emit` and --target sim:{} work here all the same.",
                                               machine.name)});
    }
  }
  return reports;
}

}  // namespace tw
