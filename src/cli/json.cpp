#include "cli/json.h"

#include "cli/json_value.h"
#include "codegen/codegen.h"
#include "runtime/runner.h"

namespace tw::cli {

std::string text_of(const Json& json) {
  // File names and comments need not be valid UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json describe_job(const Job& job) {
  Json sizes = Json::object();
  for (const Size& size : job.program.signature.sizes)
    sizes[size.name] = size.fixed ? Json(*size.fixed) : Json();
  return {{"kernel", job.program.signature.name},
          {"target", to_string(job.target)},
          {"threads", job.target.backend == Backend::Cpu ? Json(job.target.threads) : Json()},
          {"precision", precision_of(job.program, job.precision_used)},
          {"sizes", sizes}};
}

Json describe_job_that_ran(const Job& job) {
  Json json = describe_job(job);
  json["runner"] = job.target.runner.empty() ? Json() : Json(job.target.runner);
  json["emulated"] = is_emulated(job.target);
  return json;
}

namespace {

Json check_json(const std::optional<Verdict>& verdict) {
  if (!verdict) return nullptr;
  return {{"passed", verdict->problem.empty()},
          {"compared", verdict->compared},
          {"elements", verdict->elements},
          {"vague", verdict->vague},
          {"relative_error", verdict->relative_error},
          {"largest_error", verdict->largest_error},
          {"tolerance_used", verdict->tolerance_used}};
}

Json describe_timing(const Timing& timing, double operations) {
  return {{"seconds", timing.median()},
          {"spread", timing.spread()},
          {"flops", operations / timing.median()},
          {"calls_per_sample", timing.calls_per_sample},
          {"samples", timing.samples}};
}

Json variant_json(const Job& job, const BenchReport& report, const VariantResult& variant) {
  Json json{{"schedule", variant.schedule},
            {"tuned", variant.is_tuned},
            {"precision", precision_of(job.program, variant.model.precision)},
            {"tensor_cores", variant.model.on_tensor_cores},
            {"ok", variant.failure.empty()},
            {"check", check_json(variant.verdict)}};
  if (!variant.failure.empty()) json["error"] = variant.failure;
  if (variant.verdict && report.peer && report.peer->verdict && report.peer->verdict->relative_error > 0) {
    json["error_ratio"] = variant.verdict->relative_error / report.peer->verdict->relative_error;
  }
  if (!variant.timing) return json;
  const double seconds = variant.timing->median();
  json.update(describe_timing(*variant.timing, variant.operations.value));
  json["bytes_per_second"] = report.bytes.value / seconds;
  if (report.peaks) {
    json["share_of_peak_flops"] = variant.model.on_tensor_cores
                                      ? Json()
                                      : Json(variant.operations.value / seconds / report.peaks->flops);
    json["share_of_peak_bandwidth"] = report.bytes.value / seconds / report.peaks->bytes_per_second;
  }
  json["ratio"] = report.peer ? Json(speed_ratio(*variant.timing, report.peer->timing)) : Json();
  return json;
}

Json peer_json(const PeerResult& peer) {
  Json json{{"name", peer.library.name},
            {"version", peer.library.version},
            {"kernels", peer.library.kernels},
            {"path", peer.library.path},
            {"product", to_string(peer.product)},
            {"precision", precision_of(peer.product)},
            {"computes_the_same", !peer.product.arrays.empty()},
            {"check", check_json(peer.verdict)}};
  json.update(describe_timing(peer.timing, peer.product.operations()));
  return json;
}

}  // namespace

std::string run_json(const Job& job, const Options& options, const Binding& binding) {
  Json json = describe_job_that_ran(job);
  json["schedule"] = options.schedules.front();
  json["tuned"] = job.is_tuned;
  json["outputs"] = Json::object();
  const std::vector<ArrayArgument>& arrays = job.program.signature.arrays;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!arrays[i].written) continue;
    const auto file = options.outputs.find(arrays[i].name);
    json["outputs"][arrays[i].name] = {
        {"type", name_of(arrays[i].type)},
        {"shape", binding.seen_shapes[i]},
        {"file", file == options.outputs.end() ? Json() : Json(file->second.string())}};
    const Type saved = job.arrays.at(arrays[i].name).type();
    if (saved != arrays[i].type) json["outputs"][arrays[i].name]["saved_as"] = name_of(saved);
  }
  return text_of(json);
}

