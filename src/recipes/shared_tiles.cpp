#include "recipes/shared_tiles.h"

namespace tw {

int64_t swizzle_for(int64_t row_bytes, int64_t most) {
  for (int64_t bytes = most; bytes >= 32; bytes /= 2) {
    if (row_bytes % bytes == 0) return bytes;
  }
  return 0;
}

std::string stage_swizzled(Scheduler& scheduler, const std::string& statement, const std::string& array,
                           const std::string& loop, bool only) {
  std::string name = scheduler.unused_name(array + "_shared");
  scheduler.add("stage {} at {}{} as {} shared", array, scheduler.reference(statement, loop),
                only ? " in " + statement : "", name);
  const Temporary& buffer = scheduler.program().temporaries.at(name);
  const int64_t swizzle =
      buffer.shape.size() > 1 ? swizzle_for(buffer.shape.back()->integer * bytes_of(buffer.type)) : 0;
  if (swizzle > 0) scheduler.try_add("storage {} shared swizzle={}", name, swizzle);
  return name;
}

bool feed_by_role(Scheduler& scheduler, const std::string& buffer, int64_t depth) {
  if (!scheduler.try_add("tma {}", buffer) && !scheduler.try_add("role load {}", buffer)) return false;
  if (depth > 1) scheduler.add("ring {} {}", buffer, depth);
  return true;
}

}  // namespace tw
