#include "recipes/gpu_tiles.h"

#include "analysis/footprint.h"

namespace tw {

GpuTiles choose_gpu_tiles(Scheduler& scheduler, const ContractionNest& nest) {
  (void)nest;
  const int64_t lanes = scheduler.knob("row_lanes", 4);
  return {.rows = {scheduler.knob("row_warps", 2), lanes, scheduler.knob("thread_rows", 8),
                   scheduler.knob("rows_depth_last", 0) != 0},
          .columns = {scheduler.knob("column_warps", 2), 32 / lanes, scheduler.knob("thread_columns", 8),
                      scheduler.knob("columns_depth_last", 0) != 0},
          .depth = scheduler.knob("block_depth", 16),
          .groups = scheduler.knob("groups", 1),
          .stages = scheduler.knob("stages", 3)};
}

}  // namespace tw
