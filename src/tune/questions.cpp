#include "tune/questions.h"

#include <algorithm>

#include "analysis/counts.h"
#include "measure/stopwatch.h"
#include "support/algorithm.h"
#include "support/text.h"
#include "tune/offers.h"

namespace tw::tune {
namespace {

constexpr size_t kMostAttemptsShown = 6;
constexpr size_t kLongestReason = 600;
constexpr size_t kMostOffersJudged = 48;
constexpr size_t kMostOffersShown = 12;

/// Of the named steps, or of all if there are no names.
std::vector<StepHelp> steps_among(const std::vector<std::string>& names) {
  std::vector<StepHelp> steps = step_help();
  std::erase_if(steps, [&](const StepHelp& step) { return !names.empty() && !contains(names, step.name); });
  return steps;
}

std::string manual_of(const std::vector<StepHelp>& steps) {
  std::vector<std::string> lines;
  for (const StepHelp& step : steps) lines.push_back(fmt::format("{}  -- {}", step.usage, step.summary));
  return join(lines, "\n");
}

std::vector<std::string> step_names(const std::vector<StepHelp>& steps) {
  std::vector<std::string> names;
  for (const StepHelp& step : steps) names.emplace_back(step.name);
  return names;
}

std::vector<std::string> lines_of(const Schedule& schedule) {
  std::vector<std::string> lines;
  for (const Step& step : schedule) lines.push_back(to_string(step));
  return lines;
}

/// "undo 2; split i 4", or for source just that it was rewritten.
std::string change_between(const store::Variant& parent, const store::Variant& child) {
  if (!child.source.empty()) return "a rewrite";
  const std::vector<std::string> before = lines_of(schedule_of(parent));
  const std::vector<std::string> after = lines_of(schedule_of(child));
  const auto [undone, added] = std::ranges::mismatch(before, after);
  std::vector<std::string> parts(added, after.end());
  if (undone != before.end()) parts.insert(parts.begin(), fmt::format("undo {}", before.end() - undone));
  return join(parts, "; ");
}

}  // namespace

Questions::Questions(const Ground& ground, const Problem& problem, const ModelOptions& options)
    : ground_(ground),
      prompts_(options.prompts),
      section_(options.rewrites_source ? "source" : "steps"),
      constants_(figures_of(ground.target)),
      operations_(count_work(ground.program).operations.value_or(Count{}).value),
      moves_(ground.seed) {
  const store::Setting setting = setting_record(problem, ground.target);
  constants_.insert({{"kernel", problem.text}, {"sizes", setting.numbers}, {"device", setting.device}});
  constants_["machine"] = prompts_.fill("machine.txt", ground.target.is_gpu ? "gpu" : "cpu", constants_);
  constants_["rules"] = prompts_.fill("rules.txt", ground.target.is_gpu ? "gpu" : "cpu", constants_);
  std::vector<std::string> descriptions;
  for (const std::string& primitive : primitives())
    descriptions.push_back(primitive + ": " +
                           prompts_.fill(primitive + "/description.txt", section_, constants_));
  constants_["primitives"] = join(descriptions, "\n");

  which_primitives(ground.start);
  for (const std::string& primitive : primitives()) apply_primitive(ground.start, primitive);
  for (const bool thinks_aloud : {false, true}) optimise(ground.start, thinks_aloud);
}

Question Questions::which_primitives(Id variant) {
  return question("choose.txt", values_for(variant), choice_schema(primitives(), kMostPrimitivesAtOnce));
}

Question Questions::apply_primitive(Id variant, const std::string& primitive) {
  const store::Variant& shown = ground_.history.at(variant).variant;
  const std::vector<StepHelp> steps = steps_among(prompts_.words_of(primitive + "/description.txt", "names"));
  PromptValues values = values_for(variant);
  values["primitive"] = primitive;
  values["description"] = prompts_.fill(primitive + "/description.txt", section_, constants_);
  values["hint"] =
      prompts_.fill(fmt::format("{}/{}.txt", primitive, platform_of(ground_.target)), section_, constants_);
  values["manual"] = manual_of(steps);
  if (!shown.source.empty()) return question("meta.txt", values, "");
  const std::vector<std::string> legal = some_legal_steps(shown, step_names(steps));
  values["legal_steps"] = legal.empty() ? "(none)" : join(legal, "\n");
  values["example"] = legal.empty() ? "split i 4" : legal.front();
  std::vector<std::string> allowed = step_names(steps);
  append_unique(allowed, std::string("split"));  // every primitive may need a loop to be cut first
  return question("meta.txt", values, steps_schema(allowed, schedule_of(shown).size(), false));
}

Question Questions::optimise(Id variant, bool thinks_aloud) {
  PromptValues values = values_for(variant);
  values["manual"] = manual_of(step_help());
  const bool is_source = !ground_.history.at(variant).variant.source.empty();
  return question(thinks_aloud ? "cot.txt" : "plain.txt", values,
                  is_source ? "" : steps_schema(step_names(step_help()), 0, thinks_aloud));
}

Question Questions::question(const std::string& file, const PromptValues& values,
                             const std::string& schema) const {
  return {prompts_.fill("system.txt", section_, values), prompts_.fill(file, section_, values), schema};
}

PromptValues Questions::values_for(Id variant) const {
  const Entry& entry = ground_.history.at(variant);
  const Schedule schedule = schedule_of(entry.variant);
  PromptValues values = constants_;
  values["schedule"] = schedule.empty() ? "(none)" : join(lines_of(schedule), "\n");
  values["tree"] = to_string(apply_schedule(ground_.program, schedule));
  values["source"] = entry.variant.source;
  values["measurement"] = describe_outcome(entry);
  values["attempts"] = attempts_on(variant);
  values["state"] = prompts_.fill("state.txt", section_, values);
  return values;
}

std::string Questions::describe_outcome(const Entry& entry) const {
  if (!entry.outcome) return "not measured";
  if (entry.samples.empty())
    return fmt::format("{}: {}", name_of(*entry.outcome), entry.reason.substr(0, kLongestReason));
  const double seconds = quantile(entry.samples, 0.5);
  return fmt::format("{:.4g} ms, {:.4g} GFLOP/s", 1e3 * seconds, 1e-9 * operations_ / seconds);
}

std::string Questions::attempts_on(Id variant) const {
  const store::Variant& parent = ground_.history.at(variant).variant;
  std::vector<std::string> lines;
  for (const auto& [id, entry] : ground_.history.entries()) {
    // Only what came of a model's answers: the recipe is a child of the root too, and would give itself away.
    if (entry.variant.parent == variant && entry.variant.exchange && entry.outcome)
      lines.push_back(
          fmt::format("- {} => {}", change_between(parent, entry.variant), describe_outcome(entry)));
  }
  lines.erase(lines.begin(), lines.end() - std::min(lines.size(), kMostAttemptsShown));
  if (const auto lapses = lapses_.find(variant); lapses != lapses_.end())
    lines.push_back("- " + lapses->second);
  return lines.empty() ? "(none)" : join(lines, "\n");
}

std::vector<std::string> Questions::some_legal_steps(const store::Variant& variant,
                                                     const std::vector<std::string>& names) {
  const Program tree = apply_schedule(ground_.program, schedule_of(variant));
  std::vector<Offer> offers = make_offers(tree, ground_.target);
  std::erase_if(offers, [&](const Offer& offer) { return !contains(names, offer.step.words.front()); });
  moves_.shuffle(offers);
  offers.resize(std::min(offers.size(), kMostOffersJudged));
  std::vector<std::string> lines;
  for (const Offer& offer : judge_offers(tree, std::move(offers))) {
    if (!offer.refusal && lines.size() < kMostOffersShown) lines.push_back(to_string(offer.step));
  }
  return lines;
}

}  // namespace tw::tune
