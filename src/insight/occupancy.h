// How many blocks of a kernel one multiprocessor can hold, and which resource runs out first.
#pragma once

#include "ir/module.h"
#include "targets/target.h"

namespace tw::insight {

struct Occupancy {
  struct Limit {
    std::string_view resource;  // "threads", "registers", "shared memory" or "blocks"
    int64_t blocks = 0;         // that it has room for
  };

  int64_t blocks = 0;  // the least of the limits
  int64_t warps = 0;
  int64_t most_warps = 0;
  std::vector<Limit> limits;
};

/// `registers` are those of one thread of an NVIDIA GPU. Without them, it is an upper bound.
Occupancy occupancy_of(const Kernel& kernel, const GpuMachine& machine, std::optional<int> registers);

}  // namespace tw::insight
