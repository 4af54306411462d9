// Small random changes to knobs and schedules. They know no knob by name, and few steps.
#pragma once

#include <algorithm>
#include <random>

#include "recipes/plan.h"

namespace tw::tune {

class Moves {
 public:
  explicit Moves(uint64_t seed) : engine_(seed) {}

  bool chance(double probability) { return std::bernoulli_distribution(probability)(engine_); }
  size_t below(size_t limit) { return engine_() % limit; }
  size_t weighted(const std::vector<double>& weights);
  /// 0 with the given probability, and each next place less often by as much.
  size_t near_front(size_t limit, double probability);
  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    std::shuffle(items.begin(), items.end(), engine_);
  }

  /// Another value for a flag, a count or the size of a tile; which of them it is shows only in its size.
  int64_t neighbour(int64_t value);

  /// Up to `count` legal steps in a row, for a tree as it stands.
  Schedule legal_steps(Program program, const Target& target, size_t count);

  /// With a number changed, loops swapped, or steps dropped or added. It may be illegal, or the same.
  /// `program` is unscheduled.
  Schedule edited(Schedule schedule, const Program& program, const Target& target);

 private:
  void change_number(Schedule& schedule);
  void change_loops(Schedule& schedule);
  void add_steps(Schedule& schedule, size_t place, const Program& program, const Target& target);

  std::mt19937_64 engine_;
};

}  // namespace tw::tune
