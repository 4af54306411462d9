#include "server/replies.h"

#include <nlohmann/json.hpp>

#include "server/examples.h"
#include "server/machine.h"
#include "support/files.h"
#include "support/text.h"

namespace tw::server {
namespace {

template <typename Value>
Json nullable(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <typename Range, typename Convert>
Json array_of(const Range& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json form_json(const KernelForm& form) {
  return {{"name", form.name},          {"domain", form.domain}, {"instructions", form.instructions},
          {"types", form.types},        {"sizes", form.sizes},   {"target", form.target},
          {"precision", form.precision}};
}

Json array_json(const ArrayArgument& array) {
  return {{"name", array.name},
          {"type", name_of(array.type)},
          {"shape", array_of(array.view ? array.view->shape : array.shape,
                             [](const Expr& length) { return to_string(length); })},
          {"is_output", array.written}};
}

Json result_json(Id setting, const Reading& reading, const TreeNode& node, const Yardstick& yardstick) {
  const auto over_time = [&](double amount) {
    return amount > 0 && reading.seconds > 0 ? Json(amount / *reading.seconds) : Json();
  };
  return {{"setting", setting},
          {"outcome", name_of(reading.outcome)},
          {"reason", reading.reason},
          {"seconds", nullable(reading.seconds)},
          {"flops", over_time(yardstick.operations)},
          {"share_of_peak", over_time(node.uses_tensor_cores ? yardstick.tensor_roofline_seconds
                                                             : yardstick.roofline_seconds)},
          {"peer_ratio", over_time(yardstick.peer_seconds)},
          {"run", nullable(reading.run)}};
}

Json setting_json(Id id, const MeasuredSetting& measured) {
  const auto& [setting, yardstick] = measured;
  std::string sizes;
  for (const char letter : setting.numbers) sizes += letter == ',' ? ", " : std::string(1, letter);
  return {{"id", id},
          {"device", setting.device},
          {"target", setting.target},
          {"threads", setting.threads},
          {"sizes", sizes},
          {"precision", setting.precision},
          {"peer", yardstick.peer_seconds > 0
                       ? Json{{"name", yardstick.peer}, {"seconds", yardstick.peer_seconds}}
                       : Json()},
          {"why_no_peer", yardstick.peer_seconds > 0 ? "" : yardstick.why_no_peer}};
}

Json tuning_json(const TuningState& state) {
  Json request{{"start", state.start}, {"budget", state.budget}, {"strategy", name_of(state.strategy)}};
  if (needs_model(state.strategy)) request["model"] = {{"name", state.model}, {"endpoint", state.endpoint}};
  const auto point_json = [](const TuningState::Point& point) {
    return Json{{"at", point.at}, {"variant", point.variant}, {"seconds", point.seconds}};
  };
  return {{"stage", state.stage},
          {"request", request},
          {"seconds", state.seconds},
          {"trials", state.trials},
          {"model_calls", state.model_calls},
          {"points", array_of(state.points, point_json)},
          {"best", nullable(state.best)},
          {"speedup", state.speedup},
          {"messages", state.messages}};
}

std::string note_on(const Changes::Bench& bench) {
  if (!bench.activity.trouble.empty()) return "Timing has failed: " + bench.activity.trouble;
  const std::optional<std::string>& why = bench.facts.why_simulated;
  return why ? "Variants are checked in the simulator at small sizes, and not timed: " + *why : "";
}

Json bench_json(const Changes::Bench& bench) {
  const auto& [facts, activity, settings] = bench;
  return {{"study_file", facts.opening.study.string()},
          {"kernel_text", facts.opening.problem.text},
          {"form", form_json(facts.form)},
          {"settings",
           array_of(settings, [](const auto& entry) { return setting_json(entry.first, entry.second); })},
          {"setting", facts.setting},
          {"start", facts.start},
          {"mode", facts.why_simulated ? "simulated" : "runs"},
          {"note", note_on(bench)},
          {"can_profile", facts.can_profile},
          {"measuring", activity.queue.in_hand},
          {"waiting", activity.queue.waiting},
          {"tuner", activity.tuning ? tuning_json(*activity.tuning) : Json()}};
}

Json listing_json(const std::optional<Listing>& listing) {
  if (!listing) return {};
  const auto span_json = [](const Span& span) {
    return Json{{"kind", kPlaceKinds.at(static_cast<size_t>(span.place.kind))},
                {"name", span.place.name},
                {"statement", span.place.statement},
                {"from", span.from},
                {"to", span.to}};
  };
  return {{"language", listing->language},
          {"text", listing->text},
          {"spans", array_of(listing->spans, span_json)},
          {"first_line", listing->first_line}};
}

Json choice_json(const Choice& choice) {
  std::vector<std::string> steps;
  for (const Step& step : choice.steps) steps.push_back(to_string(step));
  return {{"label", choice.label},
          {"steps", join(steps, "\n")},
          {"advice", choice.advice},
          {"refusal", choice.refusal ? json_of(*choice.refusal) : Json()}};
}

}  // namespace

Json catalog_json(const Preferences& preferences) {
  const tune::Problem preferred = preferred_problem(preferences);
  const Target target = target_of(preferred);
  const auto example_json = [&](Example example) {
    example.problem.target = preferred.target;
    example.problem.precision = preferred.precision;
    return Json{{"title", example.title},
                {"summary", example.summary},
                {"form", form_json(form_of(example.problem))}};
  };
  const auto target_json = [](const TargetChoice& choice) {
    return Json{{"name", choice.name}, {"description", choice.description}, {"runs_here", choice.runs_here}};
  };
  const auto step_json = [](const StepHelp& step) {
    return Json{{"name", step.name}, {"usage", step.usage}, {"summary", step.summary}};
  };
  const bool has_key = std::ranges::any_of(tune::kKeyVariables,
                                           [](const char* name) { return environment(name).has_value(); });
  return {
      {"version", preferences.version},
      {"examples", array_of(examples_for(target), example_json)},
      {"targets", array_of(target_choices(target), target_json)},
      {"steps", array_of(step_help(), step_json)},
      {"model",
       {{"name", preferences.model.name}, {"endpoint", preferences.model.endpoint}, {"has_key", has_key}}}};
}

Json json_of(const std::vector<Mistake>& mistakes) {
  return array_of(mistakes, [](const Mistake& mistake) {
    return Json{{"field", mistake.field},
                {"line", mistake.where.line},
                {"column", mistake.where.column},
                {"message", mistake.message},
                {"is_warning", mistake.is_warning}};
  });
}

Json json_of(const FormCheck& check) {
  const Signature signature = check.signature.value_or(Signature{});
  return {{"mistakes", json_of(check.mistakes)},
          {"sizes", needed_numbers(signature)},
          {"arrays", array_of(signature.arrays, array_json)}};
}

Json variants_json(const Changes& changes) {
  return array_of(changes.nodes, [&](const TreeNode& node) {
    const auto reading_json = [&](const auto& entry) {
      return result_json(entry.first, entry.second, node, changes.bench->settings.at(entry.first).yardstick);
    };
    return Json{{"id", node.id},
                {"parent", nullable(node.parent)},
                {"steps", node.added_steps},
                {"steps_dropped", node.dropped_steps},
                {"knobs", node.knobs},
                {"proposer", node.proposer},
                {"name", node.labels.name},
                {"hidden", node.labels.is_hidden},
                {"deleted", node.labels.is_deleted},
                {"results", array_of(node.readings, reading_json)}};
  });
}

Json json_of(const Changes& changes) {
  return {{"revision", changes.revision},
          {"is_whole", changes.is_whole},
          {"bench", changes.bench ? bench_json(*changes.bench) : Json()},
          {"variants", variants_json(changes)}};
}

Json json_of(const VariantView& view) {
  const Json profile = Json::parse(view.profile, nullptr, false);
  return {{"id", view.id},
          {"schedule", view.schedule},
          {"tree", listing_json(view.tree)},
          {"source", listing_json(view.source)},
          {"problem", view.problem},
          {"comment", view.comment},
          {"profile", profile.is_discarded() ? Json() : profile}};
}

Json json_of(const Menu& menu) {
  return array_of(menu, [](const Offer& offer) {
    return Json{{"title", offer.title},
                {"explanation", offer.explanation},
                {"choices", array_of(offer.choices, choice_json)}};
  });
}

Json json_of(const Refusal& refusal) {
  return {{"step", to_string(refusal.step)},
          {"line", refusal.step.origin.line},
          {"column", refusal.step.origin.column},
          {"reason", refusal.reason},
          {"remedy", refusal.remedy}};
}

}  // namespace tw::server
