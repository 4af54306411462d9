// The machine's own figures come first. Without them, the dumps' shapes tell the generation.
#include <algorithm>
#include <utility>

#include "queues/inspect/stages.h"

namespace tw::queues::inspect {
namespace {

Count count_xccs(const Sources& sources) {
  if (sources.property("num_xcc") > 0) return {*sources.property("num_xcc"), true};
  std::set<int> listed;
  if (sources.has_hqds()) {
    for (const dumps::SlotBlock& block : sources.slots->blocks) listed.insert(block.xcc);
  }
  Count xccs{static_cast<int>(listed.size()), !listed.empty() && sources.slots->is_whole};
  for (const dumps::SavedQueue* queue : sources.saved) {
    xccs.value = std::max(xccs.value, static_cast<int>(queue->images.size()));
    xccs.is_exact |= !queue->images.empty() && sources.mqds->is_whole;
  }
  // Drivers that do not print num_xcc are older than any part with several.
  return xccs.value <= 1 && sources.property("gfx_target_version") ? Count{1, true} : xccs;
}

bool has_mes_queues(const Sources& sources) {
  return sources.slots != nullptr &&
         std::ranges::any_of(sources.slots->blocks,
                             [](const dumps::SlotBlock& block) { return block.engine == 3; });
}

/// A part with the same limits, and how that is known.
std::optional<std::pair<GpuModel, std::string>> likeness(const Gpu& gpu) {
  if (gpu.model) return std::pair(*gpu.model, "the limit of " + gpu.model->architecture);
  const Sources& sources = gpu.sources;
  if (gpu.xccs.value > 1) return std::pair(gpu_model("gfx942"), "usual for MI300, which has XCCs");
  if (std::ranges::any_of(sources.saved, &dumps::SavedQueue::is_mi300) && sources.mqds->is_whole)
    return std::pair(gpu_model("gfx942-cpx"), "usual for a CPX partition, which its MQDs suggest");
  if (sources.runlist != nullptr && sources.runlist->is_mi200_or_later)
    return std::pair(gpu_model("gfx90a"), "usual for MI200 and MI300, whose packets the runlist has");
  return std::nullopt;
}

std::optional<Scheduler> scheduler_of(const Gpu& gpu, const dumps::Capture& capture) {
  const Sources& sources = gpu.sources;
  if (sources.has_loaded_runlist() && !sources.runlist->processes.empty()) return Scheduler::Hws;
  const auto policy = capture.parameters.find("sched_policy");
  if (policy != capture.parameters.end() ? policy->second.value == 2 : capture.log.no_hws.has_value())
    return Scheduler::NoHws;
  if (const auto like = likeness(gpu)) return like->first.scheduler;
  if (has_mes_queues(sources)) return Scheduler::Mes;
  if (sources.slots != nullptr && sources.slots->is_gfx9) return Scheduler::Hws;
  return std::nullopt;
}

int queues_shown_to_fit(const Sources& sources) {
  const dumps::Runlist* const runlist = sources.runlist;
  if (runlist == nullptr || runlist->chain || !runlist->is_whole || runlist->may_go_on) return 0;
  int64_t queues = 0;
  for (const dumps::ListedProcess& process : runlist->processes)
    queues += std::ranges::count(process.queues, QueueType::Compute, &dumps::ListedQueue::type);
  return static_cast<int>(queues);
}

std::optional<Limit> count_slots(const Gpu& gpu) {
  const Sources& sources = gpu.sources;
  if (sources.property("num_cp_queues") > 0)
    return Limit{*sources.property("num_cp_queues"), "num_cp_queues"};
  if (sources.has_hqds() && sources.slots->is_whole && !sources.slots->blocks.empty()) {
    const std::vector<dumps::SlotBlock>& blocks = sources.slots->blocks;
    return Limit{static_cast<int>(std::ranges::count(blocks, blocks.front().xcc, &dumps::SlotBlock::xcc)),
                 "listed in hqds"};
  }
  std::optional<Limit> usual;
  if (sources.slots != nullptr && sources.slots->is_gfx9)
    usual = {gpu_model("gfx900").slots, "usual for gfx9"};
  if (const auto like = likeness(gpu)) usual = {like->first.slots, like->second};
  // A lower amdgpu.num_kcq leaves more.
  return usual && queues_shown_to_fit(sources) > usual->value ? std::nullopt : usual;
}

std::optional<Limit> limit_processes(const Gpu& gpu, const dumps::Capture& capture) {
  const Sources& sources = gpu.sources;
  std::optional<Limit> limit;
  if (const auto like = likeness(gpu)) {
    limit = {like->first.process_limit, like->second};
    if (gpu.model && limit->value == gpu_model("gfx942-cpx").process_limit)
      limit->source = "the limit of a CPX partition";
  } else if (has_mes_queues(sources) || (sources.has_hqds() && sources.slots->is_whole &&
                                         !sources.slots->is_gfx9 && !sources.slots->is_stopped)) {
    limit = {gpu_model("gfx1030").process_limit, "the limit of gfx10 and later"};
  }
  const auto chosen = capture.parameters.find("hws_max_conc_proc");
  if (chosen != capture.parameters.end() && chosen->second.value >= 0 && limit &&
      gpu.scheduler == Scheduler::Hws && chosen->second.value < limit->value) {
    limit = {std::max(1, static_cast<int>(chosen->second.value)), "set by hws_max_conc_proc"};
  }
  // The chaining packet gives the lesser of the processes and their limit, or 1 under isolation.
  if (sources.runlist == nullptr || !sources.runlist->chain || isolates_processes(capture)) return limit;
  const int concurrent = sources.runlist->concurrent_processes;
  if (concurrent > 0 && std::cmp_less(concurrent, sources.runlist->processes.size()) &&
      !(limit && limit->value == concurrent))
    limit = {concurrent, "given by the runlist's last packet"};
  return limit;
}

}  // namespace

bool isolates_processes(const dumps::Capture& capture) {
  const auto found = capture.parameters.find("enforce_isolation");
  return found != capture.parameters.end() && found->second.value == 1;
}

void find_limits(Gpu& gpu, const dumps::Capture& capture) {
  gpu.xccs = count_xccs(gpu.sources);
  if (const std::optional<int> version = gpu.sources.property("gfx_target_version"))
    gpu.model = amd_model(*version, gpu.xccs.value);
  gpu.scheduler = scheduler_of(gpu, capture);
  gpu.slots = count_slots(gpu);
  gpu.process_limit = limit_processes(gpu, capture);
}

}  // namespace tw::queues::inspect
