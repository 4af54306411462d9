// The JSON of `queues bench` and `queues simulate`, the second of which also reads the first's.
#include "cli/json_value.h"
#include "cli/queues_bench_output.h"
#include "cli/queues_simulation.h"
#include "queues/bench/diagnosis.h"
#include "queues/simulate/constants.h"
#include "support/files.h"

namespace tw::cli {
namespace {

using queues::bench::BenchReport;
using queues::bench::Measurement;
using queues::bench::Scaling;

template <typename Value>
Json value_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// "time-slice" is the field time_slice.
std::string field_name(std::string_view flag) {
  std::string name(flag);
  std::ranges::replace(name, '-', '_');
  return name;
}

Json latency_json(const queues::Latency& latency) {
  if (latency.samples == 0) return {};
  return {{"p50", latency.p50}, {"p95", latency.p95}, {"p99", latency.p99}, {"samples", latency.samples}};
}

Json service_json(const queues::Service& service) {
  return {{"requests_per_second", service.requests_per_second},
          {"latency", latency_json(service.latency)},
          {"fairness", service.fairness}};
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

/// Two tracks for each client: its requests, and when they executed.
void add_tracks(const std::string& title, const Measurement& measurement, int group, std::string& events) {
  const auto add = [&](const Json& event) {
    events += (events.empty() ? "" : ",\n") + event.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  add({{"ph", "M"},
       {"name", "process_name"},
       {"pid", group},
       {"args", {{"name", title + ": " + to_string(measurement.arrangement)}}}});
  add({{"ph", "M"}, {"name", "process_sort_index"}, {"pid", group}, {"args", {{"sort_index", group}}}});
  const int streams = measurement.arrangement.layout.streams;
  int track = group * 1000;
  for (const bool is_execution : {true, false}) {
    for (int client = 0; client < std::ssize(measurement.timeline); ++client) {
      const queues::bench::ClientTimeline& lane = measurement.timeline[client];
      const std::string owner = fmt::format("process {} stream {}", client / streams, client % streams);
      add({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", group},
           {"tid", ++track},
           {"args", {{"name", (is_execution ? "executing: " : "requests: ") + owner}}}});
      for (const queues::bench::Span& span : is_execution ? lane.execution : lane.requests) {
        // In whole microseconds, so that spans which touch still do after a reader has added and rounded.
        const int64_t begin = std::llround(span.begin * 1e6);
        events += fmt::format(R"(,
{{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{},"dur":{}}})",
                              is_execution ? owner : "request", is_execution ? "device" : "host", group,
                              track, begin, std::llround(span.end * 1e6) - begin);
      }
    }
  }
}

/// Reads fields, and names the one that is wrong.
class ReportField {
 public:
  ReportField(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  [[nodiscard]] bool has(const std::string& name) const {
    return json_.contains(name) && !json_[name].is_null();
  }
  ReportField operator[](const std::string& name) const {
    const std::string path = path_.empty() ? name : path_ + "." + name;
    if (!has(name)) fail("it has no `{}`", path);
    return {json_[name], path};
  }
  [[nodiscard]] std::vector<ReportField> items() const {
    if (!json_.is_array() || json_.empty()) fail("`{}` is not a list with something in it", path_);
    std::vector<ReportField> fields;
    for (const Json& item : json_) fields.emplace_back(item, fmt::format("{}[{}]", path_, fields.size()));
    return fields;
  }
  [[nodiscard]] double number(double least, double most) const {
    if (!json_.is_number() || json_ < least || json_ > most)
      fail("`{}` is not a number from {:g} to {:g}", path_, least, most);
    return json_.get<double>();
  }
  [[nodiscard]] int count(int least, int most) const { return static_cast<int>(number(least, most)); }
  [[nodiscard]] std::string text() const {
    if (!json_.is_string()) fail("`{}` is not text", path_);
    return json_.get<std::string>();
  }

 private:
  const Json& json_;
  std::string path_;
};

BenchFacts facts_in(const Json& json) {
  constexpr double kLongest = 3600;
  constexpr int kMostClients = 256;
  const ReportField report(json, "");
  BenchFacts facts;
  for (const ReportField& field : report["workloads"].items()) {
    SimulatedWorkload& workload = facts.workloads.emplace_back();
    workload.name = field["name"].text();
    workload.workload = {field["kernel_seconds"].number(1e-9, kLongest),
                         field["host_seconds"].number(0, kLongest), field["device_share"].number(1e-4, 1)};
    if (!field.has("measurements")) continue;
    for (const ReportField& row : field["measurements"].items()) {
      if (row["variation"].text() != "plain" || !row.has("requests_per_second")) continue;
      workload.measured.emplace_back(
          queues::Layout{row["processes"].count(1, kMostClients), row["streams"].count(1, kMostClients)},
          row["requests_per_second"].number(0, 1e12));
    }
  }
  if (report.has("gpu")) facts.gpu = report["gpu"].text();
  if (report.has("rings")) facts.rings = report["rings"].count(1, 1024);
  facts.has_mps = report.has("mps") && json["mps"] == true;
  for (const queues::simulate::ConstantRow& row : queues::simulate::constant_rows()) {
    if (const std::string name = field_name(row.name);
        report.has("context_switching") && report["context_switching"].has(name))
      facts.constants[std::string(row.name)] =
          report["context_switching"][name].number(name == "time_slice" ? 1e-7 : 0, kLongest);
  }
  return facts;
}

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

std::string timeline_json(const BenchReport& report) {
  std::string events;
  int group = 0;
  const auto add_all = [&](const std::string& title, const std::vector<Measurement>& measurements) {
    for (const Measurement& measurement : measurements) {
      if (!measurement.failure) add_tracks(title, measurement, ++group, events);
    }
  };
  for (const Scaling& scaling : report.scalings) add_all(scaling.name, scaling.measurements);
  add_all(report.scalings.front().name + " beside large", report.neighbours);
  return "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n" + events + "\n]}\n";
}

BenchFacts read_bench_facts(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  std::string problem;
  try {
    return facts_in(Json::parse(text));
  } catch (const Json::exception& error) {
    problem = error.what();
    problem.erase(0, problem.find("] ") + 2);  // the library's name for the error
  } catch (const Error& error) {
    problem = error.what();
  }
  fail("{} is not a report of `tilewright queues bench --json`: {}", file.string(), problem);
}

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
    json["constants"][field_name(row.name)] = {{"seconds", common.constants.*row.member},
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
