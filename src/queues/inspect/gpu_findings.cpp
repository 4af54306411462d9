// What one GPU's state means, in words.
#include <fmt/core.h>

#include <algorithm>

#include "queues/counted.h"
#include "queues/inspect/stages.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::queues::inspect {
namespace {

std::string queues_against_slots(const Gpu& gpu) {
  const std::string queues = at_least(gpu.active_compute_queues, "active compute queue");
  return gpu.slots
             ? fmt::format("{} for {} ({})", queues, counted(gpu.slots->value, "slot"), gpu.slots->source)
             : queues;
}

std::string processes_against_limit(const Gpu& gpu) {
  const std::string processes = at_least(gpu.processes, "process");
  const std::optional<Limit>& limit = gpu.process_limit;
  return limit ? fmt::format("{}, where {} can run at once ({})", processes, limit->value, limit->source)
               : processes;
}

std::string basis_of_verdict(const Gpu& gpu) {
  const dumps::Runlist* const runlist = gpu.sources.runlist;
  if (gpu.is_chained == true)
    return fmt::format("the runlist ends in a packet that chains back to its start ({})",
                       to_string(*runlist->chain));
  if (gpu.basis == Basis::Runlist)
    return fmt::format("the runlist does not chain back to its start ({})", to_string(runlist->place));
  if (gpu.scheduler == Scheduler::Mes)
    return "inferred from the counts: MES keeps no runlist and logs no warning";
  return "inferred from the counts, taking every queue as active";
}

Finding oversubscribed(const Gpu& gpu) {
  const char* const effect =
      gpu.scheduler == Scheduler::Mes
          ? "MES can load a queue when work arrives for it, so the cost is unknown: measure it."
          : "They cannot all be loaded at once, so firmware makes them take turns, and gives turns to idle "
            "queues too.";
  Finding finding{
      .severity = Severity::Problem,
      .kind = "oversubscribed",
      .summary = gpu.reasons.empty()
                     ? fmt::format("Oversubscribed, for a reason that these files do not show. {}", effect)
                     : fmt::format("Oversubscribed, by {}. {}", describe(gpu.reasons), effect),
      .remedies = remedies_for(gpu.reasons, &gpu)};
  if (gpu.reasons.empty() || contains(gpu.reasons, Reason::Processes))
    finding.evidence.push_back(processes_against_limit(gpu));
  if (gpu.reasons.empty() || contains(gpu.reasons, Reason::Queues))
    finding.evidence.push_back(queues_against_slots(gpu));
  std::vector<std::string> cooperative;
  for (const Queue& queue : gpu.queues) {
    if (queue.uses_gws == true)
      cooperative.push_back(fmt::format("{} ({})", name_of(queue.owner), to_string(*queue.in_runlist)));
  }
  if (cooperative.size() > 1)
    finding.evidence.push_back("cooperative (GWS) queues belong to " + listing(abridged(cooperative), "and"));
  finding.evidence.push_back(basis_of_verdict(gpu));
  if (gpu.mapped_queues.is_exact && gpu.mapped_queues.value < gpu.active_compute_queues.value) {
    finding.evidence.push_back(
        fmt::format("{} had no slot when the slots were read ({})",
                    counted(gpu.active_compute_queues.value - gpu.mapped_queues.value, "queue"),
                    gpu.sources.slots->place.file));
  }
  for (const auto* entry : gpu.overflows) finding.evidence.push_back(describe(entry->first, entry->second));
  if (gpu.reasons.empty())
    finding.remedies = {
        "Read the kernel log, in which newer drivers name the reason, and the topology folder, which has the "
        "limits."};
  return finding;
}

Finding fitting(const Gpu& gpu) {
  Finding finding{
      .kind = "fits",
      .summary = "Everything fits, so no process waits for a slot.",
      .evidence = {queues_against_slots(gpu), processes_against_limit(gpu), basis_of_verdict(gpu)}};
  if (gpu.is_runlist_whole)
    finding.evidence.emplace_back(
        "that one runlist holds every process, and a launch does not go through it");
  if (gpu.doorbell_collisions == 0 && gpu.mapped_queues.value == gpu.active_compute_queues.value)
    finding.evidence.emplace_back(
        "every compute queue is loaded, with a slot, a ring and a doorbell of its own");
  const int usual = compute_queues({.streams = kDefaultMaxHwQueues});
  if (gpu.slots && gpu.active_compute_queues.value + usual > gpu.slots->value) {
    finding.summary +=
        fmt::format(" One more process with the usual {} queues would make {}, and would not fit.", usual,
                    gpu.active_compute_queues.value + usual);
  }
  finding.remedies = {
      "If these processes still scale badly, the cause is elsewhere. They share CUs, caches and memory "
      "bandwidth, so if one fills the GPU, several together give about 1x. `tilewright queues bench` "
      "measures that.",
      gpu.scheduler == Scheduler::Mes ? "Also suspect the host, and evictions."
                                      : "Also suspect the host, evictions, and streams made at run time: "
                                        "making or destroying a queue pauses them all."};
  return finding;
}

Finding colliding(const Collision& clash, const char* kind) {
  Finding finding{.severity = Severity::Problem, .kind = kind, .evidence = abridged(clash.holders)};
  if (clash.is_proven()) {
    finding.summary = fmt::format("{} live queues hold {}. A stock driver cannot produce this.",
                                  clash.holders.size(), clash.what);
    finding.remedies = {
        "Suspect a patched driver, or files from different captures put together. Capture again in one go, "
        "on a stock driver."};
  } else if (clash.is_at_one_time) {
    finding.severity = Severity::Warning;
    finding.summary = fmt::format(
        "Two live queues hold {}. The log names no GPU, and that is a collision only if they are on the same "
        "one.",
        clash.what);
    finding.remedies = {
        "Give mqds, which names each queue's GPU. If it is the same, suspect the patched driver."};
  } else {
    finding.severity = Severity::Warning;
    finding.summary = fmt::format(
        "The log gives {} to a second queue, and shows no release in between. That is a collision only if "
        "both lived at once, on one GPU; a process that exits need not log its queues' end.",
        clash.what);
    finding.remedies = {
        "Check whether the first process was still running. If so, suspect a patched driver."};
  }
  return finding;
}

std::optional<Finding> inactive(const Gpu& gpu) {
  std::vector<std::string> owners;
  int queues = 0;
  for (const Queue& queue : gpu.queues) {
    if (queue.is_active != false || queue.type != QueueType::Compute) continue;
    ++queues;
    if (owners.empty() || owners.back() != name_of(queue.owner)) owners.push_back(name_of(queue.owner));
  }
  if (queues == 0 && gpu.is_runlist_whole) {
    for (const dumps::ListedProcess& process : gpu.sources.runlist->processes) {
      const int missing = process.owned_queues - static_cast<int>(process.queues.size());
      if (missing > 0) owners.push_back(name_of(Owner{.pasid = process.pasid}));
      queues += std::max(missing, 0);
    }
  }
  if (queues == 0) return std::nullopt;
  Finding finding{
      .severity = Severity::Warning,
      .kind = "evicted",
      .summary =
          fmt::format("{} cannot run: evicted or suspended, unless the files caught a change in progress.",
                      counted(queues, "queue")),
      .evidence = {fmt::format("the runlist ({}) lacks queues of {}", to_string(gpu.sources.runlist->place),
                               listing(abridged(owners), "and"))},
      .remedies = {
          "Read it again. If it lasts or evicted_ms grows, look for memory pressure or page migration."}};
  if (gpu.is_oversubscribed == false && gpu.slots && gpu.compute_queues.value > gpu.slots->value) {
    finding.summary += fmt::format(" With them back there will be {} for {} slots, which is too many.",
                                   gpu.compute_queues.value, gpu.slots->value);
    finding.remedies.push_back(remedies_for({Reason::Queues}, &gpu).front());
  }
  return finding;
}

std::optional<Finding> evicted_before(const Gpu& gpu) {
  std::vector<std::string> evidence;
  for (const auto& [pid, time] : gpu.sources.eviction_times())
    evidence.push_back(fmt::format("pid {}: {} ms ({})", pid, time.value, to_string(time.place)));
  if (evidence.empty()) return std::nullopt;
  return Finding{.kind = "eviction_time",
                 .summary = "Processes have spent time evicted, during which none of their queues ran.",
                 .evidence = abridged(evidence),
                 .remedies = {"These are totals since each began. If they grow under load, look for memory "
                              "pressure or page migration."}};
}

/// Things in the dumps that look alarming, and are not.
std::vector<Finding> harmless(const Gpu& gpu) {
  std::vector<Finding> findings;
  if (gpu.stale_blocks > 0) {
    findings.push_back(
        {.kind = "stale_slots",
         .summary = fmt::format("A slot whose ACTIVE bit is clear keeps its last queue's words, which mean "
                                "nothing. hqds has {} like that, not counted here.",
                                counted(gpu.stale_blocks, "block"))});
  }
  if (gpu.sources.is_only_logged() && gpu.doorbell_collisions == 0 && gpu.processes.value > 1 &&
      gpu.scheduler != Scheduler::NoHws) {
    const int usual = compute_queues({.streams = kDefaultMaxHwQueues});
    findings.push_back({.kind = "separate_queues",
                        .summary = "Each queue in the log has a doorbell of its own, and queue IDs never "
                                   "reach the hardware, so changing them gains nothing.",
                        .remedies = {fmt::format(
                            "Count the queues with `tilewright queues inspect` while the job is slow. With "
                            "the usual {} each, {} have {}, and an MI100, MI200 or MI300 has {} slots.",
                            usual, counted(gpu.processes.value, "process"), usual * gpu.processes.value,
                            gpu_model("gfx942").slots)}});
  }
  if (!gpu.reused_slots.empty()) {
    std::vector<std::string> slots;
    for (const Slot& slot : gpu.reused_slots)
      slots.push_back(fmt::format("(pipe {}, queue {})", slot.pipe, slot.queue));
    findings.push_back(
        {.kind = "slot_reuse",
         .summary = fmt::format(
             "The log gives out {} again, each time after its queue was destroyed. That is normal.",
             listing(abridged(slots), "and"))});
  }
  return findings;
}

}  // namespace

