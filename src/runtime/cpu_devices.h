// The CPUs' part of devices.h: this processor, and the others that a runner can reach.
#pragma once

#include "runtime/devices.h"

namespace tw {

/// Gives the target this processor's machine unless it `names_machine`, and this processor's caches if that
/// can run it. A machine of another architecture gets qemu-user as its runner, if that is installed.
void fit_to_cpu(Target& target, bool names_machine);

void require_runnable_on_cpu(const Target& target);

/// One for each machine, starting with this processor's.
std::vector<DeviceReport> survey_cpus();

}  // namespace tw
