// Systems of linear constraints over numbered integer unknowns: the layer between expressions and isl.
//
// Loop nests give systems with many unknowns, most of which have plain bounds. isl pays for each of them
// in a multiple-precision tableau, so `solve` first removes every unknown that can be removed exactly (the
// easy cases of Pugh's Omega test) and hands isl the rest, which is usually nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace tw {

/// A value for each unknown.
using Point = std::vector<int64_t>;

/// The arithmetic throws an Error if it overflows.
struct Row {
  struct Term {
    size_t unknown = 0;
    int64_t coefficient = 0;
    friend bool operator==(const Term&, const Term&) = default;
  };

  std::vector<Term> terms;  // by rising unknown; no coefficient is 0
  int64_t constant = 0;

  [[nodiscard]] int64_t coefficient(size_t unknown) const;
  [[nodiscard]] int64_t at(const Point& point) const;
  /// This row plus `scale` times `other`.
  [[nodiscard]] Row plus(const Row& other, int64_t scale = 1) const;
  [[nodiscard]] Row plus(int64_t amount) const { return plus(Row{.constant = amount}); }
  [[nodiscard]] Row times(int64_t scale) const { return Row{}.plus(*this, scale); }
};

struct LinearSystem {
  std::vector<Row> equalities;    // each is 0
  std::vector<Row> inequalities;  // each is at least 0

  void add(const LinearSystem& more);
  [[nodiscard]] bool holds_at(const Point& point) const;
};

/// A solution, if there is one.
std::optional<Point> solve(LinearSystem system, size_t unknown_count);

}  // namespace tw