std::vector<Finding> gpu_findings(const Gpu& gpu, const dumps::Capture& capture) {
  constexpr size_t kMostCollisions = 16;
  std::vector<Finding> findings;
  for (const auto& [clashes, kind] : {std::pair(&gpu.doorbell_clashes, "doorbell_collision"),
                                      std::pair(&gpu.slot_clashes, "slot_collision")}) {
    for (size_t at = 0; at < std::min(clashes->size(), kMostCollisions); ++at)
      findings.push_back(colliding((*clashes)[at], kind));
    if (clashes->size() > kMostCollisions)
      findings.back().summary +=
          fmt::format(" There are {} more like it.", clashes->size() - kMostCollisions);
  }
  const bool is_sound = findings.empty() && !isolates_processes(capture);
  if (gpu.is_oversubscribed == true) findings.push_back(oversubscribed(gpu));
  if (gpu.is_oversubscribed == false && is_sound && gpu.active_compute_queues.value > 0 &&
      gpu.processes.value > 1 && gpu.basis != Basis::Scheduler)
    findings.push_back(fitting(gpu));
  if (gpu.sources.slots != nullptr && gpu.sources.slots->is_stopped) {
    findings.push_back({.severity = Severity::Warning,
                        .kind = "stopped",
                        .summary = "The driver's scheduler is stopped, as it is during a suspend or a reset.",
                        .evidence = {to_string(gpu.sources.slots->place)},
                        .remedies = {"Look in the kernel log for the cause."}});
  }
  for (const std::optional<Finding>& finding : {inactive(gpu), evicted_before(gpu)}) {
    if (finding) findings.push_back(*finding);
  }
  append(findings, harmless(gpu));
  for (Finding& finding : findings) finding.gpu_id = gpu.sources.heading.gpu_id;
  return findings;
}

}  // namespace tw::queues::inspect
