#include "tune/moves.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "support/algorithm.h"
#include "tune/offers.h"

namespace tw::tune {
namespace {

constexpr int64_t kLargestCount = 8;
constexpr int kTriesForAStep = 24;

/// Where the number starts in "16" or "pad=4", and its value.
std::optional<std::pair<size_t, int64_t>> number_in(const std::string& word) {
  const size_t start = word.find('=') + 1;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data() + start, word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return std::pair(start, value);
}

}  // namespace

size_t Moves::weighted(const std::vector<double>& weights) {
  return std::discrete_distribution<size_t>(weights.begin(), weights.end())(engine_);
}

size_t Moves::near_front(size_t limit, double probability) {
  return std::geometric_distribution<size_t>(probability)(engine_) % limit;
}

int64_t Moves::neighbour(int64_t value) {
  const auto one_of = [&](std::initializer_list<int64_t> values) {
    return values.begin()[below(values.size())];
  };
  if (value <= 0) return one_of({1, 1, 1, 1, 8});
  if (value == 1) return one_of({0, 0, 2, 2, 4});
  if (value <= kLargestCount) return one_of({value - 1, value + 1, value / 2, value * 2});
  const int64_t scaled = one_of({value / 4, value / 3, value / 2, value / 2, value * 2 / 3, value * 3 / 4,
                                 value * 3 / 2, value * 2, value * 2, value * 4});
  // An exact share of a length that was balanced is balanced too. Other sizes had better be round.
  const bool is_exact = value % scaled == 0 || scaled % value == 0;
  const auto granule = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(scaled)) / 2);
  return is_exact && chance(0.7) ? scaled : (scaled + granule / 2) / granule * granule;
}

Schedule Moves::legal_steps(Program program, const Target& target, size_t count) {
  Schedule steps;
  while (steps.size() < count) {
    // The kind is drawn first, or those with the most forms would crowd out the rest.
    std::map<std::string, Schedule> by_kind;
    for (Offer& offer : make_offers(program, target)) by_kind[offer.step.words.front()].push_back(offer.step);
    const size_t before = steps.size();
    for (int tries = 0; tries < kTriesForAStep && steps.size() == before && !by_kind.empty(); ++tries) {
      const Schedule& kind = std::next(by_kind.begin(), below(by_kind.size()))->second;
      const Step& step = kind[below(kind.size())];
      auto result = try_steps(program, {step});
      if (std::holds_alternative<Refusal>(result)) continue;
      program = std::get<Program>(std::move(result));
      steps.push_back(step);
    }
    if (steps.size() == before) break;
  }
  return steps;
}

Schedule Moves::edited(Schedule schedule, const Program& program, const Target& target) {
  enum Edit : uint8_t { Append, Insert, Drop, Number, Loops };
  switch (schedule.empty() ? size_t{Append} : weighted({3, 1, 2, 4, 2})) {
    case Append: add_steps(schedule, schedule.size(), program, target); break;
    case Insert: add_steps(schedule, below(schedule.size()), program, target); break;
    // The last steps are the least likely to have others that hang on them.
    case Drop: schedule.erase(schedule.end() - 1 - near_front(schedule.size(), 0.15)); break;
    case Number: change_number(schedule); break;
    default: change_loops(schedule); break;
  }
  return schedule;
}

/// Steps of one kind often have to agree, as the lanes of several `vectorize` do, so they may change
/// together.
void Moves::change_number(Schedule& schedule) {
  std::vector<std::pair<const Step*, std::string*>> places;
  for (Step& step : schedule) {
    for (std::string& word : step.words) {
      if (number_in(word)) places.emplace_back(&step, &word);
    }
  }
  if (places.empty()) return;
  const auto [chosen_step, chosen_word] = places[below(places.size())];
  const std::string before = *chosen_word;
  const auto [start, value] = *number_in(before);
  const std::string after = before.substr(0, start) + std::to_string(neighbour(value));
  const bool changes_all = chance(0.5);
  for (const auto& [step, word] : places) {
    const bool is_alike = *word == before && step->words.front() == chosen_step->words.front();
    if (word == chosen_word || (changes_all && is_alike)) *word = after;
  }
}

/// Swaps two neighbours in a `reorder`, or changes how `parallel` hands out its iterations.
void Moves::change_loops(Schedule& schedule) {
  std::vector<Step*> steps;
  for (Step& step : schedule) {
    if (step.words.front() == "parallel" || (step.words.front() == "reorder" && step.words.size() > 2))
      steps.push_back(&step);
  }
  if (steps.empty()) return;
  std::vector<std::string>& words = steps[below(steps.size())]->words;
  if (words.front() == "reorder") {
    const size_t first = 1 + below(words.size() - 2);
    std::swap(words[first], words[first + 1]);
  } else if (words.back() == "dynamic") {
    words.pop_back();
  } else {
    words.emplace_back("dynamic");
  }
}

void Moves::add_steps(Schedule& schedule, size_t place, const Program& program, const Target& target) {
  auto tree = try_steps(program, Schedule(schedule.begin(), schedule.begin() + place));
  if (std::holds_alternative<Refusal>(tree)) return;
  const Schedule steps = legal_steps(std::get<Program>(std::move(tree)), target, 1 + near_front(3, 0.6));
  schedule.insert(schedule.begin() + place, steps.begin(), steps.end());
}

}  // namespace tw::tune
