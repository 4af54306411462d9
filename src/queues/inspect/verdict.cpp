// Is the GPU oversubscribed, and why? A whole runlist settles it; otherwise the counts do, as far as they
// can. The kernel's warning never does: it is printed on entering the state, and nothing is printed on
// leaving.
#include <algorithm>

#include "queues/inspect/stages.h"
#include "support/algorithm.h"

namespace tw::queues::inspect {
namespace {

// What every part from gfx9 to gfx12 holds, and what none does.
const GpuModel kSmallestPart{.slots = 4, .process_limit = 6};
const GpuModel kLargestPart{.slots = 32, .process_limit = 13};

std::vector<Reason> exceeded_limits(const Gpu& gpu, GpuModel if_unknown) {
  if (gpu.slots) if_unknown.slots = gpu.slots->value;
  if (gpu.process_limit) if_unknown.process_limit = gpu.process_limit->value;
  const int processes =
      gpu.is_runlist_whole ? static_cast<int>(gpu.sources.runlist->processes.size()) : gpu.processes.value;
  const auto cooperative = std::ranges::count(gpu.queues, std::optional(true), &Queue::uses_gws);
  return oversubscription(if_unknown, processes, gpu.active_compute_queues.value,
                          static_cast<int>(cooperative));
}

std::optional<uint64_t> bus_of(const Gpu& gpu) {
  const std::optional<int> location = gpu.sources.property("location_id");
  if (!location) return std::nullopt;
  return static_cast<uint64_t>(gpu.sources.property("domain").value_or(0)) * 256 + (*location >> 8 & 0xff);
}

/// The partitions of one card have the same bus, so a line that names it may be about any of them.
void claim_overflows(Gpu& gpu, const Report& report) {
  const std::optional<uint64_t> bus = bus_of(gpu);
  const bool is_alone = report.gpus.size() == 1;
  for (const auto& entry : report.capture->log.overflows) {
    if (bus && entry.first.bus ? bus == entry.first.bus : is_alone) gpu.overflows.push_back(&entry);
  }
  std::ranges::sort(gpu.overflows, {}, [](const auto* entry) { return entry->second.last.line; });
}

std::vector<Reason> explain_chain(const Gpu& gpu) {
  std::vector<Reason> reasons = exceeded_limits(gpu, kLargestPart);
  const std::vector<Reason> logged =
      gpu.overflows.empty() ? std::vector<Reason>() : gpu.overflows.back()->first.reasons;
  const std::vector<dumps::ListedProcess>& processes = gpu.sources.runlist->processes;
  const bool mixes_modes =
      std::ranges::adjacent_find(processes, std::not_equal_to(), &dumps::ListedProcess::retries_faults) !=
      processes.end();
  // Only some parts and drivers mind mixed modes, so they are blamed only if nothing else is.
  if (contains(logged, Reason::Xnack) || (mixes_modes && reasons.empty() && logged.empty() && gpu.slots))
    reasons.push_back(Reason::Xnack);
  if (reasons.empty()) reasons = logged;
  // The list itself rules out the other reasons.
  if (reasons.empty() && !gpu.slots && gpu.is_runlist_whole && !mixes_modes)
    reasons.push_back(Reason::Queues);
  return reasons;
}

}  // namespace

void reach_verdict(Gpu& gpu, const Report& report) {
  claim_overflows(gpu, report);
  const dumps::Runlist* const runlist = gpu.sources.runlist;
  if (runlist != nullptr && (runlist->chain || gpu.is_runlist_whole || !runlist->is_loaded))
    gpu.is_chained = runlist->chain.has_value();
  const auto settle = [&](bool is_oversubscribed, Basis basis) {
    gpu.is_oversubscribed = is_oversubscribed;
    gpu.basis = basis;
  };
  const bool are_all_inactive = gpu.active_compute_queues.is_exact && gpu.active_compute_queues.value == 0 &&
                                gpu.compute_queues.value > 0;
  if (gpu.is_chained == true) {
    settle(true, Basis::Runlist);
    gpu.reasons = explain_chain(gpu);
  } else if (gpu.is_runlist_whole || are_all_inactive) {
    settle(false, Basis::Runlist);
  } else if (gpu.scheduler == Scheduler::NoHws) {
    settle(false, Basis::Scheduler);
  } else if (!gpu.sources.is_only_logged()) {
    gpu.reasons = exceeded_limits(gpu, kLargestPart);
    if (!gpu.reasons.empty()) {
      settle(true, Basis::Counts);
    } else if (gpu.compute_queues.is_exact && exceeded_limits(gpu, kSmallestPart).empty()) {
      settle(false, Basis::Counts);
    }
  }
}

}  // namespace tw::queues::inspect
