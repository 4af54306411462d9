#include "cli/queues_service_json.h"
#include "cli/queues_simulation.h"
#include "queues/simulate/constants.h"

namespace tw::cli {
namespace {

Json simulated_row_json(const Simulation& simulation, const SimulatedWorkload& workload,
                        const queues::simulate::Row& row) {
  const queues::Layout& layout = row.scenario.layout;
  Json json{{"processes", layout.processes},
            {"streams", layout.streams},
            {"simulated_seconds", row.scenario.seconds}};
  if (row.scenario.gpu.vendor == queues::Vendor::Amd) {
    json["compute_queues"] = layout.processes * row.scenario.queues();
    json["oversubscription"] = Json::array();
    for (const queues::Reason reason : row.oversubscription)
      json["oversubscription"].push_back(name_of(reason));
  }
  const double alone = workload.rows.front().outcomes.front().service.requests_per_second;
  for (size_t i = 0; i < row.outcomes.size(); ++i) {
    const queues::simulate::Outcome& outcome = row.outcomes[i];
    Json& result = json["policies"][simulation.policies[i].name] = service_json(outcome.service);
    result["scaling"] = outcome.service.requests_per_second / alone;
    result["busy"] = outcome.busy;
    result["clients_at_once"] = outcome.clients_at_once;
  }
  if (const std::optional<double> measured = workload.measured_at(layout)) {
    json["measured_requests_per_second"] = *measured;
    json["error"] = row.outcomes[simulation.measured_policy].service.requests_per_second / *measured - 1;
  }
  return json;
}

}  // namespace

std::string simulation_json(const Simulation& simulation) {
  const queues::simulate::Scenario& common = simulation.common;
  Json json{{"gpu", common.gpu.name},
            {"seed", common.seed},
            {"rings", common.gpu.vendor == queues::Vendor::Amd ? Json(common.ring_limit) : Json()},
            {"idle_streams", common.idle_streams},
            {"queue_changes", common.queue_changes},
            {"lockstep", common.is_in_lockstep}};
  for (const queues::simulate::ConstantRow& row : queues::simulate::constant_rows()) {
    if (row.vendor != common.gpu.vendor) continue;
    json["constants"][row.field()] = {{"seconds", common.constants.*row.member},
                                      {"basis", simulation.basis_of(row.name)}};
  }
  for (const queues::simulate::Policy& policy : simulation.policies)
    json["policies"].push_back(
        {{"name", policy.name}, {"standing", name_of(policy.standing)}, {"reason", policy.reason}});
  for (const SimulatedWorkload& workload : simulation.workloads) {
    Json entry{{"name", workload.name},
               {"kernel_seconds", workload.workload.kernel_seconds},
               {"host_seconds", workload.workload.host_seconds},
               {"device_share", workload.workload.device_share}};
    for (const queues::simulate::Row& row : workload.rows)
      entry["layouts"].push_back(simulated_row_json(simulation, workload, row));
    json["workloads"].push_back(entry);
  }
  return text_of(json);
}

}  // namespace tw::cli
