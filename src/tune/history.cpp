#include "tune/history.h"

#include <algorithm>
#include <set>
#include <utility>

#include "measure/stopwatch.h"

namespace tw::tune {
namespace {

double ratio_at(double share, const std::vector<double>& ours, const std::vector<double>& theirs) {
  std::vector<double> ratios(ours.size());
  std::ranges::transform(theirs, ours, ratios.begin(), std::divides());
  return quantile(ratios, share);
}

/// A win has to be convincing, or luck would pile up from one leader to the next. A loss gets the benefit of
/// the doubt, since whatever disturbs a sample only ever lengthens it.
double credited_ratio(const store::Trial& trial) {
  const double cautious = cautious_ratio(trial.samples, trial.rival_samples);
  const double at_best = quantile(trial.rival_samples, 0) / quantile(trial.samples, 0);
  return std::max(cautious, std::min(at_best, 1.0));
}

}  // namespace

Schedule schedule_of(const store::Variant& variant) {
  return parse_schedule(Source("schedule", variant.schedule));
}

double cautious_ratio(const std::vector<double>& ours, const std::vector<double>& theirs) {
  return ratio_at(1.0 / 3, ours, theirs);
}

double assured_ratio(const std::vector<double>& ours, const std::vector<double>& theirs) {
  constexpr double kDeviations = 2.33;  // of the sign test
  const double share = 0.5 - kDeviations / (2 * std::sqrt(static_cast<double>(ours.size())));
  return ratio_at(std::clamp(share, 0.0, 1.0 / 3), ours, theirs);
}

History::History(store::Study& study, Id setting) {
  for (const store::Variant& variant : study.variants()) {
    if (!variant.is_deleted) note(variant);
  }
  for (const store::Trial& trial : study.trials()) {
    if (trial.setting == setting && entries_.contains(trial.variant)) note(trial);
  }
}

void History::note(const store::Variant& variant) {
  entries_[variant.id].variant = variant;
}

void History::note(const store::Trial& trial) {
  Entry& entry = entries_.at(trial.variant);
  entry.outcome = trial.outcome;
  entry.reason = trial.reason;
  entry.samples = trial.samples;
  if (!trial.code.empty()) entry.code = trial.code;
  if (trial.outcome != Outcome::Right || trial.samples.empty()) {
    entry.score = INFINITY;
    return;
  }
  const auto rival = entries_.find(trial.rival.value_or(0));
  const bool is_paired = rival != entries_.end() && std::isfinite(rival->second.score) &&
                         trial.rival_samples.size() == trial.samples.size();
  if (is_paired) {
    const double before = std::exchange(entry.score, rival->second.score / credited_ratio(trial));
    entry.rival = trial.rival;
    if (std::isfinite(before)) rescale_followers(trial.variant, entry.score / before);
  } else if (!std::isfinite(entry.score)) {  // otherwise others' scores hang on the one that it has
    entry.score = quantile(trial.samples, 0.5);
  }
}

void History::rescale_followers(Id variant, double factor) {
  // The variant's new rival may have hung on it, and is now the ground that it stands on.
  std::set<Id> seen{variant, at(variant).rival.value_or(variant)};
  for (std::vector<Id> pending{variant}; !pending.empty();) {
    const Id leader = pending.back();
    pending.pop_back();
    for (auto& [id, entry] : entries_) {
      if (entry.rival != leader || !seen.insert(id).second) continue;
      entry.score *= factor;
      pending.push_back(id);
    }
  }
}

bool History::descends(Id variant, Id ancestor) const {
  // The count ends the walk in a file that was tampered with.
  for (size_t steps = entries_.size(); steps > 0 && variant != ancestor && entries_.contains(variant);
       --steps)
    variant = at(variant).variant.parent.value_or(0);
  return variant == ancestor;
}

std::vector<const Entry*> History::ranking(const std::function<bool(const store::Variant&)>& wanted) const {
  std::vector<const Entry*> ranked;
  for (const auto& [id, entry] : entries_) {
    if (std::isfinite(entry.score) && wanted(entry.variant)) ranked.push_back(&entry);
  }
  std::ranges::stable_sort(ranked, {}, &Entry::score);
  return ranked;
}

}  // namespace tw::tune
