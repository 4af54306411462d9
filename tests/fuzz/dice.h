// Seeded choices for the fuzzer.
#pragma once

#include <random>
#include <vector>

namespace tw {

/// Gives the same numbers with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }
  bool one_in(size_t odds) { return below(odds) == 0; }
  template <typename Item>
  Item pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }
  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }
  template <typename Item>
  std::vector<Item> shuffled(std::vector<Item> items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
    return items;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tw
