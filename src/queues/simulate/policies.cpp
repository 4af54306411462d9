#include "queues/simulate/policies.h"

#include <array>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::queues::simulate {
namespace {

using Pause = Rules::Pause;

std::vector<Policy> nvidia_policies() {
  return {{"time-slicing",
           Standing::Stock,
           {Rules::Residency::TimeSlices, Pause::Nobody},
           "Processes take turns on the whole GPU. A turn ends when the process has no work, or with its "
           "time slice."},
          {"mps",
           Standing::Available,
           {Rules::Residency::Unlimited, Pause::Nobody},
           "The clients of an MPS server share its scheduling, and overlap as streams do. The model charges "
           "nothing for the server, and has not been checked against one."}};
}

std::vector<Policy> amd_policies(const GpuModel& gpu) {
  const bool has_mes = gpu.scheduler == Scheduler::Mes;
  const std::string no_list = has_mes ? " This GPU has MES, and no runlist." : "";
  std::vector<Policy> policies{
      {"cpsch",
       has_mes ? Standing::Hypothetical : Standing::Stock,
       {Rules::Residency::Runlist, Pause::Everybody},
       "Firmware reads one runlist of every process's queues. If they do not fit it gives them turns, idle "
       "ones too, and any change of queues pauses them all." +
           no_list},
      {"mes",
       has_mes ? Standing::Stock : Standing::Hypothetical,
       {Rules::Residency::OnDemand, Pause::Nobody},
       std::string("Firmware is given queues singly, so a change pauses no others. The model assumes that "
                   "idle queues give up their slots.") +
           (has_mes ? "" : " Only gfx11 and later have it, and no parameter gives it to this GPU.")}};
  if (has_mes) std::swap(policies[0], policies[1]);
  const Rules stock = policies.front().rules;
  append(policies,
         {{"queue-ids-by-pid", Standing::NoEffect, stock,
           "A queue ID is a handle within one process. The scheduler is never given it, so equal IDs in two "
           "processes do not collide."},
          {"queue-ids-by-pasid", Standing::NoEffect, stock,
           "As by PID: the scheduler tells queues apart by their descriptors and doorbells, which differ "
           "already."},
          {"runlist-per-process",
           Standing::Hypothetical,
           {Rules::Residency::Runlist, Pause::ThatProcess},
           "The firmware takes one list, which holds all processes and does not serialise them. With "
           "several, a change of queues would pause only its own process; slots and VMIDs would be as few." +
               no_list},
          {"async-runlist",
           Standing::Hypothetical,
           {Rules::Residency::Runlist, Pause::Everybody, true},
           "No launch submits a runlist, so only a change of queues could gain: its caller would not wait, "
           "and changes would merge, but all queues would still pause." +
               no_list},
          {"ring-per-process", Standing::NoEffect, stock,
           "Every user queue has a ring of its own already. Only the streams of one process share rings, "
           "which GPU_MAX_HW_QUEUES governs."}});
  return policies;
}

}  // namespace

std::string_view name_of(Standing standing) {
  constexpr std::array<std::string_view, 4> kNames{"stock", "available", "no_effect", "hypothetical"};
  return kNames.at(static_cast<size_t>(standing));
}

std::vector<Policy> policies_for(const GpuModel& gpu) {
  return gpu.vendor == Vendor::Amd ? amd_policies(gpu) : nvidia_policies();
}

std::vector<Policy> policies_named(const GpuModel& gpu, const std::vector<std::string>& names) {
  std::vector<Policy> policies = policies_for(gpu);
  std::vector<std::string> known;
  for (const Policy& policy : policies) known.push_back(policy.name);
  for (const std::string& name : names) {
    if (!contains(known, name))
      fail("{} has no policy `{}`: its policies are {}.{}", gpu.name, name, listing(known, "and"),
           did_you_mean(name, known));
  }
  std::erase_if(policies, [&](const Policy& policy) {
    return policy.standing != Standing::Stock && !contains(names, policy.name);
  });
  return policies;
}

}  // namespace tw::queues::simulate
