// Which targets the workbench can time here.
#pragma once

#include <optional>

#include "targets/target.h"

namespace tw::server {

/// Nothing if variants can be run and timed on it.
std::optional<std::string> why_not_timed(const Target& target);

struct TargetChoice {
  std::string name;
  std::string description;
  bool runs_here = false;
};

/// Every machine in the tables, and OpenCL. `preferred` comes first, and then those that run here.
std::vector<TargetChoice> target_choices(const Target& preferred);

}  // namespace tw::server
