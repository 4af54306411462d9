// What the kernel's and the HIP runtime's logs mean, in words.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "queues/counted.h"
#include "queues/inspect/stages.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::queues::inspect {
namespace {

std::string lines_of(const dumps::Tally& tally) {
  if (tally.count == 1) return to_string(tally.last);
  return fmt::format("{} times, the last at {}", tally.count, to_string(tally.last));
}

/// Those that no GPU's present state accounts for.
std::optional<Finding> past_overflows(const Report& report) {
  std::set<const dumps::Overflow*> explained;
  for (const Gpu& gpu : report.gpus) {
    for (const auto* entry : gpu.overflows) {
      if (gpu.is_oversubscribed == true) explained.insert(&entry->first);
    }
  }
  std::vector<std::string> evidence;
  std::vector<Reason> reasons;
  for (const auto& [overflow, tally] : report.capture->log.overflows) {
    if (explained.contains(&overflow) || tally.count == 0) continue;
    evidence.push_back(describe(overflow, tally));
    for (const Reason reason : overflow.reasons) append_unique(reasons, reason);
  }
  if (evidence.empty()) return std::nullopt;
  const auto fits = [](const Gpu& gpu) { return gpu.is_oversubscribed == false; };
  const bool is_over = !report.gpus.empty() && std::ranges::all_of(report.gpus, fits);
  Finding finding{.severity = Severity::Warning,
                  .kind = "was_oversubscribed",
                  .summary = fmt::format("A GPU was oversubscribed at some time{}. {}",
                                         reasons.empty() ? "" : ", by " + describe(reasons),
                                         is_over ? "None was when the other files were read."
                                                 : "The driver warns only on entering that state, so the log "
                                                   "does not say whether it still holds."),
                  .evidence = abridged(evidence),
                  .remedies = remedies_for(reasons, nullptr)};
  finding.remedies.insert(
      finding.remedies.begin(),
      fmt::format("Run `tilewright queues inspect` while the job is slow, to see the present state{}.",
                  reasons.empty() ? " and the reason" : ""));
  return finding;
}

std::optional<Finding> refusals(const dumps::KernelEvents& log) {
  Finding finding{.severity = Severity::Problem,
                  .kind = "queue_refused",
                  .summary = "The driver refused to make a queue."};
  bool has_compute = false;
  for (const auto& [failure, tally] : log.failed_creations) {
    has_compute |= failure.type == QueueType::Compute;
    finding.evidence.push_back(fmt::format(
        "{} queue for {}: error {}, {} ({})", failure.type == QueueType::Sdma ? "an SDMA" : "a compute",
        name_of(failure.owner), failure.error, std::strerror(-failure.error), lines_of(tally)));
  }
  finding.evidence = abridged(finding.evidence);
  if (log.sdma_exhausted.count > 0) {
    finding.kind = "sdma_exhausted";
    finding.summary =
        "A GPU ran out of SDMA (copy) queues. They have a limit of their own, and cannot take turns as "
        "compute queues do.";
    finding.evidence.insert(finding.evidence.begin(),
                            fmt::format("the driver had none left ({})", lines_of(log.sdma_exhausted)));
    finding.remedies.emplace_back(
        "Run fewer processes on that GPU, or start some with HSA_ENABLE_SDMA=0, so that they copy with "
        "kernels.");
  }
  if (has_compute) {
    finding.remedies.emplace_back(
        "With amdgpu.sched_policy=1 or 2, a queue past the slots is refused: check that parameter, and see "
        "`tilewright queues plan` for what fits.");
  }
  return finding.evidence.empty() ? std::nullopt : std::optional(finding);
}

std::vector<Finding> history(const dumps::KernelEvents& log) {
  std::vector<Finding> findings;
  if (log.rebuilds.count + log.evictions.count > 0) {
    Finding& finding = findings.emplace_back(
        Finding{.kind = "rebuilds",
                .summary = "Whenever a queue is made, destroyed, evicted or restored, all the GPU's queues "
                           "pause while the runlist is rebuilt.",
                .remedies = {"That is normal as processes start. If it goes on under load, make streams "
                             "once, and look for memory pressure."}});
    if (log.rebuilds.count > 0)
      finding.evidence.push_back(fmt::format(
          "a runlist was built ({}); the longest held {} and {}, SDMA included", lines_of(log.rebuilds),
          counted(log.longest_runlist.second, "process"), counted(log.longest_runlist.first, "queue")));
    if (log.evictions.count > 0)
      finding.evidence.push_back(fmt::format("a process was evicted ({})", lines_of(log.evictions)));
  }
  if (log.unassigned_slots.count > 0) {
    findings.push_back({.kind = "unassigned_fields",
                        .summary = "The pipe and queue fields of the trace mean nothing: firmware chooses "
                                   "slots, and the driver never sets them.",
                        .evidence = {lines_of(log.unassigned_slots)},
                        .remedies = {"For the real slots, give hqds and mqds."}});
  }
  return findings;
}

std::optional<Finding> pooled_streams(const dumps::HipProcess& process) {
  std::vector<std::string> evidence;
  for (const dumps::HipRing& ring : process.rings) {
    if (ring.peak_streams > 1 && !ring.is_cooperative)
      evidence.push_back(fmt::format("{} streams on ring {:#x} ({})", ring.peak_streams, ring.address,
                                     to_string(ring.place)));
  }
  if (evidence.empty()) return std::nullopt;
  return Finding{
      .severity = Severity::Warning,
      .kind = "stream_sharing",
      .summary = fmt::format(
          "Streams of {} share rings: {} on {}{}. Work in one stream can wait behind another's on its ring.",
          process.pid ? fmt::format("pid {}", *process.pid) : "one process",
          counted(process.streams, "stream"), counted(process.peak_rings, "ring"),
          process.max_hw_queues ? fmt::format(", under a cap of {} for each priority", *process.max_hw_queues)
                                : ""),
      .evidence = abridged(evidence),
      .remedies = {fmt::format("If they should overlap, raise GPU_MAX_HW_QUEUES, but only while processes x "
                               "(that + 1) stays within the GPU's slots. `tilewright queues plan --gpu NAME "
                               "--processes N --streams {}` gives the value.",
                               process.streams)}};
}

/// A log does not name its GPU, so this is as far as the logs alone go.
std::optional<Finding> hip_total(const dumps::Capture& capture) {
  int64_t rings = 0;
  int64_t processes = 0;
  bool shares = false;
  for (const dumps::HipProcess& process : capture.hip_processes) {
    rings += process.peak_rings;
    processes += process.peak_rings > 0 ? 1 : 0;
    shares = shares || pooled_streams(process);
  }
  if (processes == 0 || (shares && processes == 1)) return std::nullopt;
  return Finding{
      .kind = "hip_queues",
      .summary = fmt::format("{}The HIP logs show {} in {}. With the runtime's utility queues, that takes {} "
                             "slots if all are on one GPU at once.",
                             shares ? "" : "Every stream has a ring to itself. ", counted(rings, "ring"),
                             counted(processes, "process"), rings + processes * kUtilityQueues)};
}

}  // namespace

std::string describe(const dumps::Overflow& overflow, const dumps::Tally& tally) {
  return fmt::format(
      "the kernel warned{}{} ({})",
      overflow.reasons.empty() ? ", naming no reason" : " of " + describe(overflow.reasons),
      overflow.bus ? fmt::format(" on PCI bus {:04x}:{:02x}", *overflow.bus / 256, *overflow.bus % 256) : "",
      lines_of(tally));
}

std::vector<Finding> log_findings(const Report& report) {
  constexpr size_t kMostFindings = 32;
  const dumps::Capture& capture = *report.capture;
  std::vector<Finding> findings = history(capture.log);
  for (const std::optional<Finding>& finding :
       {past_overflows(report), refusals(capture.log), hip_total(capture)}) {
    if (finding) findings.push_back(*finding);
  }
  for (const dumps::HipProcess& process : capture.hip_processes) {
    const std::optional<Finding> finding = pooled_streams(process);
    if (finding && findings.size() < kMostFindings) findings.push_back(*finding);
  }
  return findings;
}

}  // namespace tw::queues::inspect
