#include "queues/inspect/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "queues/counted.h"
#include "queues/inspect/stages.h"
#include "support/algorithm.h"

namespace tw::queues::inspect {

Report make_report(const dumps::Capture& capture) {
  Report report{.capture = &capture, .warnings = capture.warnings};
  for (Sources& sources : sort_by_gpu(report)) report.gpus.push_back({.sources = std::move(sources)});
  for (Gpu& gpu : report.gpus) {
    find_limits(gpu, capture);
    join_queues(gpu, capture);
    count_queues(gpu, report);
    reach_verdict(gpu, report);
    find_collisions(gpu);
    append(report.findings, gpu_findings(gpu, capture));
  }
  append(report.findings, log_findings(report));
  append(report.findings, machine_findings(capture));
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  report.gaps = list_gaps(report);
  return report;
}

std::string name_of(const Owner& owner) {
  if (owner.pid) return fmt::format("pid {}", *owner.pid);
  return owner.pasid ? fmt::format("PASID {:#x}", *owner.pasid) : "an unknown process";
}

std::string name_of(const Gpu& gpu) {
  const std::optional<uint32_t> id = gpu.sources.heading.gpu_id;
  return id ? fmt::format("GPU {:#x}", *id) : "the unnamed GPU";
}

std::string at_least(const Count& count, std::string_view noun) {
  return (count.is_exact ? "" : "at least ") + counted(count.value, noun);
}

std::vector<std::string> abridged(std::vector<std::string> items) {
  constexpr size_t kMostItems = 8;
  if (items.size() <= kMostItems + 1) return items;
  const size_t more = items.size() - kMostItems;
  items.resize(kMostItems);
  items.push_back(fmt::format("{} more", more));
  return items;
}

}  // namespace tw::queues::inspect