std::string plan_json(const Job& job, const Options& options, const Plan& plan) {
  Json json = describe_job(job);
  json["tuned"] = job.is_tuned;
  json["notes"] = plan.notes;
  json["steps"] = Json::array();
  for (const Step& step : plan.schedule) json["steps"].push_back(to_string(Step{.words = step.words}));
  json["text"] = to_string(plan);
  if (options.shows_tree) json["tree"] = to_string(plan.program);
  return text_of(json);
}

std::string emit_json(const Job& job, const Options& options, const std::string& source) {
  Json json = describe_job(job);
  json["tuned"] = job.is_tuned;
  json["language"] = language_of(job.target).name;
  if (options.shows_ir) json["language"] = "ir";
  json["arrays"] = names_of(job.program.signature.arrays);
  json["file"] = options.output_file ? Json(options.output_file->string()) : Json();
  json["source"] = source;
  return text_of(json);
}

std::string stats_json(const Job& job, const insight::Statistics& statistics,
                       const std::vector<insight::AccessPattern>& patterns) {
  Json json = describe_job(job);
  json["tuned"] = job.is_tuned;
  json["statistics"] = Json::parse(to_json(statistics));
  json.update(Json::parse(to_json(patterns)));
  return text_of(json);
}

std::string bench_json(const Job& job, const BenchReport& report,
                       const std::vector<std::optional<insight::Profile>>& profiles) {
  Json json = describe_job_that_ran(job);
  json["device"] = device_name(job.target);
  json["operations"] = {{"count", report.operations.value}, {"exact", report.operations.is_exact}};
  json["bytes"] = {{"count", report.bytes.value}, {"exact", report.bytes.is_exact}};
  json["results"] = Json::array();
  for (const VariantResult& variant : report.variants)
    json["results"].push_back(variant_json(job, report, variant));
  for (size_t i = 0; i < profiles.size(); ++i)
    json["results"][i]["profile"] = profiles[i] ? Json::parse(to_json(*profiles[i])) : Json();
  json["peaks"] = nullptr;
  if (report.peaks)
    json["peaks"] = {{"flops", report.peaks->flops}, {"bytes_per_second", report.peaks->bytes_per_second}};
  json["peer"] = report.peer ? peer_json(*report.peer) : Json();
  if (!report.peer) json["why_no_peer"] = report.why_no_peer;
  json["warnings"] = report.warnings;
  return text_of(json);
}

std::string attention_json(const Job& job, const Options& options, const std::filesystem::path& output) {
  Json json = describe_job_that_ran(job);
  json["schedule"] = options.schedules.front();
  json["tuned"] = job.is_tuned;
  json["input"] = options.input_file.string();
  json["output"] = output.string();
  return text_of(json);
}

std::string generated_json(const std::filesystem::path& file, const AttentionSizes& sizes) {
  return text_of({{"input", file.string()},
                  {"bytes", input_bytes_of(sizes)},
                  {"sizes", {{"B", sizes.batches}, {"N", sizes.length}, {"d", sizes.features}}}});
}

std::string devices_json(const std::vector<DeviceReport>& devices) {
  Json list = Json::array();
  for (const DeviceReport& device : devices) {
    list.push_back({{"target", device.target},
                    {"available", device.available},
                    {"default", device.is_default},
                    {"description", device.description},
                    {"details", device.details},
                    {"remedy", device.remedy}});
  }
  return text_of({{"devices", list}});
}

}  // namespace tw::cli
