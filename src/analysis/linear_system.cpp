#include "analysis/linear_system.h"

#include <limits>
#include <numeric>
#include <utility>

#include "analysis/isl_bridge.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

// Fourier-Motzkin elimination can square the number of rows. Past these, isl's simplex method is cheaper.
constexpr int64_t kLargestGrowth = 8;
constexpr size_t kMostRows = 400;

int64_t multiply_add(int64_t a, int64_t b, int64_t addend) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, addend, &result) ||
      result == std::numeric_limits<int64_t>::min()) {
    fail("the numbers in these bounds and subscripts are too large to reason about");
  }
  return result;
}

/// Divides by the coefficients' common factor, rounding the constant down. Says whether that was exact.
bool normalize(Row& row) {
  int64_t factor = 0;
  for (const Row::Term& term : row.terms) factor = std::gcd(factor, term.coefficient);
  if (factor == 0) return row.constant == 0;
  if (factor == 1) return true;
  for (Row::Term& term : row.terms) term.coefficient /= factor;
  const bool exact = row.constant % factor == 0;
  row.constant = floor_div(row.constant, factor);
  return exact;
}

int64_t leading_sign(const Row& row) {
  return row.terms.front().coefficient > 0 ? 1 : -1;
}

/// Orders rows by their terms up to sign, so that parallel and opposite ones compare as 0.
int compare_directions(const Row& a, const Row& b) {
  if (a.terms.size() != b.terms.size()) return a.terms.size() < b.terms.size() ? -1 : 1;
  for (size_t i = 0; i < a.terms.size(); ++i) {
    const std::pair left(a.terms[i].unknown, a.terms[i].coefficient * leading_sign(a));
    const std::pair right(b.terms[i].unknown, b.terms[i].coefficient * leading_sign(b));
    if (left != right) return left < right ? -1 : 1;
  }
  return 0;
}

class Elimination {
 public:
  Elimination(LinearSystem system, size_t unknown_count)
      : system_(std::move(system)), unknown_count_(unknown_count) {}

  std::optional<Point> solve() {
    do {
      if (!substitute_equalities() || !merge_parallel_rows()) return std::nullopt;
    } while (found_equality_ || eliminate_some(0) || eliminate_some(kLargestGrowth));
    const bool solved = system_.equalities.empty() && system_.inequalities.empty();
    std::optional<Point> point = solved ? Point(unknown_count_) : isl::sample(system_, unknown_count_);
    if (point) restore_removed(*point);
    return point;
  }

 private:
  /// An unknown that is gone, and the inequalities that its value has to meet.
  struct Removed {
    size_t unknown;
    std::vector<Row> bounds;
  };

  /// Removes each unknown that an equality gives outright. False on a contradiction.
  bool substitute_equalities() {
    std::vector<Row>& equalities = system_.equalities;
    for (size_t i = 0; i < equalities.size();) {
      if (!normalize(equalities[i])) return false;
      const Row row = equalities[i];
      const auto unit =
          std::ranges::find_if(row.terms, [](Row::Term term) { return std::abs(term.coefficient) == 1; });
      if (unit == row.terms.end() && !row.terms.empty()) {
        ++i;
        continue;
      }
      equalities.erase(equalities.begin() + static_cast<ptrdiff_t>(i));
      if (row.terms.empty()) continue;
      for (std::vector<Row>* rows : {&equalities, &system_.inequalities}) {
        for (Row& other : *rows) {
          const int64_t coefficient = other.coefficient(unit->unknown);
          if (coefficient != 0) other = other.plus(row, -coefficient * unit->coefficient);
        }
      }
      removed_.push_back({unit->unknown, {row, row.times(-1)}});
      i = 0;
    }
    return true;
  }

  /// Keeps the tightest of parallel inequalities, and joins opposite ones that meet. False if two cross.
  bool merge_parallel_rows() {
    std::vector<Row> rows = std::exchange(system_.inequalities, {});
    for (Row& row : rows) {
      normalize(row);
      if (row.terms.empty() && row.constant < 0) return false;
    }
    std::erase_if(rows, [](const Row& row) { return row.terms.empty(); });
    std::ranges::sort(rows, [](const Row& a, const Row& b) {
      const int order = compare_directions(a, b);
      if (order != 0) return order < 0;
      return std::pair(leading_sign(a), a.constant) < std::pair(leading_sign(b), b.constant);
    });
    found_equality_ = false;
    std::vector<Row>& kept = system_.inequalities;
    for (Row& row : rows) {
      if (!kept.empty() && compare_directions(kept.back(), row) == 0) {
        if (leading_sign(kept.back()) == leading_sign(row)) continue;
        const int64_t gap = multiply_add(1, row.constant, kept.back().constant);
        if (gap < 0) return false;
        if (gap == 0) {
          kept.pop_back();
          system_.equalities.push_back(std::move(row));
          found_equality_ = true;
          continue;
        }
      }
      kept.push_back(std::move(row));
    }
    return true;
  }

