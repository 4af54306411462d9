#include "cli/tuning_json.h"

#include "cli/json_value.h"

namespace tw::cli {
namespace {

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json list_of(const Schedule& schedule) {
  Json steps = Json::array();
  for (const Step& step : schedule) steps.push_back(to_string(step));
  return steps;
}

Json describe_offer(const tune::Offer& offer) {
  Json json{{"step", to_string(offer.step)},
            {"name", offer.step.words.front()},
            {"loops", offer.loops},
            {"statements", offer.statements},
            {"arrays", offer.arrays}};
  if (offer.refusal) json.update({{"reason", offer.refusal->reason}, {"remedy", offer.refusal->remedy}});
  return json;
}

Json finalist_json(const tune::Finalist& finalist) {
  const store::Variant& variant = finalist.variant;
  Json json{{"variant", variant.id},
            {"proposer", variant.proposer},
            {"proved", variant.source.empty()},
            {"seconds", finalist.timing.median()},
            {"spread", finalist.timing.spread()},
            {"speedup", finalist.speedup},
            {"ratio", or_null(finalist.peer_ratio)}};
  if (!variant.source.empty()) {
    json["source"] = variant.source;
    return json;
  }
  json.update({{"knobs", parse_knobs(variant.given_knobs.value_or(""))},
               {"steps", list_of(tune::schedule_of(variant))},
               {"text", variant.schedule}});
  return json;
}

Json describe_podium(const tune::Podium& podium) {
  const tune::Peer& peer = podium.peer;
  Json json{{"winner", finalist_json(podium.winner)},
            {"recipe", finalist_json(podium.recipe)},
            {"best_proposal", podium.champion ? finalist_json(*podium.champion) : Json()},
            {"retimed", podium.was_retimed},
            {"peer", nullptr}};
  if (peer.name.empty()) {
    json["why_no_peer"] = peer.why_none;
    return json;
  }
  json["peer"] = {{"name", peer.name},
                  {"product", peer.product},
                  {"computes_the_same", peer.computes_the_same},
                  {"seconds", quantile(peer.samples, 0.5)}};
  return json;
}

}  // namespace

std::string steps_json(const Job& job, const Plan& plan, const std::vector<tune::Offer>& offers,
                       const std::string& misfit) {
  Json json = describe_job(job);
  json.update({{"schedule", list_of(plan.schedule)},
               {"tree", to_string(plan.program)},
               {"knobs", plan.knobs},
               {"fits", misfit.empty()},
               {"why_unfit", misfit.empty() ? Json() : Json(misfit)},
               {"steps", Json::array()},
               {"refused", Json::array()}});
  for (const tune::Offer& offer : offers)
    json[offer.refusal ? "refused" : "steps"].push_back(describe_offer(offer));
  for (const StepHelp& step : step_help())
    json["manual"][std::string(step.name)] = {{"usage", step.usage}, {"summary", step.summary}};
  return text_of(json);
}

std::string tune_json(const Job& job, const Options& options, const tune::Report& report,
                      const std::filesystem::path& study) {
  const tune::Progress& progress = report.progress;
  Json json = describe_job_that_ran(job);
  json.update({{"device", report.device},
               {"strategy", name_of(options.tune.strategy)},
               {"proposer", report.proposer},
               {"budget", options.tune.budget},
               {"elapsed", progress.seconds},
               {"trials", progress.trials()},
               {"outcomes", Json::object()},
               {"trials_by_rank", Json::object()},
               {"earlier_trials", report.earlier_trials},
               {"model_calls", progress.model_calls}});
  for (const auto& [outcome, count] : progress.outcomes) json["outcomes"][name_of(outcome)] = count;
  for (const auto& [rank, count] : report.trials_by_rank)
    json["trials_by_rank"][std::to_string(rank)] = count;
  json.update(describe_podium(*report.podium));
  json.update({{"study", study.string()},
               {"remembered", report.remembered ? Json(report.remembered->string()) : Json()},
               {"file", options.output_file ? Json(options.output_file->string()) : Json()},
               {"warnings", report.warnings}});
  return text_of(json);
}

}  // namespace tw::cli
