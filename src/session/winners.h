// The schedules that tuning found, which `auto` prefers to the recipes.
//
// Each is a .sched file in the cache, winners/KERNEL/MACHINE.sched, named by digests. KERNEL covers the loop
// tree, the types, the sizes and the precision, but not what the kernel's file is called. So a kernel that
// was never tuned costs one look at a directory, and no database is opened. A file ends with a digest of its
// content: half a schedule would still be legal, but slow.
#pragma once

#include <filesystem>

#include "ir/program.h"
#include "targets/target.h"

namespace tw {

/// A digest of all that decides what an unscheduled program computes, its fixed sizes included.
std::string fingerprint_of(const Program& program);

struct Winner {
  std::filesystem::path file;
  std::optional<Source> text;  // absent if the file is damaged
};

/// `program` is unscheduled. One with a symbolic size has no winner. Never throws.
std::optional<Winner> recall_winner(const Program& program, const Target& target);

/// `schedule` is the text of a .sched file. Replaces any earlier winner, and gives its file. Throws an Error
/// if the cache cannot be written.
std::filesystem::path remember_winner(const Program& program, const Target& target,
                                      const std::string& schedule);

}  // namespace tw
