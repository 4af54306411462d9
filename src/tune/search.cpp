#include "tune/search.h"

#include <algorithm>

#include "support/algorithm.h"
#include "tune/moves.h"

namespace tw::tune {
namespace {

constexpr int kTriesForANewOne = 200;
constexpr double kShareOfKnobMoves = 0.8;
constexpr double kShareOfCrossings = 0.15;
constexpr double kShareOfSecondChances = 0.15;
constexpr double kPullOfTheBest = 0.5;

/// What both searches do: draw until a proposal is new.
class Drawing : public Proposer {
 public:
  explicit Drawing(const Ground& ground) : ground(ground), moves(ground.seed) {
    for (const auto& [id, entry] : ground.history.entries()) {
      if (!entry.outcome) continue;
      tried_.insert(to_string(schedule_of(entry.variant)));
      if (entry.variant.given_knobs) tried_.insert(*entry.variant.given_knobs);
    }
  }

  std::optional<Proposal> propose(bool /*is_idle*/) final {
    std::vector<const Entry*> parents = ground.history.ranking([&](const store::Variant& variant) {
      return variant.id == ground.start ||
             (claims(variant) && ground.history.descends(variant.id, ground.start));
    });
    if (parents.empty()) parents = {&ground.history.at(ground.start)};
    for (int tries = 0; tries < kTriesForANewOne; ++tries) {
      Proposal proposal = draw(parents);
      const Candidate& candidate = proposal.candidate;
      if (tried_.insert(candidate.knobs ? knobs_text(*candidate.knobs) : candidate.schedule).second)
        return proposal;
    }
    return std::nullopt;
  }

 protected:
  /// `parents` are fastest first.
  virtual Proposal draw(const std::vector<const Entry*>& parents) = 0;

  const store::Variant& pick(const std::vector<const Entry*>& parents) {
    return parents[moves.near_front(parents.size(), kPullOfTheBest)]->variant;
  }

  Ground ground;
  Moves moves;

 private:
  std::set<std::string> tried_;
};

class Search final : public Drawing {
 public:
  using Drawing::Drawing;

  [[nodiscard]] std::string name() const override { return "search"; }
  [[nodiscard]] bool claims(const store::Variant& variant) const override { return variant.source.empty(); }

 private:
  Proposal draw(const std::vector<const Entry*>& parents) override {
    std::vector<const Entry*> with_knobs = parents;
    std::erase_if(with_knobs, [](const Entry* entry) { return entry->variant.knobs.empty(); });
    if (with_knobs.empty() || !moves.chance(kShareOfKnobMoves)) {
      const store::Variant& parent = pick(parents);
      return {parent.id,
              {.schedule = to_string(moves.edited(schedule_of(parent), ground.program, ground.target))}};
    }
    const store::Variant& parent = pick(with_knobs);
    Knobs given = parse_knobs(parent.given_knobs.value_or(""));
    if (moves.chance(kShareOfCrossings)) {
      given.merge(parse_knobs(pick(with_knobs).given_knobs.value_or("")));
    } else {
      turn_knobs(parse_knobs(parent.knobs), given);
    }
    return {parent.id, {.knobs = given}};
  }

  using Turn = std::pair<std::string, int64_t>;

  /// Prefers values that are new, or that have paid before on another variant.
  void turn_knobs(const Knobs& present, Knobs& given) {
    const std::set<Turn> paid = turns_that_paid();
    std::vector<double> weights;
    for (const auto& knob : present)
      weights.push_back(1.0 + static_cast<double>(std::ranges::count(paid, knob.first, &Turn::first)));
    // Some knobs only pay together, as the rows and the columns of a tile do.
    for (size_t count = 1 + moves.weighted({7, 2, 1}); count > 0;) {
      const auto& [name, value] = *std::next(present.begin(), moves.weighted(weights));
      const Turn turn{name, moves.neighbour(value)};
      if (!turns_.insert(turn).second && !paid.contains(turn) && !moves.chance(kShareOfSecondChances))
        continue;
      given[name] = turn.second;
      --count;
    }
  }

  /// Those that gave a variant which beat its parent.
  [[nodiscard]] std::set<Turn> turns_that_paid() const {
    const std::map<Id, Entry>& entries = ground.history.entries();
    std::set<Turn> paid;
    for (const auto& [id, entry] : entries) {
      const auto parent = entries.find(entry.variant.parent.value_or(0));
      if (!entry.variant.given_knobs || parent == entries.end() || entry.score >= parent->second.score)
        continue;
      const Knobs before = parse_knobs(parent->second.variant.knobs);
      for (const auto& [name, value] : parse_knobs(*entry.variant.given_knobs)) {
        if (before.contains(name) && before.at(name) != value) paid.emplace(name, value);
      }
    }
    return paid;
  }

  std::set<Turn> turns_;
};

class RandomSearch final : public Drawing {
 public:
  using Drawing::Drawing;

  [[nodiscard]] std::string name() const override { return "random"; }

 private:
  Proposal draw(const std::vector<const Entry*>& parents) override {
    constexpr size_t kMostSteps = 3;
    const store::Variant& parent = pick(parents);
    Schedule schedule = schedule_of(parent);
    Program tree = apply_schedule(ground.program, schedule);
    append(schedule, moves.legal_steps(std::move(tree), ground.target, 1 + moves.below(kMostSteps)));
    return {parent.id, {.schedule = to_string(schedule)}};
  }
};

}  // namespace

std::unique_ptr<Proposer> make_search(const Ground& ground) {
  return std::make_unique<Search>(ground);
}

std::unique_ptr<Proposer> make_random_search(const Ground& ground) {
  return std::make_unique<RandomSearch>(ground);
}

}  // namespace tw::tune
