#include "cli/queues_inspect_json.h"

#include <algorithm>
#include <span>
#include <utility>

#include "cli/json_value.h"
#include "queues/inspect/tables.h"
#include "support/algorithm.h"

// A namespace of its own, for the sake of its short names.
namespace tw::cli::queue_json {
namespace {

using namespace queues;
using namespace queues::dumps;
using namespace queues::inspect;

template <typename Value>
Json maybe(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <typename Number>
Json hex(const std::optional<Number>& number) {
  return number ? Json(fmt::format("{:#x}", *number)) : Json();
}

template <typename Range, typename Convert>
Json each(const Range& items, const Convert& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json exact(const queues::inspect::Count& count) {
  return count.is_exact ? Json(count.value) : Json();
}

Json limit_json(const std::optional<Limit>& limit) {
  return limit ? Json(limit->value) : Json();
}

Json slot_json(const std::optional<Slot>& slot) {
  return slot ? Json::array({slot->pipe, slot->queue}) : Json();
}

Json reasons_json(const std::vector<Reason>& reasons) {
  return each(reasons, [](Reason reason) { return name_of(reason); });
}

Json scheduler_json(std::optional<Scheduler> scheduler) {
  return scheduler ? Json(name_of(*scheduler)) : Json();
}

const char* type_name(QueueType type) {
  return type == QueueType::Compute ? "compute" : "sdma";
}

void add_registers(Json& json, const Registers& registers) {
  json["mqd"] = hex(registers.mqd);
  json["vmid"] = maybe(registers.vmid);
  json["doorbell"] = hex(registers.doorbell);
  json["ring"] = hex(registers.ring);
  json["ring_bytes"] = maybe(registers.ring_bytes);
  json["priority"] = maybe(registers.priority);
  json["pipe_priority"] = maybe(registers.pipe_priority);
  json["aql"] = maybe(registers.is_aql);
  json["pending_packets"] = maybe(registers.pending_packets);
}

Json joined_json(const Queue& queue) {
  Json json;
  json["pid"] = maybe(queue.owner.pid);
  json["pasid"] = hex(queue.owner.pasid);
  json["queue_id"] = maybe(queue.id);
  json["type"] = type_name(queue.type);
  json["active"] = maybe(queue.is_active);
  json["gws"] = maybe(queue.uses_gws);
  json["streams"] = maybe(queue.streams);
  json["slot"] = slot_json(queue.slot);
  add_registers(json, queue.registers);
  return json;
}

Json pasids_json(const Gpu& gpu) {
  std::set<int> pasids;
  for (const Queue& queue : gpu.queues) {
    if (queue.owner.pasid) pasids.insert(*queue.owner.pasid);
  }
  if (gpu.sources.runlist != nullptr) {
    for (const ListedProcess& process : gpu.sources.runlist->processes) {
      if (process.pasid) pasids.insert(*process.pasid);
    }
  }
  return each(pasids, [](int pasid) { return hex(std::optional(pasid)); });
}

Json by_pid_json(const Gpu& gpu) {
  // The ordered kind of object takes linear time to add a key, but appending needs no search.
  Json::object_t counts;
  for (const Process& process : gpu.owners) {
    if (!process.owner.pid) return {};
    counts.emplace_back(std::to_string(*process.owner.pid), process.compute_queues);
  }
  return gpu.compute_queues.is_exact ? Json(std::move(counts)) : Json();
}

Json gpu_json(const Gpu& gpu) {
  const bool has_hqds = gpu.sources.has_hqds();
  Json json;
  json["node"] = maybe(gpu.sources.heading.node);
  json["gpu_id"] = hex(gpu.sources.heading.gpu_id);
  json["architecture"] = gpu.model ? Json(gpu.model->architecture) : Json();
  json["scheduler"] = scheduler_json(gpu.scheduler);
  json["xccs"] = exact(gpu.xccs);
  json["slots"] = limit_json(gpu.slots);
  json["process_limit"] = limit_json(gpu.process_limit);
  json["processes"] = exact(gpu.processes);
  json["compute_queues"] = exact(gpu.compute_queues);
  json["active_compute_queues"] = exact(gpu.active_compute_queues);
  json["sdma_queues"] = exact(gpu.sdma_queues);
  json["mapped_queues"] = exact(gpu.mapped_queues);
  json["active_hqd_blocks"] = has_hqds ? Json(gpu.active_blocks) : Json();
  json["stale_hqd_blocks"] = has_hqds ? Json(gpu.stale_blocks) : Json();
  json["chained"] = maybe(gpu.is_chained);
  json["oversubscribed"] = maybe(gpu.is_oversubscribed);
  json["reasons"] =
      gpu.is_oversubscribed == false || !gpu.reasons.empty() ? reasons_json(gpu.reasons) : Json();
  json["doorbell_collisions"] = maybe(gpu.doorbell_collisions);
  json["pasids"] = pasids_json(gpu);
  json["compute_queues_by_pid"] = by_pid_json(gpu);
  json["queues"] = each(gpu.queues, joined_json);
  return json;
}

void add_totals(Json& json, const Report& report) {
  const std::vector<Gpu>& gpus = report.gpus;
  const auto all = [&](const auto& test) { return !gpus.empty() && std::ranges::all_of(gpus, test); };
  std::set<Owner> owners;
  std::vector<Reason> reasons;
  int collisions = 0;
  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.owners)
      owners.insert(process.owner.pid ? Owner{process.owner.pid} : process.owner);
    for (const Reason reason : gpu.reasons) append_unique(reasons, reason);
    collisions += gpu.doorbell_collisions.value_or(0);
  }
  const bool is_any_over =
      std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.is_oversubscribed == true; });
  const bool do_all_fit = all([](const Gpu& gpu) { return gpu.is_oversubscribed == false; });
  if (!is_any_over && !do_all_fit) {
    for (const auto& [overflow, tally] : report.capture->log.overflows) {
      for (const Reason reason : overflow.reasons) append_unique(reasons, reason);
    }
  }
  const bool has_one_scheduler = all([&](const Gpu& gpu) { return gpu.scheduler == gpus.front().scheduler; });
  json["scheduler"] = has_one_scheduler                            ? scheduler_json(gpus.front().scheduler)
                      : gpus.empty() && report.capture->log.no_hws ? scheduler_json(Scheduler::NoHws)
                                                                   : Json();
  json["oversubscribed"] = is_any_over || do_all_fit ? Json(is_any_over) : Json();
  json["reasons"] = do_all_fit || !reasons.empty() ? reasons_json(reasons) : Json();
  const auto are_all_known = [](const Gpu& gpu) {
    return gpu.processes.is_exact && std::cmp_equal(gpu.processes.value, gpu.owners.size());
  };
  json["processes"] = all(are_all_known) ? Json(owners.size()) : Json();
  json["doorbell_collisions"] =
      collisions > 0 || all([](const Gpu& gpu) { return gpu.doorbell_collisions.has_value(); })
          ? Json(collisions)
          : Json();
}

