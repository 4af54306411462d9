#include "cli/job.h"
#include "cli/queues_simulation.h"
#include "queues/simulate/constants.h"
#include "support/columns.h"
#include "support/text.h"

namespace tw::cli {
namespace {

using queues::simulate::Outcome;
using queues::simulate::Policy;
using queues::simulate::Row;
using queues::simulate::Standing;

std::string describe_model(const queues::simulate::Scenario& scenario) {
  const queues::GpuModel& gpu = scenario.gpu;
  std::string text = fmt::format("A model of {}, not a measurement", gpu.name);
  if (gpu.vendor == queues::Vendor::Amd) {
    text += fmt::format(": {} slots, {} processes at once, GPU_MAX_HW_QUEUES={}", gpu.slots,
                        gpu.process_limit, scenario.ring_limit);
  }
  if (scenario.idle_streams > 0)
    text += fmt::format(", {} idle streams in each process", scenario.idle_streams);
  if (scenario.queue_changes > 0)
    text += fmt::format(", {:g} changes of queues a second in each", scenario.queue_changes);
  if (scenario.is_in_lockstep) text += ", clients in lockstep";
  return wrapped("", fmt::format("{}, seed {}.", text, scenario.seed));
}

/// With a mark for each limit that is passed.
std::string queues_cell(const Row& row) {
  std::string text = std::to_string(row.scenario.layout.processes * row.scenario.queues());
  for (const queues::Reason reason : row.oversubscription)
    text += reason == queues::Reason::Queues ? "*" : "+";
  return text;
}

/// Policies are the columns, and a long name takes two lines.
std::vector<TableRow> policy_heads(const Simulation& simulation, const TableRow& before) {
  std::vector<TableRow> heads{TableRow(before.size()), before, TableRow(before.size())};
  for (const Policy& policy : simulation.policies) {
    constexpr size_t kWidest = 12;
    const size_t divide = policy.name.size() > kWidest ? policy.name.rfind('-', kWidest - 1) + 1 : 0;
    std::string standing(name_of(policy.standing));
    std::ranges::replace(standing, '_', ' ');
    heads[0].push_back(policy.name.substr(0, divide));
    heads[1].push_back(policy.name.substr(divide));
    heads[2].push_back(standing);
  }
  if (join(heads[0], "").empty()) heads.erase(heads.begin());
  return heads;
}

std::string policy_table(const Simulation& simulation, const SimulatedWorkload& workload,
                         const std::function<std::string(const Outcome&)>& cell) {
  const bool is_amd = simulation.common.gpu.vendor == queues::Vendor::Amd;
  std::vector<TableRow> rows = policy_heads(simulation, is_amd ? TableRow{"", "queues"} : TableRow{""});
  for (const Row& row : workload.rows) {
    TableRow& cells = rows.emplace_back(
        TableRow{fmt::format("{} x {}", row.scenario.layout.processes, row.scenario.layout.streams)});
    if (is_amd) cells.push_back(queues_cell(row));
    for (const Outcome& outcome : row.outcomes) cells.push_back(cell(outcome));
  }
  return aligned_table(rows, is_amd ? 2 : 1);
}

std::string describe_errors(const Simulation& simulation, const SimulatedWorkload& workload) {
  std::vector<TableRow> rows{{"", "predicted", "measured", "error"}};
  for (const Row& row : workload.rows) {
    const double predicted = row.outcomes[simulation.measured_policy].service.requests_per_second;
    if (const std::optional<double> measured = workload.measured_at(row.scenario.layout)) {
      rows.push_back({to_string(row.scenario.layout), fmt::format("{:.1f}", predicted),
                      fmt::format("{:.1f}", *measured),
                      fmt::format("{:+.1f}%", 100 * (predicted / *measured - 1))});
    }
  }
  return rows.size() == 1 ? "" : "\nRequests a second, beside the report's\n" + aligned_table(rows);
}

std::string describe_workload(const Simulation& simulation, const SimulatedWorkload& workload) {
  const double alone = workload.rows.front().outcomes.front().service.requests_per_second;
  const auto rate = [&](const Outcome& outcome) {
    const double requests = outcome.service.requests_per_second;
    const double scaling = alone > 0 ? requests / alone : 0;
    return fmt::format("{:.{}f} {:.{}f}x", requests, requests < 100 ? 1 : 0, scaling,
                       scaling < 9.995 ? 2 : 1);
  };
  const auto tail = [](const Outcome& outcome) {
    const queues::Latency& latency = outcome.service.latency;
    return latency.samples == 0
               ? "-"
               : fmt::format("{} {:.2f}", with_unit(latency.p99, "s"), outcome.service.fairness);
  };
  const auto [kernel_seconds, host_seconds, device_share] = workload.workload;
  return fmt::format(
      "\n{}: a kernel of {} on {:.0f}% of the device, and {} of the host's\n\n"
      "Requests a second and scaling, for processes x streams\n{}\np99 latency and fairness\n{}{}",
      workload.name, with_unit(kernel_seconds, "s"), 100 * device_share, with_unit(host_seconds, "s"),
      policy_table(simulation, workload, rate), policy_table(simulation, workload, tail),
      describe_errors(simulation, workload));
}

std::string describe_assumptions(const Simulation& simulation) {
  const queues::simulate::Scenario& common = simulation.common;
  std::string text = "\nPolicies\n";
  for (const Policy& policy : simulation.policies) {
    const char* const label = policy.standing == Standing::NoEffect       ? "Changes nothing. "
                              : policy.standing == Standing::Hypothetical ? "Hypothetical. "
                                                                          : "";
    text += wrapped(fmt::format("  {:<21}", policy.name), label + policy.reason);
  }
  text += "\nConstants\n";
  for (const queues::simulate::ConstantRow& row : queues::simulate::constant_rows()) {
    if (row.vendor != common.gpu.vendor) continue;
    const std::string basis = simulation.basis_of(row.name);
    text += wrapped(fmt::format("  --{:<19}", row.name),
                    fmt::format("{}, {}{}: {}.", with_unit(common.constants.*row.member, "s"), basis,
                                basis == "assumed" ? fmt::format(" ({})", row.source) : "", row.meaning));
  }
  std::string notes =
      "The rules of turn-taking are assumed too. Contention for caches, memory and the host is left out.";
  if (common.gpu.vendor == queues::Vendor::Amd) {
    notes = "* is more queues than slots, and + more processes than VMIDs. " + notes;
    if (!common.is_in_lockstep) {
      notes +=
          " Independent clients pay for passing a limit in latency, and may even gain rate; those that wait "
          "for one another lose rate, which --lockstep shows.";
    }
    if (common.queue_changes == 0) notes += " No runlist is rebuilt in this run; --queue-changes adds that.";
  }
  return text + '\n' + wrapped("", notes);
}

}  // namespace

std::string describe_simulation(const Simulation& simulation) {
  std::string text = describe_model(simulation.common);
  for (const SimulatedWorkload& workload : simulation.workloads)
    text += describe_workload(simulation, workload);
  return text + describe_assumptions(simulation);
}

}  // namespace tw::cli
