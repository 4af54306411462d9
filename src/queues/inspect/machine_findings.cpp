// What the driver's settings, NVIDIA's contexts and the user's own timings mean, in words.
#include <fmt/core.h>

#include <algorithm>

#include "queues/counted.h"
#include "queues/inspect/stages.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::queues::inspect {
namespace {

std::vector<Finding> settings(const dumps::Capture& capture) {
  std::vector<Finding> findings;
  if (isolates_processes(capture)) {
    findings.push_back({.severity = Severity::Problem,
                        .kind = "isolation",
                        .summary = "enforce_isolation is on, so processes run one at a time, however few "
                                   "they are. Nothing is logged.",
                        .evidence = {to_string(capture.parameters.at("enforce_isolation").place)},
                        .remedies = {"Serve the clients from one process. If they trust each other, the "
                                     "administrator can turn it off."}});
  }
  const auto policy = capture.parameters.find("sched_policy");
  const bool has_policy = policy != capture.parameters.end();
  if (has_policy ? policy->second.value == 2 : capture.log.no_hws.has_value()) {
    findings.push_back(
        {.kind = "no_hws",
         .summary =
             "The driver assigns slots itself (amdgpu.sched_policy=2). This is a debugging mode, in which a "
             "queue past the last slot is refused, so it does not show how firmware would schedule.",
         .evidence = {to_string(has_policy ? policy->second.place : *capture.log.no_hws)}});
  } else if (has_policy && policy->second.value == 1) {
    findings.push_back({.kind = "no_oversubscription",
                        .summary = "With amdgpu.sched_policy=1, a queue that would not fit is refused.",
                        .evidence = {to_string(policy->second.place)}});
  }
  return findings;
}

Finding contexts_on(const dumps::NvidiaGpu& gpu, const dumps::Capture& capture) {
  const std::string card = fmt::format("{} at {}", gpu.name, gpu.bus);
  std::vector<std::string> users;
  for (const int pid : gpu.pids.value_or(std::vector<int>()))
    users.push_back(fmt::format("pid {} ({})", pid, capture.process_names.at(pid)));
  Finding finding{.kind = "contexts"};
  if (!users.empty()) finding.evidence = {"nvidia-smi lists " + listing(abridged(users), "and")};
  if (gpu.uses_mps) {
    finding.summary = card + " has an MPS server, whose clients overlap. Other processes take turns with it.";
  } else if (gpu.uses_mig) {
    finding.summary =
        card + " is split by MIG. Instances run side by side, and processes within one take turns.";
  } else if (users.size() > 1) {
    finding.severity = Severity::Problem;
    finding.kind = "time_slicing";
    finding.summary = fmt::format(
        "{} have contexts on {}, with no MPS. Whenever several have work, they take turns on the whole GPU, "
        "so together they give at most about 1x.",
        counted(static_cast<int>(users.size()), "process"), card);
    finding.remedies = {
        "Serve the clients from one process, with a stream each.",
        "Or start MPS, with `nvidia-cuda-mps-control -d`, before them. Either gains only if one client "
        "leaves much of the GPU unused, which `tilewright queues bench` measures."};
  } else {
    finding.summary = fmt::format(
        "{} {}. Processes on it would take turns, unless MPS runs; streams of one process overlap.", card,
        !gpu.pids       ? "has an unknown number of users"
        : users.empty() ? "shows no process"
                        : "has one process");
  }
  return finding;
}

struct Range {
  std::vector<double> values;

  [[nodiscard]] std::string describe(const std::string& quantity) const {
    const auto [least, most] = std::ranges::minmax(values);
    const std::string upper = least < most ? fmt::format(" to {:g}", most) : "";
    return fmt::format("{} {:g}{} in {}", quantity, least, upper,
                       counted(static_cast<int>(values.size()), "row"));
  }
};

/// SPX and CPX are modes of MI300, so they give the limits.
Finding timings(const std::vector<const dumps::Measurement*>& rows) {
  const dumps::Measurement& first = *rows.front();
  const bool has_limits = first.mode == "spx" || first.mode == "cpx";
  const GpuModel gpu = gpu_model(first.mode == "cpx" ? "gfx942-cpx" : "gfx942");
  Range within;
  Range beyond;
  std::map<int, Range> by_processes;
  for (const dumps::Measurement* row : rows) {
    by_processes[row->processes].values.push_back(row->value);
    if (has_limits && row->compute_queues)
      (oversubscription(gpu, row->processes, *row->compute_queues).empty() ? within : beyond)
          .values.push_back(row->value);
  }
  Finding finding{.kind = "timings"};
  if (within.values.empty() && beyond.values.empty()) {
    finding.summary = fmt::format(
        "The timings in {} give no limits and counts of queues, so they cannot show a shortage of slots.",
        first.place.file);
    for (const auto& [processes, range] : by_processes)
      finding.evidence.push_back(
          fmt::format("{}: {}", counted(processes, "process"), range.describe(first.quantity)));
    finding.evidence = abridged(finding.evidence);
    finding.remedies = {"Run `tilewright queues inspect` during the slow case."};
    return finding;
  }
  finding.summary =
      fmt::format("The {} timings in {}, set against MI300's {} slots and {} processes.",
                  first.mode == "cpx" ? "CPX" : "SPX", first.place.file, gpu.slots, gpu.process_limit);
  if (!within.values.empty())
    finding.evidence.push_back("within the limits: " + within.describe(first.quantity));
  if (!beyond.values.empty()) finding.evidence.push_back("beyond them: " + beyond.describe(first.quantity));
  return finding;
}

}  // namespace

std::vector<Finding> machine_findings(const dumps::Capture& capture) {
  std::vector<Finding> findings = settings(capture);
  for (const dumps::NvidiaGpu& gpu : capture.nvidia_gpus) findings.push_back(contexts_on(gpu, capture));
  std::map<std::pair<std::string, std::string>, std::vector<const dumps::Measurement*>> tables;
  for (const dumps::Measurement& row : capture.measurements)
    tables[{row.place.file, row.mode}].push_back(&row);
  for (const auto& [key, rows] : tables) findings.push_back(timings(rows));
  return findings;
}

}  // namespace tw::queues::inspect
