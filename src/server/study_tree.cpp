#include "server/study_tree.h"

#include <sstream>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"
#include "tune/history.h"

namespace tw::server {
namespace {

std::vector<std::string> steps_as_text(const store::Variant& variant) {
  try {
    std::vector<std::string> steps;
    for (const Step& step : tune::schedule_of(variant)) steps.push_back(to_string(step));
    return steps;
  } catch (const Error&) {
    return {variant.schedule};
  }
}

std::vector<std::string> knobs_in(const std::string& text) {
  std::vector<std::string> knobs;
  std::istringstream stream(text);
  for (std::string knob; std::getline(stream, knob, ',');) knobs.push_back(knob);
  return knobs;
}

/// Each of `others` cancels one equal item.
std::vector<std::string> without(const std::vector<std::string>& items,
                                 const std::vector<std::string>& others) {
  std::multiset<std::string_view> open(others.begin(), others.end());
  std::vector<std::string> rest;
  for (const std::string& item : items) {
    if (open.extract(item).empty()) rest.push_back(item);
  }
  return rest;
}

bool has_tensor_step(const std::vector<std::string>& steps) {
  return std::ranges::any_of(steps, [](const std::string& step) { return step.starts_with("tensorize "); });
}

}  // namespace

bool uses_tensor_cores(const store::Variant& variant) {
  return has_tensor_step(steps_as_text(variant));
}

std::optional<std::string> why_no_schedule(const store::Variant& variant) {
  if (!variant.source.empty())
    return "it is a model's own source, which only `tilewright tune --rewrite-source` runs";
  if (variant.schedule.empty() && !variant.given_knobs.value_or("").empty())
    return "the recipe refused its knobs";
  return std::nullopt;
}

bool StudyTree::refresh(int64_t revision) {
  const int64_t edition = study_.edition();
  if (edition == edition_) return false;
  // In this order, so that a trial's variant and setting are there, whatever is written meanwhile.
  const std::vector<store::Trial> trials = study_.trials(last_trial_);
  for (const store::Variant& variant : study_.variants(nodes_.empty() ? 0 : nodes_.rbegin()->first))
    add(variant, revision);
  refresh_labels(revision);
  refresh_settings(revision);
  for (const store::Trial& trial : trials) {
    last_trial_ = trial.id;
    if (!nodes_.contains(trial.variant) || !settings_.contains(trial.setting)) continue;
    const bool is_timed = trial.outcome == store::Outcome::Right && !trial.samples.empty();
    TreeNode& node = nodes_.at(trial.variant);
    node.readings[trial.setting] = {trial.outcome, trial.reason,
                                    is_timed ? std::optional(quantile(trial.samples, 0.5)) : std::nullopt,
                                    trial.run};
    node.revision = revision;
  }
  edition_ = edition;
  return true;
}

void StudyTree::add(const store::Variant& variant, int64_t revision) {
  TreeNode node{.id = variant.id, .proposer = variant.proposer, .revision = revision};
  Content content{steps_as_text(variant), variant.knobs};
  if (!nodes_.empty()) {
    // It stays a tree even if the file was tampered with.
    node.parent = nodes_.contains(variant.parent.value_or(0)) ? *variant.parent : nodes_.begin()->first;
    const Content& parent = contents_.at(*node.parent);
    node.added_steps = without(content.steps, parent.steps);
    node.dropped_steps = parent.steps.size() + node.added_steps.size() - content.steps.size();
    node.knobs = variant.source.empty()
                     ? join(without(knobs_in(variant.given_knobs.value_or("")), knobs_in(parent.knobs)), ", ")
                     : "source";
  }
  node.uses_tensor_cores = has_tensor_step(content.steps);
  nodes_.emplace(variant.id, std::move(node));
  contents_.emplace(variant.id, std::move(content));
}

void StudyTree::refresh_labels(int64_t revision) {
  std::map<Id, store::Labels> all = study_.labels();
  for (auto& [id, node] : nodes_) {
    store::Labels labels = all.contains(id) ? std::move(all.at(id)) : store::Labels{};
    // A tuner that is under way goes on adding below a variant that was deleted.
    labels.is_deleted |= node.parent && nodes_.at(*node.parent).labels.is_deleted;
    if (labels == node.labels) continue;
    node.labels = std::move(labels);
    node.revision = revision;
  }
}

void StudyTree::refresh_settings(int64_t revision) {
  for (const auto& [id, setting] : study_.settings()) {
    MeasuredSetting fresh{setting, read_yardstick(study_, id)};
    if (fresh.yardstick.figures() != settings_[id].yardstick.figures()) {
      for (auto& [variant, node] : nodes_) {
        if (node.readings.contains(id)) node.revision = revision;
      }
    }
    settings_[id] = std::move(fresh);
  }
}

}  // namespace tw::server
