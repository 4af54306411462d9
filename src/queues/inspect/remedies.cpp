// What to change for each reason, worked out from the GPU's own processes where they are known.
#include <fmt/core.h>

#include <algorithm>

#include "queues/counted.h"
#include "queues/inspect/stages.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::queues::inspect {
namespace {

/// The sizes of all the processes' pools, one for each priority in use, and the queues outside them.
struct Pools {
  std::vector<int> sizes;
  int others = 0;

  [[nodiscard]] int queues_under(int max_hw_queues) const {
    int queues = others;
    for (const int size : sizes) queues += std::min(size, max_hw_queues);
    return queues;
  }
};

Pools pools_of(const Gpu& gpu) {
  std::map<Owner, std::map<std::optional<int>, int>> by_priority;
  for (const Queue& queue : gpu.queues) {
    if (queue.type == QueueType::Compute && queue.owner != Owner{} && queue.registers.priority)
      ++by_priority[queue.owner][queue.registers.priority];
  }
  constexpr int kNormalPriority = 7;
  Pools pools;
  for (const Process& process : gpu.owners) {
    if (process.compute_queues == 0) continue;
    int normal = process.compute_queues - kUtilityQueues;
    for (const auto& [priority, size] : by_priority[process.owner]) {
      if (priority == kNormalPriority || size > normal) continue;
      pools.sizes.push_back(size);
      normal -= size;
    }
    pools.sizes.push_back(normal);
    pools.others += kUtilityQueues;
  }
  return pools;
}

std::string shrink_pools(const Gpu& gpu) {
  const Pools pools = pools_of(gpu);
  const int slots = gpu.slots->value;
  if (pools.queues_under(1) > slots) {
    return fmt::format(
        "No setting of the runtime is enough: even with one queue for its streams, and its utility queue, "
        "these processes need {} slots. At most {} such processes fit.",
        pools.queues_under(1), slots / 2);
  }
  int cap = 1;
  while (pools.queues_under(cap + 1) <= slots && pools.queues_under(cap + 1) > pools.queues_under(cap)) ++cap;
  const bool is_past_default =
      std::ranges::any_of(pools.sizes, [](int size) { return size > kDefaultMaxHwQueues; });
  return fmt::format(
      "Start each process with GPU_MAX_HW_QUEUES={}. That makes {} for {} slots; the next value up makes "
      "{}.{}",
      cap, counted(pools.queues_under(cap), "queue"), slots, pools.queues_under(cap + 1),
      is_past_default ? " Streams with a CU mask get queues outside this cap, so use fewer of those too."
                      : "");
}

}  // namespace

std::string describe(const std::vector<Reason>& reasons) {
  std::vector<std::string> phrases;
  for (const Reason reason : reasons) {
    switch (reason) {
      case Reason::Processes: phrases.emplace_back("too many processes"); break;
      case Reason::Queues: phrases.emplace_back("too many queues"); break;
      case Reason::Cooperative: phrases.emplace_back("more than one cooperative queue"); break;
      case Reason::Xnack: phrases.emplace_back("processes that differ in XNACK mode"); break;
    }
  }
  return listing(phrases, "and");
}

std::vector<std::string> remedies_for(const std::vector<Reason>& reasons, const Gpu* gpu) {
  std::vector<std::string> remedies;
  const bool has_limit = gpu != nullptr && gpu->process_limit;
  if (contains(reasons, Reason::Processes)) {
    remedies.push_back(fmt::format(
        "Run {} on this GPU. Keep helpers such as data loaders off it, spread the rest with "
        "ROCR_VISIBLE_DEVICES, or serve several clients from one process, with threads or batching.",
        has_limit ? "at most " + counted(gpu->process_limit->value, "process") : "fewer processes"));
    if (has_limit && gpu->process_limit->value < gpu_model("gfx942-cpx").process_limit)
      remedies.emplace_back(
          "The limit is below the hardware's: as administrator, check amdgpu.hws_max_conc_proc and "
          "enforce_isolation.");
  }
  if (contains(reasons, Reason::Queues)) {
    const bool is_known = gpu != nullptr && gpu->slots && gpu->compute_queues.value > gpu->slots->value;
    remedies.push_back(is_known ? shrink_pools(*gpu)
                                : "Lower GPU_MAX_HW_QUEUES until processes x (that + 1) is within the GPU's "
                                  "slots. `tilewright queues plan` works it out.");
    if (!contains(reasons, Reason::Processes))
      remedies.emplace_back(
          "Or run fewer processes on this GPU: spread them with ROCR_VISIBLE_DEVICES, or use threads of "
          "one.");
    remedies.push_back(
        fmt::format("As administrator, {}lower amdgpu.num_kcq, the slots that the kernel keeps.",
                    gpu != nullptr && gpu->xccs.value > 1
                        ? "partition the GPU, since each partition has its own slots, or "
                        : ""));
  }
  if (contains(reasons, Reason::Cooperative))
    remedies.emplace_back("Let only one process on this GPU use cooperative launch.");
  if (contains(reasons, Reason::Xnack))
    remedies.emplace_back("Give every process on this GPU the same HSA_XNACK.");
  return remedies;
}

}  // namespace tw::queues::inspect
