#include "recipes/shared_tiles.h"

namespace tw {

void swizzle(Scheduler& scheduler, const std::string& name) {
  const Temporary& buffer = scheduler.program().temporaries.at(name);
  const int64_t row_bytes =
      buffer.shape.size() > 1 ? buffer.shape.back()->integer * bytes_of(buffer.type) : 0;
  if (row_bytes > 16)
    scheduler.try_add("storage {} shared swizzle={}", name, row_bytes > 64 ? 128 : row_bytes > 32 ? 64 : 32);
}

std::string stage_swizzled(Scheduler& scheduler, const std::string& statement, const std::string& array,
                           const std::string& loop, bool only) {
  std::string name = scheduler.unused_name(array + "_shared");
  scheduler.add("stage {} at {}{} as {} shared", array, scheduler.reference(statement, loop),
                only ? " in " + statement : "", name);
  swizzle(scheduler, name);
  return name;
}

std::string stage_padded(Scheduler& scheduler, const std::string& statement, const std::string& array,
                         const std::string& loop) {
  std::string name = scheduler.unused_name(array + "_shared");
  scheduler.add("stage {} at {} in {} as {} shared", array, scheduler.reference(statement, loop), statement,
                name);
  const Temporary& buffer = scheduler.program().temporaries.at(name);
  if (buffer.shape.size() > 1 && buffer.shape.back()->integer % (2 * kF64Padding) == 0)
    scheduler.add("storage {} shared pad={}", name, kF64Padding);
  return name;
}

bool feed_by_role(Scheduler& scheduler, const std::string& buffer, int64_t depth) {
  if (!scheduler.try_add("tma {}", buffer) && !scheduler.try_add("role load {}", buffer)) return false;
  if (depth > 1) scheduler.add("ring {} {}", buffer, depth);
  return true;
}

}  // namespace tw
