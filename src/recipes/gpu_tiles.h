// The shape of a contraction's work on a GPU, and a model of its time that chooses one.
#pragma once

#include "recipes/contraction.h"

namespace tw {

/// Along one side of the result: a block has `warps`, a warp has `lanes`, and a thread has `elements`.
struct GpuSide {
  int64_t warps = 1;
  int64_t lanes = 1;
  int64_t elements = 1;
  /// Whether the operand's tile in shared memory is dense along the depth, rather than along this side.
  bool depth_last = false;

  [[nodiscard]] int64_t block() const { return warps * lanes * elements; }
};

struct GpuTiles {
  GpuSide rows, columns;
  int64_t vector = 1;  // elements in the widest read
  int64_t depth = 1;   // of the tile that one stage of the ring holds
  int64_t groups = 1;  // of warps, which share out that depth
  int64_t stages = 2;

  [[nodiscard]] int64_t elements() const { return rows.elements * columns.elements; }
  /// Whether the sums go through shared memory: to be added up, or to be stored by rows.
  [[nodiscard]] bool merges() const { return groups > 1 || columns.depth_last; }
  [[nodiscard]] int64_t warps() const { return rows.warps * columns.warps * groups; }
};

/// Whether the user has set a knob that means nothing on tensor cores, and so asks for threads' own
/// arithmetic.
bool has_knobs_of_threads(const Scheduler& scheduler);

/// The fastest by the model, among those that fit the machine and agree with the knobs that the user gave.
GpuTiles choose_gpu_tiles(Scheduler& scheduler, const ContractionNest& nest);

}  // namespace tw
