// What the files cannot tell, each with what would.
#include <fmt/core.h>

#include <algorithm>

#include "queues/inspect/stages.h"
#include "support/text.h"

namespace tw::queues::inspect {
namespace {

template <typename Test>
bool has_queue(const Gpu& gpu, const Test& test) {
  return std::ranges::any_of(gpu.queues, test);
}

std::vector<std::string> gaps_of(const Gpu& gpu) {
  const Sources& sources = gpu.sources;
  std::vector<std::string> gaps;
  if (!gpu.is_oversubscribed) {
    gaps.emplace_back(
        gpu.scheduler == Scheduler::Mes || (gpu.compute_queues.is_exact && !sources.is_only_logged())
            ? "Whether it is oversubscribed. The sysfs folder would show that, and needs no root."
            : "Whether it is oversubscribed. A whole rls would show that, or, without root, the sysfs "
              "folder.");
  } else if (gpu.basis == Basis::Counts && gpu.scheduler != Scheduler::Mes && !gpu.queues.empty()) {
    gaps.emplace_back(
        "Whether any queues are evicted or cooperative, or processes differ in XNACK mode, which could "
        "change the verdict. rls shows that.");
  }
  if (gpu.is_runlist_whole && sources.runlist->may_go_on && sources.mqds == nullptr && !sources.has_sysfs)
    gaps.emplace_back(
        "Whether the runlist was cut off after a process, which would leave no sign. mqds or sysfs would "
        "show "
        "that.");
  if (gpu.queues.empty()) return gaps;
  const bool is_assumed = gpu.process_limit && sources.topology == nullptr && sources.runlist != nullptr &&
                          sources.runlist->is_mi200_or_later && gpu.xccs.value <= 1;
  if (is_assumed) {
    gaps.emplace_back(
        "The GPU's model. Its runlist is an MI200's or MI300's, so their usual limits are assumed; a CPX "
        "partition runs fewer processes. The sysfs folder has the model, under topology.");
  } else if (!gpu.slots || !gpu.process_limit || sources.topology == nullptr) {
    gaps.emplace_back(
        "The GPU's model and its own figures for the limits. They are in the sysfs folder, under topology.");
  }
  if (sources.is_only_logged())
    gaps.emplace_back("Queues made before the log begins, and processes that ended without a line.");
  if (has_queue(gpu, [](const Queue& queue) { return !queue.owner.pid; }))
    gaps.emplace_back("Which pid owns each queue. A whole mqds shows that.");
  if (sources.slots == nullptr &&
      !has_queue(gpu, [](const Queue& queue) { return queue.slot.has_value(); })) {
    gaps.emplace_back("Which slot each queue is in. hqds, or `umr -cpc`, shows that.");
  } else if (sources.slots != nullptr && sources.slots->format == dumps::SlotFormat::UmrRegisters) {
    gaps.emplace_back("The other slots, and which one this is unless umr's command line is given too.");
  } else if (sources.slots != nullptr && !sources.slots->is_whole) {
    gaps.emplace_back("What is in the slots that the dump lacks.");
  }
  if (!has_queue(gpu, [](const Queue& queue) { return queue.registers.doorbell.has_value(); }))
    gaps.emplace_back("The doorbells, and so whether two queues share one. mqds has them.");
  return gaps;
}

}  // namespace

std::vector<std::string> list_gaps(const Report& report) {
  const dumps::Capture& capture = *report.capture;
  std::vector<std::string> gaps;
  std::map<std::string, std::vector<std::string>> gpus_by_gap;
  for (const Gpu& gpu : report.gpus) {
    for (const std::string& gap : gaps_of(gpu)) {
      if (!gpus_by_gap.contains(gap)) gaps.push_back(gap);
      gpus_by_gap[gap].push_back(name_of(gpu));
    }
  }
  for (std::string& gap : gaps) {
    if (gpus_by_gap[gap].size() < report.gpus.size())
      gap = fmt::format("{} ({})", gap, listing(abridged(gpus_by_gap[gap]), "and"));
  }

  const bool has_queues =
      std::ranges::any_of(report.gpus, [](const Gpu& gpu) { return !gpu.queues.empty(); });
  if (report.gpus.empty() && !capture.is_live && capture.mqd_dumps.empty())
    gaps.emplace_back(
        "Which GPU this is, what else runs on it, and whether it is oversubscribed now. The sysfs folder "
        "shows that, and needs no root.");
  if (!capture.hip_processes.empty()) {
    gaps.emplace_back(
        "All of a process's queues: HIP does not log the utility queue that the runtime adds on each GPU. "
        "What it calls HWq is a ring's address.");
  } else if (has_queues) {
    gaps.emplace_back(
        "How many streams use each queue: HIP pools a process's streams, by default onto 4 rings. The "
        "program's output under AMD_LOG_LEVEL=3 shows that.");
  }
  if (!capture.nvidia_gpus.empty())
    gaps.emplace_back(
        "NVIDIA's channels and runlists, which its driver does not publish, and processes in other "
        "containers.");
  if (has_queues || !capture.nvidia_gpus.empty())
    gaps.emplace_back(
        "How busy the GPU is, or what sharing it costs. `tilewright queues bench` measures that.");
  if (!capture.out_of_reach.empty()) {
    gaps.push_back(fmt::format(
        "What is in {}.{}", listing(capture.out_of_reach, "or"),
        report.gpus.empty() ? "" : " Debugfs and the kernel log need root, and debugfs has to be mounted."));
  }
  return gaps;
}

}  // namespace tw::queues::inspect
