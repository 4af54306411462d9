// What `stage` needs to pass a rule on to `precompute`.
#pragma once

#include "ir/program.h"

namespace tw {

/// The rules that the program's statements use.
std::vector<std::string> rules_in(const Program& program);

}  // namespace tw
