// The processor that this program runs on.
#pragma once

#include <filesystem>
#include <optional>

#include "targets/target.h"

namespace tw {

std::string processor_name();

/// As CpuMachine spells it.
std::string host_architecture();
/// Whether its programs are for another architecture.
bool is_foreign(const CpuMachine& machine);

/// Those of the machine's features that this processor lacks.
std::vector<std::string> missing_features(const CpuMachine& machine);

/// The machine with this processor's cache sizes.
CpuMachine with_host_caches(CpuMachine machine);

/// The cores that this process may run on, or fewer if its control group has a quota of processor time.
int usable_cores();

/// The tightest quota, in whole cores, of a control group and those above it. `membership` is the text of
/// /proc/self/cgroup, and `root` is where control groups of either version are mounted.
std::optional<int> cgroup_quota(const std::string& membership, const std::filesystem::path& root);

}  // namespace tw
