// The report for a person: the verdicts and findings first, then the tables behind them, then the gaps.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "queues/counted.h"
#include "queues/inspect/stages.h"
#include "queues/inspect/tables.h"
#include "support/columns.h"
#include "support/text.h"

namespace tw::queues::inspect {
namespace {

std::string capitalised(std::string text) {
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

std::string title_of(const Gpu& gpu) {
  std::vector<std::string> traits;
  if (gpu.sources.heading.node) traits.push_back(fmt::format("node {}", *gpu.sources.heading.node));
  if (gpu.model) traits.push_back(gpu.model->architecture);
  if (gpu.xccs.value > 1) traits.push_back(at_least(gpu.xccs, "XCC"));
  if (gpu.scheduler == Scheduler::Hws) traits.emplace_back("HWS firmware");
  if (gpu.scheduler == Scheduler::Mes) traits.emplace_back("MES firmware");
  if (gpu.scheduler == Scheduler::NoHws) traits.emplace_back("slots assigned by the driver");
  return capitalised(name_of(gpu)) + (traits.empty() ? "" : " (" + join(traits, ", ") + ")");
}

std::string verdict_of(const Gpu& gpu) {
  if (gpu.processes.value == 0 && gpu.processes.is_exact) return "no process has a queue on it.";
  if (gpu.processes.value == 0) return "the files show no user's queue, and cannot rule one out.";
  const char* const verdict = gpu.is_oversubscribed == true                              ? "OVERSUBSCRIBED. "
                              : gpu.doorbell_collisions > 0 || !gpu.slot_clashes.empty() ? "COLLISION. "
                              : gpu.is_oversubscribed == false                           ? "fits. "
                                                                                         : "no verdict. ";
  const bool has_inactive = gpu.active_compute_queues.value < gpu.compute_queues.value;
  const std::string load = fmt::format(
      "{}{}{}; {}{}.", gpu.sources.is_only_logged() ? "the log leaves " : "",
      at_least(gpu.active_compute_queues, has_inactive ? "active compute queue" : "compute queue"),
      gpu.slots ? " for " + counted(gpu.slots->value, "slot") : "", at_least(gpu.processes, "process"),
      gpu.process_limit ? fmt::format(", where the limit is {}", gpu.process_limit->value) : "");
  return verdict + capitalised(load);
}

std::string overview(const Report& report) {
  const dumps::Capture& capture = *report.capture;
  std::string text;
  for (const Gpu& gpu : report.gpus)
    text += title_of(gpu) + "\n" + wrapped("  ", capitalised(verdict_of(gpu)));
  if (!report.gpus.empty() || !capture.nvidia_gpus.empty()) return text;
  if (capture.is_live) {
    return wrapped(
        "",
        "This machine shows no AMD GPU (in /sys/class/kfd) and no NVIDIA GPU. `tilewright queues inspect "
        "PATH...` reads files saved from another, and `queues plan` and `queues simulate` need no GPU.");
  }
  return capture.mqd_dumps.empty() ? "" : "No process has a queue on any GPU.\n";
}

std::string finding_text(const Finding& finding, bool names_gpu) {
  const char* const label = finding.severity == Severity::Problem   ? "PROBLEM  "
                            : finding.severity == Severity::Warning ? "Warning  "
                                                                    : "Note     ";
  const std::string gpu = names_gpu && finding.gpu_id ? fmt::format("GPU {:#x}: ", *finding.gpu_id) : "";
  std::string text = wrapped(label, gpu + finding.summary);
  const auto add = [&](const char* heading, const std::vector<std::string>& items) {
    for (const std::string& item : items)
      text += wrapped(fmt::format("{:9}{:<10}- ", "", &item == &items.front() ? heading : ""), item);
  };
  add("evidence", finding.evidence);
  add(finding.severity == Severity::Note ? "next" : "remedy", finding.remedies);
  return text;
}

/// Parts that are not empty, with a blank line between them.
std::string spaced(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, "\n");
}

std::string gpu_tables(const Gpu& gpu, const dumps::Capture& capture) {
  const std::string tables = spaced({process_table(gpu, capture), queue_table(gpu), slot_map(gpu)});
  return tables.empty() ? "" : fmt::format("Queues on {}\n{}", name_of(gpu), tables);
}

std::string hip_tables(const dumps::HipProcess& process) {
  return fmt::format("HIP process{} in {}: {} on {}\n{}", process.pid ? fmt::format(" {}", *process.pid) : "",
                     process.place.file, counted(process.streams, "stream"),
                     counted(process.peak_rings, "ring"), ring_table(process));
}

std::string gap_list(const Report& report) {
  std::string text;
  for (const std::string& gap : report.gaps) text += wrapped("  - ", gap);
  return text.empty() ? "" : "What these files cannot tell\n" + text;
}

std::string file_list(const dumps::Capture& capture) {
  std::vector<std::string> read;
  std::vector<std::string> unknown;
  int sysfs_files = 0;
  for (const dumps::FileRead& file : capture.files) {
    const std::vector<std::string> formats(file.formats.begin(), file.formats.end());
    // sysfs has many files of no concern here.
    const bool is_in_sysfs =
        file.name.find("proc/") != std::string::npos || file.name.find("topology/") != std::string::npos;
    if (formats == std::vector<std::string>{"sysfs"}) {
      ++sysfs_files;
    } else if (!formats.empty()) {
      read.push_back(fmt::format("{} ({})", file.name, join(formats, ", ")));
    } else if (!is_in_sysfs && !capture.is_live) {
      unknown.push_back(file.name);
    }
  }
  read = abridged(read);
  if (sysfs_files > 0) read.push_back(counted(sysfs_files, "sysfs file"));
  return (read.empty() ? "" : wrapped("Read ", listing(read, "and") + ".")) +
         (unknown.empty() ? "" : wrapped("Nothing known is in ", listing(abridged(unknown), "or") + "."));
}

}  // namespace

std::string to_text(const Report& report) {
  const dumps::Capture& capture = *report.capture;
  std::vector<std::string> parts{overview(report)};
  std::set<std::vector<std::string>> given;
  for (Finding finding : report.findings) {
    // A machine's GPUs are often all in one state.
    if (!finding.remedies.empty() && !given.insert(finding.remedies).second) finding.remedies = {"As above."};
    parts.push_back(finding_text(finding, report.gpus.size() > 1));
  }
  for (const Gpu& gpu : report.gpus) parts.push_back(gpu_tables(gpu, capture));
  for (const dumps::HipProcess& process : capture.hip_processes) parts.push_back(hip_tables(process));
  parts.push_back(gap_list(report));
  parts.push_back(file_list(capture));
  return spaced(std::move(parts));
}

}  // namespace tw::queues::inspect
