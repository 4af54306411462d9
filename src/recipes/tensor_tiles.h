// The shape of a contraction's work on tensor cores, and a model of its time that chooses one.
#pragma once

#include "recipes/contraction.h"

namespace tw {

struct TensorTiles {
  bool by_warp_groups = false;  // wgmma, fed by TMA; else mma.sync, fed by cp.async
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t row_warps = 0;
  int64_t column_warps = 1;
  int64_t stages = 0;
  int64_t pieces = 1;  // of the depth, each for blocks of its own
  int64_t cluster_rows = 1;
  int64_t cluster_columns = 1;
  bool has_waves = false;  // there may be more tiles than multiprocessors
};

/// What the choice needs to know beyond the nest.
struct TensorNeeds {
  int64_t row_operand_bytes = 0;  // in shared memory, for each row and term
  int64_t column_multiple = 8;
  int64_t sums = 1;                // tiles of registers
  int64_t epilogue_row_bytes = 0;  // of shared memory, for each row of the tile
  bool has_ragged_lines = false;   // an operand's rows do not start on cache lines
  bool gathers_rows = false;       // threads copy them, since they make no box for TMA
};

/// The fastest by the model, among those that fit the machine and agree with the knobs that the user gave.
TensorTiles choose_tensor_tiles(Scheduler& scheduler, const ContractionNest& nest, const TensorNeeds& needs);

}  // namespace tw
