// Counts a GPU's queues and processes. A count is exact only if some source that lists them all is whole, and
// no other source has shown a queue that it lacks.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "queues/counted.h"
#include "queues/inspect/stages.h"

namespace tw::queues::inspect {
namespace {

struct Census {
  std::string source;
  Place place;
  int compute = 0;
  int sdma = 0;

  void add(QueueType type) { ++(type == QueueType::Compute ? compute : sdma); }
};

std::vector<Process> owners_in_queues(const Gpu& gpu) {
  std::vector<Process> owners;
  for (const Queue& queue : gpu.queues) {
    const bool is_new = owners.empty() || owners.back().owner != queue.owner ||
                        (queue.owner == Owner{} && owners.back().vmid != queue.registers.vmid);
    if (is_new) owners.push_back({.owner = queue.owner});
    Process& process = owners.back();
    if (queue.registers.vmid) process.vmid = queue.registers.vmid;
    ++(queue.type == QueueType::Compute ? process.compute_queues : process.sdma_queues);
  }
  return owners;
}

std::vector<Process> owners_in_sysfs(const Sources& sources) {
  std::vector<Process> owners;
  for (const SysfsEntry& entry : sources.sysfs) {
    if (owners.empty() || owners.back().owner.pid != entry.pid)
      owners.push_back({.owner = {entry.pid, entry.process->pasid}});
    ++(entry.type == QueueType::Compute ? owners.back().compute_queues : owners.back().sdma_queues);
  }
  return owners;
}

int total(const std::vector<Process>& owners, int Process::*queues) {
  int sum = 0;
  for (const Process& process : owners) sum += process.*queues;
  return sum;
}

/// A runlist that ends with an evicted process looks like one that was cut after that process's packet.
bool ends_with_evicted_process(const Gpu& gpu) {
  const Sources& sources = gpu.sources;
  const dumps::ListedProcess& last = sources.runlist->processes.back();
  if (!last.queues.empty()) return false;
  const auto is_loaded_but_unlisted = [](const Queue& queue) { return queue.in_slots && !queue.in_runlist; };
  if (std::ranges::any_of(gpu.queues, is_loaded_but_unlisted)) return false;
  // Active queues would have taken the free slots.
  if (gpu.mapped_queues.is_exact && gpu.slots && gpu.mapped_queues.value < gpu.slots->value) return true;
  const std::map<int, dumps::Reading> times = sources.eviction_times();
  return std::ranges::any_of(sources.sysfs, [&](const SysfsEntry& entry) {
    return times.contains(entry.pid) && (!entry.process->pasid || entry.process->pasid == last.pasid);
  });
}

/// A cut between two packets leaves a well-formed list, so it shows only against what should be there.
bool is_runlist_cut(const Gpu& gpu, int known_processes) {
  const dumps::Runlist& runlist = *gpu.sources.runlist;
  if (!runlist.may_go_on || runlist.processes.empty()) return false;
  const dumps::ListedProcess& last = runlist.processes.back();
  int compute = 0;
  for (const Queue& queue : gpu.queues)
    compute += queue.in_runlist && queue.type == QueueType::Compute ? 1 : 0;
  const int processes = static_cast<int>(runlist.processes.size());
  return (std::cmp_less(last.queues.size(), last.owned_queues) && !ends_with_evicted_process(gpu)) ||
         processes < known_processes || (gpu.slots && compute > gpu.slots->value) ||
         (gpu.process_limit && processes > gpu.process_limit->value);
}

std::vector<Census> whole_censuses(const Gpu& gpu) {
  const Sources& sources = gpu.sources;
  std::vector<Census> censuses;
  if (sources.mqds != nullptr && sources.mqds->is_whole) {
    Census& census = censuses.emplace_back(Census{"mqds", sources.mqds->place});
    for (const dumps::SavedQueue* queue : sources.saved) census.add(queue->type);
  }
  if (sources.has_sysfs && sources.is_sysfs_whole) {
    Census& census = censuses.emplace_back(Census{"sysfs"});
    for (const SysfsEntry& entry : sources.sysfs) census.add(entry.type);
  }
  const auto lists_all = [](const dumps::ListedProcess& process) {
    return std::cmp_greater_equal(process.queues.size(), process.owned_queues);
  };
  if (gpu.is_runlist_whole && std::ranges::all_of(sources.runlist->processes, lists_all)) {
    Census& census = censuses.emplace_back(Census{"the runlist", sources.runlist->place});
    for (const dumps::ListedProcess& process : sources.runlist->processes) {
      for (const dumps::ListedQueue& queue : process.queues) census.add(queue.type);
    }
  }
  return censuses;
}

void count_active(Gpu& gpu) {
  const Sources& sources = gpu.sources;
  const bool has_none = sources.runlist != nullptr && !sources.runlist->is_loaded &&
                        gpu.scheduler == Scheduler::Hws && gpu.active_blocks == 0;
  gpu.active_compute_queues = gpu.compute_queues;
  if (!gpu.is_runlist_whole && !has_none) return;
  gpu.active_compute_queues = {0, true};
  for (Queue& queue : gpu.queues) {
    queue.is_active = queue.in_runlist.has_value();
    gpu.active_compute_queues.value += queue.in_runlist && queue.type == QueueType::Compute ? 1 : 0;
  }
}

}  // namespace

void count_queues(Gpu& gpu, Report& report) {
  const Sources& sources = gpu.sources;
  const std::vector<Process> joined = owners_in_queues(gpu);
  const std::vector<Process> listed = owners_in_sysfs(sources);
  const bool lacks_pids = !joined.empty() && !joined.back().owner.pid;
  gpu.owners = lacks_pids && !listed.empty() ? listed : joined;
  const auto is_named = [](const Process& process) { return process.owner != Owner{}; };
  const auto named = static_cast<size_t>(std::ranges::count_if(joined, is_named));
  std::set<int> vmids;
  for (const Queue& queue : gpu.queues) {
    if (queue.registers.vmid) vmids.insert(*queue.registers.vmid);
    gpu.mapped_queues.value += queue.in_slots ? 1 : 0;
  }
  gpu.mapped_queues.is_exact = sources.slots != nullptr && sources.slots->is_whole;
  gpu.processes.value =
      static_cast<int>(std::max({named, vmids.size(), listed.size(), size_t{!joined.empty()}}));

  if (sources.has_loaded_runlist()) {
    gpu.is_runlist_whole = sources.runlist->is_whole && !is_runlist_cut(gpu, gpu.processes.value);
    if (sources.runlist->is_whole && !gpu.is_runlist_whole)
      report.warnings.push_back({{sources.runlist->place.file, sources.runlist->last_line},
                                 "the runlist seems to be cut off here"});
    const auto has_pasid = [](const dumps::ListedProcess& process) { return process.pasid.has_value(); };
    gpu.processes.value = std::max(
        gpu.processes.value, static_cast<int>(std::ranges::count_if(sources.runlist->processes, has_pasid)));
  }

  const int compute =
      std::max(total(joined, &Process::compute_queues), total(listed, &Process::compute_queues));
  const int sdma = std::max(total(joined, &Process::sdma_queues), total(listed, &Process::sdma_queues));
  // The runlist firmware keeps every active queue loaded, idle or not, while they fit.
  const bool is_vacant = gpu.scheduler == Scheduler::Hws && sources.has_hqds() && sources.slots->is_whole &&
                         !sources.slots->is_stopped && compute == 0;
  gpu.compute_queues = {compute, sources.is_only_logged() || is_vacant};
  gpu.sdma_queues = {sdma, sources.is_only_logged()};
  for (const Census& census : whole_censuses(gpu)) {
    gpu.compute_queues.is_exact |= census.compute == compute;
    gpu.sdma_queues.is_exact |= census.sdma == sdma;
    if (census.compute == compute) continue;
    const Place place = census.place.file.empty() ? Place{"sysfs"} : census.place;
    report.warnings.push_back(
        {place, fmt::format("{} has {} on {}, but the files together show {}: one is cut off, or they are "
                            "from different moments",
                            census.source, counted(census.compute, "compute queue"), name_of(gpu), compute)});
  }
  gpu.processes.is_exact = gpu.compute_queues.is_exact || gpu.is_runlist_whole;
  count_active(gpu);
}

}  // namespace tw::queues::inspect
