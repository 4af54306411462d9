// The automatic schedule. Recipes look at access patterns, sizes and the machine, and write ordinary steps.
#pragma once

#include "steps/schedule.h"
#include "targets/target.h"

namespace tw {

/// Likely values of sizes that stay symbolic. They steer the choice of tiles, never correctness.
using SizeHints = std::map<std::string, int64_t>;

/// The numbers that recipes choose, by name, such as the sizes of tiles.
using Knobs = std::map<std::string, int64_t>;

struct Plan {
  /// For each loop nest, the recipe that it got and why.
  std::vector<std::string> notes;
  Knobs knobs;
  Schedule schedule;
  /// The result of `schedule`.
  Program program;
  /// Symbolic sizes that seldom change, and that a recipe needs to know to do well.
  std::set<std::string> sizes_to_fix;
};

/// Never fails on a valid program: where no fast recipe applies, a plain one does. `knobs` override the
/// recipes' own choices; throws an Error if one is unknown or cannot be honoured.
Plan plan(const Program& program, const Target& target, const SizeHints& hints = {}, const Knobs& knobs = {});

/// As a .sched file, with the notes as comments.
std::string to_string(const Plan& plan);

}  // namespace tw
