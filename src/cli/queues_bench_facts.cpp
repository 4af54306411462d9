#include "cli/queues_bench_facts.h"

#include "cli/json_value.h"
#include "queues/simulate/constants.h"
#include "support/files.h"

namespace tw::cli {
namespace {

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
    MeasuredWorkload& workload = facts.workloads.emplace_back();
    workload.name = field["name"].text();
    workload.workload = {field["kernel_seconds"].number(1e-9, kLongest),
                         field["host_seconds"].number(0, kLongest), field["device_share"].number(1e-4, 1)};
    if (!field.has("measurements")) continue;
    for (const ReportField& row : field["measurements"].items()) {
      if (row["variation"].text() != "plain" || !row.has("requests_per_second")) continue;
      workload.measured.emplace_back(
          queues::Layout{row["processes"].count(1, kMostClients), row["streams"].count(1, kMostClients)},
          row["requests_per_second"].number(1e-9, 1e12));
    }
  }
  if (report.has("gpu")) facts.gpu = report["gpu"].text();
  if (report.has("rings")) facts.rings = report["rings"].count(1, 1024);
  facts.has_mps = report.has("mps") && json["mps"] == true;
  if (!report.has("context_switching")) return facts;
  const ReportField switching = report["context_switching"];
  for (const queues::simulate::ConstantRow& row : queues::simulate::constant_rows()) {
    // A switch may be too short to see, but turns of no length would never end a run.
    const double least = row.member == &queues::simulate::Constants::time_slice ? 1e-7 : 0;
    if (switching.has(row.field()))
      facts.constants[std::string(row.name)] = switching[row.field()].number(least, kLongest);
  }
  return facts;
}

}  // namespace

std::optional<double> MeasuredWorkload::measured_at(const queues::Layout& layout) const {
  const auto found = std::ranges::find(measured, layout, &std::pair<queues::Layout, double>::first);
  return found == measured.end() ? std::nullopt : std::optional(found->second);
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

}  // namespace tw::cli
