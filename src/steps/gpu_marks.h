// What the marks for tensor cores and their pipelines promise. Each is checked when it is set, and again
// after every rewrite.
#pragma once

#include "steps/edit.h"

namespace tw {

/// Refuses unless the statement's tile is a whole number of its atoms for each of its warps.
void require_atoms_fit(const Site& site);

/// Refuses unless other warps may fill the buffer, as far ahead as they like.
void require_loadable(const Program& program, const std::string& buffer);

/// Refuses unless the buffer's copy is a box that TMA can move.
void require_box_copy(const Program& program, const std::string& buffer);

/// Refuses unless the statement may run an iteration late.
void require_lag(const Program& program, const Site& site);

}  // namespace tw
