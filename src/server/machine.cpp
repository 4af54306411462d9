#include "server/machine.h"

#include "runtime/devices.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::server {

std::optional<std::string> why_not_timed(const Target& target) {
  if (target.backend == Backend::Sim || target.backend == Backend::Interp)
    return to_string(target) + " is no real machine";
  try {
    require_runnable(target);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

std::vector<TargetChoice> target_choices(const Target& preferred) {
  std::vector<std::string> names{to_string(preferred)};
  for (const CpuMachine& machine : cpu_machines()) append_unique(names, "cpu:" + machine.name);
  for (const GpuMachine& machine : gpu_machines()) {
    if (machine.dialect != Dialect::OpenCl)
      append_unique(names, (machine.dialect == Dialect::Hip ? "hip:" : "cuda:") + machine.name);
  }
  append_unique(names, to_string(resolve_target("opencl")));

  std::vector<TargetChoice> choices;
  for (const std::string& name : names) {
    const Target target = choices.empty() ? preferred : resolve_target(name);
    const bool runs = !why_not_timed(target);
    choices.push_back(
        {name, runs ? device_name(target) : "not on this machine; checked in the simulator", runs});
  }
  std::stable_partition(choices.begin() + 1, choices.end(),
                        [](const TargetChoice& choice) { return choice.runs_here; });
  return choices;
}

}  // namespace tw::server
