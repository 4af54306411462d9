#include "tune/finals.h"

#include <algorithm>
#include <cmath>

#include "support/algorithm.h"

namespace tw::tune {
namespace {

constexpr size_t kMostSemifinalists = 6;
constexpr size_t kRivalsInFinal = 4;
constexpr double kShareOfSearch = 0.18;
constexpr int kFewestRounds = 2;
constexpr int kFewestSemifinalRounds = 4;
constexpr int kAmpleRounds = 40;
// Where a CPU's arrays happen to lie favours one variant for as long as the worker lives.
constexpr double kClearlyFasterOnCpu = 1.01;
constexpr double kClearlyFasterOnGpu = 1.003;
// One that is this much slower than the fastest cannot win by luck.
constexpr double kOutOfReach = 1.25;
constexpr double kPatience = 30;  // seconds past the deadline, after which the worker is taken to hang

/// About how long `rivals` like this one take to be loaded, checked twice and sampled.
double seconds_to_time(const Entry& entry, const Field& field, size_t rivals, int rounds) {
  constexpr double kShortestSample = 0.035;
  const double call = quantile(entry.samples, 0.5);
  const double sample = kShortestSample + call + std::min(call, 0.1);
  return static_cast<double>(rivals) * (std::max(field.trial_seconds / 2, 2 * call) + rounds * sample);
}

class Finals {
 public:
  Finals(Lab& lab, Ledger& ledger, const Field& field, double deadline,
         const std::function<bool()>& wants_stop)
      : lab_(lab),
        ledger_(ledger),
        history_(ledger.history()),
        field_(field),
        deadline_(deadline),
        wants_stop_(wants_stop) {}

  Podium hold() {
    const std::optional<Id> champion = pick_champion();
    Podium podium{.recipe = from_search(field_.recipe), .winner = from_search(field_.automatic)};
    if (champion) podium.champion = from_search(*champion);
    if (wants_stop_() || !has_time(field_.recipe, 2, kFewestRounds / 2, deadline_)) return podium;

    std::vector<Id> finalists{field_.recipe};
    append_unique(finalists, field_.automatic);
    if (champion && has_time(*champion, 1, kFewestRounds, deadline_)) append_unique(finalists, *champion);
    const std::optional<Standings> standings = compare(finalists, deadline_, true);
    if (!standings || standings->results.front().outcome != Outcome::Right) return podium;
    if (champion && !std::isfinite(history_.at(*champion).score)) podium.champion.reset();
    read_final(finalists, *standings, podium);
    return podium;
  }

 private:
  [[nodiscard]] bool has_time(Id variant, size_t rivals, int rounds, double deadline) const {
    return now() + seconds_to_time(history_.at(variant), field_, rivals, rounds) < deadline;
  }

  [[nodiscard]] Finalist from_search(Id variant) const {
    const Entry& entry = history_.at(variant);
    return {entry.variant, {entry.samples}, history_.at(field_.recipe).score / entry.score};
  }

  std::optional<Id> pick_champion() {
    if (field_.proposals.empty()) return std::nullopt;
    const Entry& fastest = *field_.proposals.front();
    const double halfway = (now() + deadline_) / 2;
    std::vector<Id> semifinalists;
    for (const Entry* entry : field_.proposals) {
      const size_t count = semifinalists.size() + 1;
      if (count > kMostSemifinalists || entry->score > kOutOfReach * fastest.score ||
          !has_time(entry->variant.id, count, kFewestSemifinalRounds, halfway))
        break;
      semifinalists.push_back(entry->variant.id);
    }
    const std::optional<Standings> standings =
        semifinalists.size() > 1 && !wants_stop_() ? compare(semifinalists, halfway, false) : std::nullopt;
    if (!standings) return fastest.variant.id;
    std::optional<size_t> best;
    for (size_t i = 0; i < semifinalists.size(); ++i) {
      const Result& result = standings->results[i];
      if (result.outcome != Outcome::Right) continue;
      if (!best || speed_ratio({result.samples}, {standings->results[*best].samples}) > 1) best = i;
    }
    return best ? std::optional(semifinalists[*best]) : std::nullopt;
  }

  /// In the study, the first is the rival of the others.
  std::optional<Standings> compare(const std::vector<Id>& variants, double deadline, bool with_peer) {
    Comparison comparison{.deadline = deadline, .with_peer = with_peer};
    for (const Id id : variants) {
      const store::Variant& variant = history_.at(id).variant;
      comparison.candidates.push_back({.schedule = variant.schedule, .source = variant.source});
    }
    std::optional<Standings> standings = lab_.compare(comparison, deadline - now() + kPatience, wants_stop_);
    for (size_t i = 0; standings && i < variants.size(); ++i) {
      Result result{.outcome = standings->results[i].outcome,
                    .reason = standings->results[i].reason,
                    .samples = standings->results[i].samples};
      if (i > 0 && result.outcome == Outcome::Right)
        result.rival_samples = standings->results.front().samples;
      ledger_.add(variants[i], result, variants.front(), true);
    }
    return standings;
  }

  void read_final(const std::vector<Id>& finalists, const Standings& standings, Podium& podium) const {
    std::map<Id, Finalist> right;
    for (size_t i = 0; i < finalists.size(); ++i) {
      if (standings.results[i].outcome != Outcome::Right) continue;
      const Timing timing{standings.results[i].samples};
      Finalist& finalist = right[finalists[i]] = {history_.at(finalists[i]).variant, timing,
                                                  speed_ratio(timing, {standings.results.front().samples})};
      if (!standings.peer.name.empty()) finalist.peer_ratio = speed_ratio(timing, {standings.peer.samples});
    }
    podium.recipe = right.at(field_.recipe);
    podium.winner = right.contains(field_.automatic) ? right.at(field_.automatic) : podium.recipe;
    if (podium.champion && right.contains(podium.champion->variant.id))
      podium.champion = right.at(podium.champion->variant.id);
    const double margin = lab_.setting().threads == 0 ? kClearlyFasterOnGpu : kClearlyFasterOnCpu;
    for (const auto& [id, finalist] : right) {
      const double ratio = assured_ratio(finalist.timing.samples, podium.winner.timing.samples);
      if (finalist.variant.source.empty() && ratio > margin) podium.winner = finalist;
    }
    podium.peer = standings.peer;
    podium.was_retimed = true;
  }

  Lab& lab_;
  Ledger& ledger_;
  const History& history_;
  const Field& field_;
  double deadline_;
  const std::function<bool()>& wants_stop_;
};

}  // namespace

double seconds_for_finals(const History& history, const Field& field, double search_seconds) {
  const Entry& recipe = history.at(field.recipe);
  return std::clamp(kShareOfSearch * search_seconds,
                    seconds_to_time(recipe, field, kRivalsInFinal, 2 * kFewestRounds),
                    seconds_to_time(recipe, field, kMostSemifinalists + kRivalsInFinal, kAmpleRounds));
}

Podium hold_finals(Lab& lab, Ledger& ledger, const Field& field, double deadline,
                   const std::function<bool()>& wants_stop) {
  return Finals(lab, ledger, field, deadline, wants_stop).hold();
}

}  // namespace tw::tune
