#include "tune/roofline.h"

#include <algorithm>

namespace tw::tune {
namespace {

// An H100's dense 16-bit products are 15 times as fast as its f32 ones, and an A100's 16 times.
constexpr double kTensorCoreFactor = 32;
// More than any processor's caches hold, or deliver in the time of one operation.
constexpr double kCachedBytes = 2e9;
constexpr double kCachedBytesPerOperation = 8;
// A copy's stores may read their lines first, which a stream of loads alone does not.
constexpr double kBandwidthFactor = 2;

}  // namespace

double least_seconds(const Counts& counts, const Peaks& peaks, bool may_use_tensor_cores) {
  const auto exact = [](const Count& count) { return count.is_exact ? count.value : 0; };
  const double operations = exact(counts.operations.value_or(Count{}));
  const double bytes = exact(counts.bytes);
  return std::max({operations / peaks.flops / (may_use_tensor_cores ? kTensorCoreFactor : 1),
                   bytes / peaks.flops / kCachedBytesPerOperation,
                   (bytes - kCachedBytes) / peaks.bytes_per_second / kBandwidthFactor}) /
         kRooflineMargin;
}

}  // namespace tw::tune
