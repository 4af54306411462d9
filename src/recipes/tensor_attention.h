// Attention on tensor cores, from the form of attention.h. With wgmma:
//
//   grid batch, i0, persistent
//     a loading role brings q once, and k and v through rings, by TMA
//     for j0:
//       x = q k;  u += weights v, from the tile before
//       maximum and exponentials, while that product runs
//     the result leaves through shared memory, by TMA
//
// The scores never leave their registers: the first product's sums are laid out like the second's operand.
// Warp groups take turns at the tensor cores. With mma.sync, all warps fill the rings, and each does its work
// in order.
#pragma once

#include "recipes/attention.h"

namespace tw {

/// The rows that one warp group takes.
constexpr int64_t kGroupRows = 64;
/// The shift moves only when a row's maximum passes it by this many powers of 2.
constexpr int64_t kSlack = 8;
/// Of a block's shared memory, for signals.
constexpr int64_t kSharedReserve = 1 << 10;

/// Abandons, with the reason, if tensor cores cannot take both products.
AttentionNest schedule_tensor_attention(Scheduler& scheduler, const AttentionPattern& pattern);

/// Abandons unless the features of each product are one loop that whole atoms cover, of at most `most`.
void require_known_features(const AttentionPattern& pattern, int64_t most);

/// Gives each row tile of the nest that merges pieces a block, and each of its elements a thread.
void share_out_merge(Scheduler& scheduler, const AttentionNest& nest);

/// Marks the grid, with the order of row tiles that keeps the blocks evenly busy under a mask.
void mark_balanced_grid(Scheduler& scheduler, const AttentionNest& nest);

}  // namespace tw
