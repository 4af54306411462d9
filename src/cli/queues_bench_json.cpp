#include "cli/queues_bench_output.h"
#include "cli/queues_service_json.h"
#include "queues/bench/diagnosis.h"

namespace tw::cli {
namespace {

using queues::bench::BenchReport;
using queues::bench::Measurement;
using queues::bench::Scaling;

template <typename Value>
Json value_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json arrangement_json(const queues::bench::Arrangement& arrangement) {
  Json json{{"processes", arrangement.layout.processes},
            {"streams", arrangement.layout.streams},
            {"variation", name_of(arrangement.variation)}};
  if (!arrangement.variable.empty()) json["environment"][arrangement.variable] = arrangement.value;
  return json;
}

Json measurement_json(const Measurement& measurement, const Scaling* scaling) {
  Json json = arrangement_json(measurement.arrangement);
  if (const auto& failure = measurement.failure) {
    json[failure->is_unsupported ? "unsupported" : "failure"] = failure->reason;
    return json;
  }
  json.update(service_json(measurement.service));
  if (scaling != nullptr) json["scaling"] = scaling->scaling_of(measurement);
  json["overlap"] = nullptr;
  if (const auto& overlap = measurement.overlap) {
    json["overlap"] = {{"clients_at_once", overlap->clients_at_once},
                       {"processes_at_once", overlap->processes_at_once},
                       {"busy", overlap->busy},
                       {"turn", value_or_null(overlap->turn)},
                       {"handover", value_or_null(overlap->handover)},
                       {"requests_per_second", measurement.beating_requests_per_second}};
  }
  for (size_t i = 0; i < measurement.service.clients.size(); ++i) {
    const queues::ClientService& client = measurement.service.clients[i];
    json["clients"][i] = {{"requests_per_second", client.requests_per_second},
                          {"latency", latency_json(client.latency)}};
    if (measurement.client_units[i] > 0) json["clients"][i]["units"] = measurement.client_units[i];
  }
  return json;
}

Json scaling_json(const Scaling& scaling, const BenchReport& report) {
  Json json{{"name", scaling.name},
            {"kernel_seconds", scaling.workload.kernel_seconds},
            {"host_seconds", scaling.host_seconds()},
            {"device_share", scaling.workload.device_share}};
  for (const Measurement& measurement : scaling.measurements)
    json["measurements"].push_back(measurement_json(measurement, &scaling));
  json["diagnosis"] = nullptr;
  if (const auto diagnosis = diagnose(scaling, report)) {
    json["diagnosis"] = {
        {"processes", report.focus.processes},
        {"streams", report.focus.streams},
        {"cause", name_of(diagnosis->cause)},
        {"explanation", diagnosis->explanation},
        {"best", diagnosis->best != nullptr ? arrangement_json(diagnosis->best->arrangement) : Json()},
        {"remedy", diagnosis->remedy}};
  }
  return json;
}

}  // namespace

std::string sharing_json(const BenchReport& report, const std::optional<std::filesystem::path>& timeline) {
  const queues::bench::Machine& machine = report.machine;
  Json json{{"target", to_string(machine.target)},
            {"device", machine.device},
            {"gpu", machine.gpu ? Json(machine.gpu->name) : Json()},
            {"host_cores", machine.host_cores},
            {"rings", machine.rings > 0 ? Json(machine.rings) : Json()},
            {"mps", value_or_null(machine.has_mps)},
            {"context_switching", nullptr}};
  if (const auto& switching = report.switching) {
    json["context_switching"] = {{"time_slice", switching->time_slice},
                                 {"idle_switch", switching->idle_switch},
                                 {"preempting_switch", switching->preempting_switch}};
  }
  for (const Scaling& scaling : report.scalings) json["workloads"].push_back(scaling_json(scaling, report));
  json["neighbours"] = Json::array();
  for (const Measurement& measurement : report.neighbours)
    json["neighbours"].push_back(measurement_json(measurement, nullptr));
  json["protection"] = nullptr;
  if (const auto protection = best_protection(report))
    json["protection"] = {{"best", arrangement_json(protection->best->arrangement)},
                          {"remedy", protection->remedy}};
  json["timeline"] = timeline ? Json(timeline->string()) : Json();
  json["warnings"] = report.warnings;
  return text_of(json);
}

}  // namespace tw::cli
