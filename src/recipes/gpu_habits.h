// What the recipes for GPUs assume of every card.
#pragma once

#include <cstdint>

namespace tw {

/// A warp's accesses are served by lines of this size.
constexpr int64_t kGpuLineBytes = 128;
/// With a smaller share of the device's threads at work, latency is no longer hidden.
constexpr double kLeastOccupancy = 0.25;
/// As many blocks as keep a multiprocessor busy to the end.
constexpr int64_t kBlocksOfAMultiprocessor = 8;

}  // namespace tw