  bool eliminate_some(int64_t allowed_growth) {
    std::vector<bool> candidates(unknown_count_);
    for (const Row& row : system_.inequalities) {
      for (const Row::Term& term : row.terms) candidates[term.unknown] = true;
    }
    for (const Row& row : system_.equalities) {
      for (const Row::Term& term : row.terms) candidates[term.unknown] = false;
    }
    bool progress = false;
    for (size_t unknown = 0; unknown < unknown_count_; ++unknown) {
      if (!candidates[unknown] || !can_eliminate(unknown, allowed_growth)) continue;
      eliminate(unknown);
      if (allowed_growth > 0) return true;
      progress = true;
    }
    return progress;
  }

  /// If all of one side's bounds are whole numbers, any gap between the two sides holds an integer.
  [[nodiscard]] bool can_eliminate(size_t unknown, int64_t allowed_growth) const {
    int64_t lower = 0;
    int64_t upper = 0;
    bool whole_lower = true;
    bool whole_upper = true;
    for (const Row& row : system_.inequalities) {
      const int64_t coefficient = row.coefficient(unknown);
      if (coefficient == 0) continue;
      ++(coefficient > 0 ? lower : upper);
      if (std::abs(coefficient) > 1) (coefficient > 0 ? whole_lower : whole_upper) = false;
    }
    if (system_.inequalities.size() > kMostRows) allowed_growth = 0;
    return (whole_lower || whole_upper) && lower * upper - lower - upper <= allowed_growth;
  }

  void eliminate(size_t unknown) {
    std::vector<Row>& rows = system_.inequalities;
    const auto first = std::partition(rows.begin(), rows.end(),
                                      [&](const Row& row) { return row.coefficient(unknown) == 0; });
    std::vector<Row> bounds(std::make_move_iterator(first), std::make_move_iterator(rows.end()));
    rows.erase(first, rows.end());
    for (const Row& lower : bounds) {
      const int64_t rise = lower.coefficient(unknown);
      if (rise < 0) continue;
      for (const Row& upper : bounds) {
        const int64_t fall = -upper.coefficient(unknown);
        if (fall < 0) continue;
        rows.push_back(rise == 1 ? upper.plus(lower, fall) : lower.plus(upper, rise));
        normalize(rows.back());
      }
    }
    removed_.push_back({unknown, std::move(bounds)});
  }

  /// Gives each removed unknown the value nearest to 0 that its bounds allow.
  void restore_removed(Point& point) const {
    for (auto removed = removed_.rbegin(); removed != removed_.rend(); ++removed) {
      int64_t value = 0;
      for (const Row& bound : removed->bounds) {
        const int64_t coefficient = bound.coefficient(removed->unknown);
        const int64_t rest = bound.at(point);
        value = coefficient > 0 ? std::max(value, ceil_div(-rest, coefficient))
                                : std::min(value, floor_div(rest, -coefficient));
      }
      point[removed->unknown] = value;
    }
  }

  LinearSystem system_;
  size_t unknown_count_;
  std::vector<Removed> removed_;
  bool found_equality_ = false;
};

}  // namespace

int64_t Row::coefficient(size_t unknown) const {
  for (const Term& term : terms) {
    if (term.unknown == unknown) return term.coefficient;
  }
  return 0;
}

int64_t Row::at(const Point& point) const {
  int64_t value = constant;
  for (const Term& term : terms) value = multiply_add(term.coefficient, point[term.unknown], value);
  return value;
}

Row Row::plus(const Row& other, int64_t scale) const {
  Row sum{.constant = multiply_add(other.constant, scale, constant)};
  sum.terms.reserve(terms.size() + other.terms.size());
  auto mine = terms.begin();
  for (const Term& term : other.terms) {
    while (mine != terms.end() && mine->unknown < term.unknown) sum.terms.push_back(*mine++);
    const bool shared = mine != terms.end() && mine->unknown == term.unknown;
    const int64_t coefficient = multiply_add(term.coefficient, scale, shared ? (mine++)->coefficient : 0);
    if (coefficient != 0) sum.terms.push_back({term.unknown, coefficient});
  }
  sum.terms.insert(sum.terms.end(), mine, terms.end());
  return sum;
}

void LinearSystem::add(const LinearSystem& more) {
  append(equalities, more.equalities);
  append(inequalities, more.inequalities);
}

bool LinearSystem::holds_at(const Point& point) const {
  return std::ranges::all_of(equalities, [&](const Row& row) { return row.at(point) == 0; }) &&
         std::ranges::all_of(inequalities, [&](const Row& row) { return row.at(point) >= 0; });
}

std::optional<Point> solve(LinearSystem system, size_t unknown_count) {
  return Elimination(std::move(system), unknown_count).solve();
}

}  // namespace tw
