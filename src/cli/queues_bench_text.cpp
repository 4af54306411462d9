#include "cli/job.h"
#include "cli/queues_bench_output.h"
#include "queues/bench/diagnosis.h"
#include "support/columns.h"

namespace tw::cli {
namespace {

using queues::bench::BenchReport;
using queues::bench::Measurement;
using queues::bench::Overlap;
using queues::bench::Scaling;

std::string describe_shared_machine(const BenchReport& report) {
  const queues::bench::Machine& machine = report.machine;
  std::string text = fmt::format("{} ({})", machine.device, to_string(machine.target));
  if (machine.target.is_gpu) text += fmt::format(", {} multiprocessors", machine.target.gpu.multiprocessors);
  text += fmt::format(", {} host core{}", machine.host_cores, machine.host_cores == 1 ? "" : "s");
  if (machine.target.backend == Backend::Cuda)
    text += !machine.has_mps ? ", MPS unknown" : *machine.has_mps ? ", MPS on" : ", MPS off";
  text += '\n';
  if (const auto& switching = report.switching) {
    text +=
        fmt::format("Between two contexts: a time slice of {}; a switch takes {}, or {} from a full device\n",
                    with_unit(switching->time_slice, "s"), with_unit(switching->idle_switch, "s"),
                    with_unit(switching->preempting_switch, "s"));
  }
  return text;
}

std::string overlap_cell(const Measurement& measurement, double Overlap::*figure) {
  return measurement.overlap ? fmt::format("{:.2f}", *measurement.overlap.*figure) : "-";
}

TableRow failure_row(const Measurement& measurement) {
  const std::string& reason = measurement.failure->reason;
  return {to_string(measurement.arrangement),
          (measurement.failure->is_unsupported ? "not tried: " : "failed: ") +
              reason.substr(0, reason.find('\n'))};
}

std::string describe_scaling(const Scaling& scaling) {
  std::vector<TableRow> rows{
      {"", "requests/s", "scaling", "p50", "p95", "p99", "fairness", "overlap", "of processes"}};
  for (const Measurement& measurement : scaling.measurements) {
    const queues::Service& service = measurement.service;
    rows.push_back(
        measurement.failure
            ? failure_row(measurement)
            : TableRow{to_string(measurement.arrangement), fmt::format("{:.1f}", service.requests_per_second),
                       fmt::format("{:.2f}x", scaling.scaling_of(measurement)),
                       with_unit(service.latency.p50, "s"), with_unit(service.latency.p95, "s"),
                       with_unit(service.latency.p99, "s"), fmt::format("{:.2f}", service.fairness),
                       overlap_cell(measurement, &Overlap::clients_at_once),
                       overlap_cell(measurement, &Overlap::processes_at_once)});
  }
  return fmt::format("\n{}: a kernel of {} on {:.0f}% of the device, and {} of the host's\n{}", scaling.name,
                     with_unit(scaling.workload.kernel_seconds, "s"), 100 * scaling.workload.device_share,
                     with_unit(scaling.host_seconds(), "s"), aligned_table(rows));
}

std::string describe_neighbours(const BenchReport& report) {
  if (report.neighbours.empty()) return "";
  const auto cells = [](const std::string& label, const queues::ClientService& client,
                        const std::string& large, const std::string& overlap) -> TableRow {
    return {label,
            with_unit(client.latency.p50, "s"),
            with_unit(client.latency.p99, "s"),
            fmt::format("{:.1f}", client.requests_per_second),
            large,
            overlap};
  };
  std::vector<TableRow> rows{{"", "p50", "p99", "requests/s", "the large one's", "overlap"},
                             cells("alone", report.scalings.front().alone().clients.front(), "-", "-")};
  for (const Measurement& measurement : report.neighbours) {
    std::string label = to_string(measurement.arrangement);
    if (measurement.failure) {
      rows.push_back(failure_row(measurement));
      continue;
    }
    const std::vector<int>& units = measurement.client_units;
    if (units[0] > 0) label += fmt::format(" of {} and {}", units[0], units[1]);
    rows.push_back(cells(label, measurement.service.clients[0],
                         fmt::format("{:.1f}", measurement.service.clients[1].requests_per_second),
                         overlap_cell(measurement, &Overlap::clients_at_once)));
  }
  return fmt::format("\n{} beside a large client\n{}", report.scalings.front().name, aligned_table(rows));
}

/// The first kernel's comes last, where the eye rests.
std::string describe_findings(const BenchReport& report) {
  std::string text;
  if (const auto protection = best_protection(report)) {
    text += fmt::format("\n{} beside a large client\n{}", report.scalings.front().name,
                        wrapped("  Remedy: ", protection->remedy));
  }
  for (auto scaling = report.scalings.rbegin(); scaling != report.scalings.rend(); ++scaling) {
    if (const auto diagnosis = diagnose(*scaling, report)) {
      text += fmt::format("\n{}\n{}{}", scaling->name, wrapped("  Cause:  ", diagnosis->explanation),
                          wrapped("  Remedy: ", diagnosis->remedy));
    }
  }
  return text;
}

}  // namespace

std::string describe_sharing(const BenchReport& report,
                             const std::optional<std::filesystem::path>& timeline) {
  std::string text = describe_shared_machine(report);
  for (const Scaling& scaling : report.scalings) text += describe_scaling(scaling);
  text += describe_neighbours(report);
  text +=
      "\nOverlap is how many clients, or processes, execute at once, by a clock that is read inside the "
      "kernel.\n";
  if (timeline) text += fmt::format("The timeline is in {}, for Perfetto.\n", timeline->string());
  return text + describe_findings(report);
}

}  // namespace tw::cli
