// f32 attention on tensor cores, for Precision::Split. From the form of attention.h:
//
//   a kernel each for q, k and v               cuts the array into tiles, and each into scaled f16 parts
//   grid batch, i0:                            the parts of q come once, and those of k and v through rings
//     for j0:  x = three products;  maximum and exponentials;  the weights' parts, in registers;
//              u += three products, which start from zero
#pragma once

#include "recipes/attention.h"

namespace tw {

/// Abandons, with the reason, if tensor cores cannot take both products.
AttentionNest schedule_split_attention(Scheduler& scheduler, const AttentionPattern& pattern);

}  // namespace tw