Json logged_json(const LoggedQueue& queue) {
  Json json;
  json["gpu_id"] = hex(queue.gpu_id);
  json["pid"] = maybe(queue.owner.pid);
  json["pasid"] = queue.has_decimal_pasid ? maybe(queue.owner.pasid) : hex(queue.owner.pasid);
  json["queue_id"] = maybe(queue.id);
  json["type"] = type_name(queue.type);
  json["slot"] = slot_json(queue.slot);
  json["doorbell"] = hex(queue.registers.doorbell);
  json["destroyed"] = queue.is_destroyed;
  return json;
}

void add_kernel_log(Json& json, const Report& report) {
  const KernelEvents& log = report.capture->log;
  int64_t events = 0;
  for (const auto& [overflow, tally] : log.overflows) events += tally.count;
  json["oversubscription_events"] = events;
  json["sdma_exhausted"] = log.sdma_exhausted.count > 0;
  json["failed_creates"] = each(log.failed_creations, [](const auto& entry) {
    Json failure;
    if (entry.first.owner.pid) failure["pid"] = *entry.first.owner.pid;
    if (entry.first.owner.pasid) failure["pasid"] = hex(entry.first.owner.pasid);
    failure["type"] = type_name(entry.first.type);
    failure["errno"] = entry.first.error;
    return failure;
  });
  json["runlist_rebuilds"] = log.rebuilds.count;
  json["evictions"] = log.evictions.count;
  Json queues = Json::array();
  Json reused = Json::array();
  int live = 0;
  size_t shared = 0;
  bool has_slots = false;
  for (const Gpu& gpu : report.gpus) {
    for (const LoggedQueue* queue : gpu.sources.logged) {
      queues.push_back(logged_json(*queue));
      live += queue->is_destroyed ? 0 : 1;
      has_slots |= queue->slot.has_value();
    }
    for (const Slot& slot : gpu.reused_slots) reused.push_back(slot_json(slot));
    shared += gpu.slot_clashes.size();
  }
  json["live_queues"] = queues.empty() ? Json() : Json(live);
  json["slots_reused_after_free"] = has_slots ? reused : Json();
  json["slots_shared_at_once"] = has_slots ? Json(shared) : Json();
  json["queues"] = std::move(queues);
}

