#include <fmt/core.h>

#include "queues/counted.h"
#include "queues/plan/plan.h"
#include "support/algorithm.h"
#include "support/columns.h"
#include "support/text.h"

namespace tw::queues::plan {
namespace {

std::string environment_lines(const Plan& plan) {
  std::string text;
  for (const auto& [name, value] : plan.settings) text += fmt::format("  export {}={}\n", name, value);
  return text;
}

std::string sharing(const Plan& plan, std::string_view queue) {
  if (plan.streams_per_queue == 1) return fmt::format("Each stream has its own {}.", queue);
  return fmt::format("Up to {} streams share a {}, and can wait on each other.", plan.streams_per_queue,
                     queue);
}

std::string amd_verdict(const Plan& plan) {
  const StreamUse& use = plan.load.use;
  std::vector<std::string> parts{fmt::format("{} {} its {}", pooled_queues(use),
                                             pooled_queues(use) < use.streams ? "shared by" : "for",
                                             counted(use.streams, "stream"))};
  if (use.masked_streams > 0) parts.push_back(fmt::format("{} with CU masks", use.masked_streams));
  if (use.is_cooperative) parts.emplace_back("1 for cooperative launch");
  parts.push_back(fmt::format("{} of the runtime's", kUtilityQueues));
  std::vector<std::string> causes;
  if (contains(plan.reasons, Reason::Processes))
    causes.push_back(fmt::format("only {} can run at once", counted(plan.gpu.process_limit, "process")));
  if (contains(plan.reasons, Reason::Queues)) causes.emplace_back("there are more queues than slots");
  if (contains(plan.reasons, Reason::Cooperative))
    causes.emplace_back("only one process can use cooperative launch at a time");
  const char* const effect = plan.gpu.scheduler == Scheduler::Mes
                                 ? "MES would swap them, at a cost that has to be measured"
                                 : "Firmware would make them take turns";
  return wrapped("", plan.fits ? "Fits with the default settings."
                               : fmt::format("Does not fit with the default settings: {}. {}.",
                                             listing(causes, "and"), effect)) +
         wrapped("  ", fmt::format("Each process has {} ({}): {} in all, for {} slots.",
                                   counted(plan.queues_per_process, "queue"), join(parts, ", "),
                                   plan.load.processes * plan.queues_per_process, plan.gpu.slots));
}

std::string too_many(const Plan& plan) {
  const int most = plan.most_processes;
  if (most == 0)
    return wrapped("", "No setting makes even one such process fit: use fewer streams with CU masks.");
  std::string text =
      fmt::format("No setting makes it fit: this GPU takes at most {} like these", counted(most, "process"));
  if (plan.gpu.vendor == Vendor::Amd && plan.gpu.slots < most * plan.queues_per_process)
    text += ", and only with a lower GPU_MAX_HW_QUEUES";
  text += fmt::format(". Spread them over {} GPUs with {}, or serve several clients from one process.",
                      ceil_div(plan.load.processes, most),
                      plan.gpu.vendor == Vendor::Amd ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
  if (plan.gpu.xccs > 1) {
    const Plan partition = make_plan(gpu_model(plan.gpu.architecture + "-cpx"), plan.load);
    text += fmt::format(" In CPX mode, which the administrator sets, it is {} GPUs that take {} each.",
                        plan.gpu.xccs, partition.most_processes);
  }
  return wrapped("", text);
}

std::string amd_settings(const Plan& plan) {
  const int queues = plan.load.processes * plan.planned_queues_per_process;
  const bool is_same = plan.planned_queues_per_process == plan.queues_per_process;
  const char* const purpose = !plan.fits ? "To make it fit"
                              : !is_same ? "To use the spare slots"
                              : plan.settings.front().second == kDefaultMaxHwQueues
                                  ? "The default is right"
                                  : "To keep it so if libraries add streams";
  std::string text = fmt::format("{}, in every process:\n{}", purpose, environment_lines(plan)) +
                     wrapped("  ", fmt::format("That makes {} for {} slots. {}", counted(queues, "queue"),
                                               plan.gpu.slots, sharing(plan, "ring")));
  if (queues == plan.gpu.slots)
    text += wrapped(
        "  ", "No slot is spare, for another process or for the queue that the runtime may add for copies.");
  if (!plan.cu_ranges.empty()) {
    text += "\nOptional, for steady latency: give each process its own CUs. This adds no capacity.\n";
    for (size_t process = 0; process < plan.cu_ranges.size(); ++process) {
      const CuRange& range = plan.cu_ranges[process];
      text += fmt::format("  {:<26}# process {}, {}\n", "HSA_CU_MASK=" + hsa_cu_mask(range), process,
                          counted(range.last - range.first + 1, "CU"));
    }
    if (plan.gpu.xccs > 1 && plan.gpu.compute_units % (plan.load.processes * plan.gpu.xccs) != 0)
      text += fmt::format("  A share that is no multiple of {} has fewer CUs on some XCCs than on others.\n",
                          plan.gpu.xccs);
  } else if (plan.load.processes > 1 && plan.gpu.compute_units == 0) {
    text += "\nFor CU masks, name a product rather than an architecture.\n";
  }
  return text;
}

std::string nvidia_verdict(const Plan& plan) {
  if (plan.fits && plan.load.use.streams <= kDefaultConnections)
    return "Fits: the streams of one process overlap.\n";
  if (plan.fits)
    return wrapped(
        "", fmt::format("Fits, but by default its {} streams share {} channels, and can wait on each other.",
                        plan.load.use.streams, kDefaultConnections));
  return wrapped("",
                 "Does not fit with the default settings: processes take turns on the whole GPU, however "
                 "small their kernels. The streams of one process overlap, so the simplest remedy is one "
                 "process with a stream for each client.");
}

std::string nvidia_settings(const Plan& plan) {
  std::string text =
      plan.needs_mps
          ? "To let the processes overlap, start MPS before them:\n  nvidia-cuda-mps-control -d\n\n"
          : "";
  const bool is_default = !plan.needs_mps && plan.settings.front().second == kDefaultConnections;
  text += fmt::format("In every process{}:\n{}", is_default ? " (this is the default)" : "",
                      environment_lines(plan)) +
          wrapped("  ", sharing(plan, "channel"));
  if (plan.needs_mps && plan.planned_queues_per_process > 2)
    text += wrapped("  ", "MPS clients draw their channels from one pool, so fewer clients may be admitted.");
  if (plan.mps_percentage) {
    text += fmt::format(
        "\nOptional, for steady latency: cap each process's share of the SMs. This adds no capacity.\n"
        "  export CUDA_MPS_ACTIVE_THREAD_PERCENTAGE={}\n",
        *plan.mps_percentage);
  }
  return text;
}

}  // namespace

std::string to_text(const Plan& plan) {
  const GpuModel& gpu = plan.gpu;
  const bool is_amd = gpu.vendor == Vendor::Amd;
  std::vector<std::string> traits;
  if (gpu.name != gpu.architecture) traits.push_back(gpu.architecture);
  if (gpu.compute_units > 0) traits.push_back(counted(gpu.compute_units, is_amd ? "CU" : "SM"));
  if (is_amd) traits.push_back(fmt::format("{} slots, {} processes at once", gpu.slots, gpu.process_limit));
  std::vector<std::string> parts{fmt::format("{} of {} on {}{}\n", counted(plan.load.processes, "process"),
                                             counted(plan.load.use.streams, "stream"), gpu.name,
                                             traits.empty() ? "" : " (" + join(traits, ", ") + ")"),
                                 is_amd ? amd_verdict(plan) : nvidia_verdict(plan),
                                 !plan.fits_with_settings ? too_many(plan)
                                 : is_amd                 ? amd_settings(plan)
                                                          : nvidia_settings(plan)};
  if (plan.load.processes > 1 && plan.fits_with_settings) {
    parts.push_back(wrapped("",
                            "Processes that fit still share the GPU: if one fills it, together they give "
                            "about 1x. `tilewright queues bench` measures that."));
  }
  return join(parts, "\n");
}

}  // namespace tw::queues::plan
