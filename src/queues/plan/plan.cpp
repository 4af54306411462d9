#include "queues/plan/plan.h"

#include <algorithm>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::queues::plan {
namespace {

/// Mask bits go round the XCCs and then the shader engines, so a run of them is spread evenly. Each XCC needs
/// some, and from gfx10 CUs go in pairs.
std::vector<CuRange> share_compute_units(const GpuModel& gpu, int processes) {
  const int step = gpu.architecture.starts_with("gfx9") ? 1 : 2;
  const int steps = gpu.compute_units / step;
  std::vector<CuRange> ranges;
  if (processes < 2 || steps / processes < gpu.xccs) return ranges;
  for (int process = 0; process < processes; ++process)
    ranges.push_back({steps * process / processes * step, steps * (process + 1) / processes * step - 1});
  return ranges;
}

void plan_for_amd(Plan& plan) {
  const GpuModel& gpu = plan.gpu;
  const StreamUse& use = plan.load.use;
  const int processes = plan.load.processes;
  const auto reasons_under = [&](int cap) {
    return oversubscription(gpu, processes, processes * compute_queues(use, cap),
                            use.is_cooperative ? processes : 0);
  };
  plan.queues_per_process = compute_queues(use);
  plan.reasons = reasons_under(kDefaultMaxHwQueues);
  plan.fits = plan.reasons.empty();
  plan.most_processes =
      std::min({gpu.process_limit, gpu.slots / compute_queues(use, 1), use.is_cooperative ? 1 : gpu.slots});

  // The most rings that fit, up to one for each stream.
  const int streams_per_pool = static_cast<int>(ceil_div(use.streams, use.priorities));
  int cap = streams_per_pool;
  while (cap > 1 && !reasons_under(cap).empty()) --cap;
  plan.fits_with_settings = reasons_under(cap).empty();
  // A cap below the default is worth setting only if further streams, such as a library's, would not fit.
  const auto fits_when_full = [&](int size) {
    StreamUse full = use;
    full.streams = size * use.priorities;
    return processes * compute_queues(full, size) <= gpu.slots;
  };
  while (cap < kDefaultMaxHwQueues && fits_when_full(cap + 1)) ++cap;
  if (!plan.fits_with_settings) cap = kDefaultMaxHwQueues;
  plan.planned_queues_per_process = compute_queues(use, cap);
  plan.streams_per_queue = static_cast<int>(ceil_div(streams_per_pool, cap));
  if (!plan.fits_with_settings) return;
  plan.settings = {{"GPU_MAX_HW_QUEUES", cap}};
  plan.cu_ranges = share_compute_units(gpu, processes);
}

void plan_for_nvidia(Plan& plan) {
  const StreamUse& use = plan.load.use;
  if (use.masked_streams > 0)
    fail("CU masks are AMD's. {} is split by green contexts, MPS or MIG", plan.gpu.name);
  const int processes = plan.load.processes;
  const int connections = std::min(use.streams, kMostConnections);
  plan.queues_per_process = std::min(use.streams, kDefaultConnections);
  plan.fits = processes == 1;
  if (!plan.fits) plan.reasons = {Reason::Processes};
  plan.most_processes = kMostMpsClients;
  plan.fits_with_settings = processes <= kMostMpsClients;
  plan.planned_queues_per_process = connections;
  plan.streams_per_queue = static_cast<int>(ceil_div(use.streams, connections));
  if (!plan.fits_with_settings) return;
  plan.needs_mps = processes > 1;
  plan.settings = {{"CUDA_DEVICE_MAX_CONNECTIONS",
                    plan.needs_mps ? connections : std::max(connections, kDefaultConnections)}};
  if (plan.needs_mps) plan.mps_percentage = 100 / processes;
}

}  // namespace

Plan make_plan(const GpuModel& gpu, const Load& load) {
  if (load.use.priorities > load.use.streams)
    fail("{} priorities need at least as many streams, not {}", load.use.priorities, load.use.streams);
  Plan plan{.gpu = gpu, .load = load};
  if (gpu.vendor == Vendor::Amd) {
    plan_for_amd(plan);
  } else {
    plan_for_nvidia(plan);
  }
  return plan;
}

std::string hsa_cu_mask(const CuRange& range) {
  return range.first == range.last ? fmt::format("0:{}", range.first)
                                   : fmt::format("0:{}-{}", range.first, range.last);
}

}  // namespace tw::queues::plan