/// Of one process, or summed over several.
void add_hip_logs(Json& json, std::span<const HipProcess> processes) {
  const auto common = [&](auto field) {
    const bool is_common = std::ranges::all_of(
        processes, [&](const HipProcess& process) { return process.*field == processes.front().*field; });
    return is_common ? maybe(processes.front().*field) : Json();
  };
  int64_t streams = 0;
  int rings = 0;
  bool shares = false;
  std::map<uint64_t, int> peaks;
  if (!json.contains("queues")) json["queues"] = Json::array();
  for (const HipProcess& process : processes) {
    streams += process.streams;
    rings += process.peak_rings;
    for (const HipRing& ring : process.rings) {
      peaks[ring.address] = std::max(peaks[ring.address], ring.peak_streams);
      shares |= ring.peak_streams > 1 && !ring.is_cooperative;
      Json queue;
      queue["pid"] = maybe(process.pid);
      queue["ring"] = hex(std::optional(ring.address));
      queue["priority"] = ring.priority ? Json(hip_priority_name(*ring.priority)) : Json();
      queue["cooperative"] = ring.is_cooperative;
      queue["dispatches"] = ring.dispatches;
      json["queues"].push_back(std::move(queue));
    }
  }
  Json::object_t by_ring;
  for (const auto& [ring, peak] : peaks) by_ring.emplace_back(fmt::format("{:#x}", ring), peak);
  json["pid"] = common(&HipProcess::pid);
  json["streams"] = streams;
  json["max_hw_queues"] = common(&HipProcess::max_hw_queues);
  json["hsa_queues"] = rings;
  json["stream_sharing"] = shares;
  json["peak_streams_per_ring"] = std::move(by_ring);
}

Json block_json(const SlotBlock& block) {
  Json json;
  json["active"] = maybe(block.registers.is_active);
  json["me"] = maybe(block.engine);
  json["slot"] = slot_json(block.slot);
  add_registers(json, block.registers);
  return json;
}

