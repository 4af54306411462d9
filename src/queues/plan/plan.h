// Do so many processes and streams fit a GPU, and with which settings? It is arithmetic on the driver's
// limits, and says nothing of speed: processes that fit still share the compute units.
#pragma once

#include <utility>

#include "queues/gpus.h"

namespace tw::queues::plan {

struct Load {
  int processes = 1;
  StreamUse use;  // of each
};

struct CuRange {
  int first = 0;
  int last = 0;
};

struct Plan {
  GpuModel gpu;
  Load load;

  // With no settings.
  int queues_per_process = 0;  // on NVIDIA, channels
  bool fits = false;           // everything can be on the GPU at once
  std::vector<Reason> reasons;

  // With `settings`, for every process's environment.
  std::vector<std::pair<std::string, int>> settings;
  bool needs_mps = false;
  bool fits_with_settings = false;
  int planned_queues_per_process = 0;
  int streams_per_queue = 1;  // at most

  int most_processes = 0;  // like these, with the best settings

  /// Optional shares of the GPU, for steady latency: one range for each process, or none if it cannot be
  /// split so.
  std::vector<CuRange> cu_ranges;
  std::optional<int> mps_percentage;
};

/// Throws an Error if the load makes no sense for the GPU.
Plan make_plan(const GpuModel& gpu, const Load& load);

/// "HSA_CU_MASK=0:0-19" without its name.
std::string hsa_cu_mask(const CuRange& range);

std::string to_text(const Plan& plan);

}  // namespace tw::queues::plan