void add_umr(Json& json, const Report& report) {
  for (const Gpu& gpu : report.gpus) {
    const SlotDump* const dump = gpu.sources.slots;
    if (dump == nullptr || dump->format == SlotFormat::Hqds) continue;
    if (dump->format == SlotFormat::UmrRegisters) return json.update(block_json(dump->blocks.front()));
    const auto kernel_queues_on = [&](int engine) {
      return std::ranges::count_if(dump->blocks, [&](const SlotBlock& block) {
        return block.engine == engine && !block.holds_user_queue();
      });
    };
    json["active_blocks"] = dump->blocks.size();
    json["kernel_queues_me1"] = kernel_queues_on(1);
    json["mes_queues_me3"] = kernel_queues_on(3);
    json["user_queues"] = Json::array();
    for (const SlotBlock& block : dump->blocks) {
      if (block.holds_user_queue()) json["user_queues"].push_back(block_json(block));
    }
    return;
  }
}

Json finding_json(const Finding& finding) {
  Json json;
  json["severity"] = finding.severity == Severity::Problem   ? "problem"
                     : finding.severity == Severity::Warning ? "warning"
                                                             : "note";
  json["kind"] = finding.kind;
  json["gpu_id"] = hex(finding.gpu_id);
  json["summary"] = finding.summary;
  json["evidence"] = finding.evidence;
  json["remedies"] = finding.remedies;
  return json;
}

Json report_json(const Report& report) {
  const Capture& capture = *report.capture;
  Json json;
  add_totals(json, report);
  json["gpus"] = each(report.gpus, gpu_json);
  if (capture.log.was_read) add_kernel_log(json, report);
  if (!capture.hip_processes.empty()) {
    add_hip_logs(json, capture.hip_processes);
    json["hip_processes"] = each(capture.hip_processes, [](const HipProcess& process) {
      Json one;
      add_hip_logs(one, {&process, 1});
      return one;
    });
  }
  add_umr(json, report);
  if (capture.is_live) {
    json["nvidia_gpus"] = each(capture.nvidia_gpus, [](const NvidiaGpu& gpu) {
      return Json{{"name", gpu.name},
                  {"bus", gpu.bus},
                  {"pids", maybe(gpu.pids)},
                  {"mps", gpu.uses_mps},
                  {"mig", gpu.uses_mig}};
    });
  }
  json["findings"] = each(report.findings, finding_json);
  json["cannot_tell"] = report.gaps;
  json["warnings"] = each(report.warnings, [](const Warning& warning) {
    return Json{{"file", warning.place.file},
                {"line", warning.place.line > 0 ? Json(warning.place.line) : Json()},
                {"message", warning.message}};
  });
  return json;
}

}  // namespace
}  // namespace tw::cli::queue_json

namespace tw::cli {

std::string inspection_json(const queues::inspect::Report& report) {
  return text_of(queue_json::report_json(report));
}

std::string queue_plan_json(const queues::plan::Plan& plan) {
  const bool is_amd = plan.gpu.vendor == queues::Vendor::Amd;
  const int processes = plan.load.processes;
  Json json;
  json["gpu"] = plan.gpu.name;
  json["architecture"] = plan.gpu.architecture;
  json["scheduler"] = name_of(plan.gpu.scheduler);
  json["slots"] = is_amd ? Json(plan.gpu.slots) : Json();
  json["process_limit"] = is_amd ? Json(plan.gpu.process_limit) : Json();
  json["processes"] = processes;
  json["streams"] = plan.load.use.streams;
  json["compute_queues"] = processes * plan.queues_per_process;
  json["fits"] = plan.fits;
  json["reasons"] = queue_json::reasons_json(plan.reasons);
  json["settings"] = Json::object();
  for (const auto& [name, value] : plan.settings) json["settings"][name] = value;
  json["needs_mps"] = plan.needs_mps;
  json["fits_with_settings"] = plan.fits_with_settings;
  json["compute_queues_with_settings"] = processes * plan.planned_queues_per_process;
  json["streams_per_queue"] = plan.streams_per_queue;
  json["most_processes"] = plan.most_processes;
  json["cu_masks"] = queue_json::each(plan.cu_ranges, queues::plan::hsa_cu_mask);
  json["mps_percentage"] = queue_json::maybe(plan.mps_percentage);
  return text_of(json);
}

}  // namespace tw::cli
