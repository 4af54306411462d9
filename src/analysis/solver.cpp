#include "analysis/solver.h"

#include "analysis/encoding.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

constexpr int kMostCases = 20'000;

bool holds_at(const Formula::Choice& choice, const Point& point) {
  return std::ranges::any_of(choice, [&](const Formula& alternative) {
    return alternative.system.holds_at(point) &&
           std::ranges::all_of(alternative.choices,
                               [&](const auto& inner) { return holds_at(inner, point); });
  });
}

/// Solves the linear part alone, and splits into cases only on a choice that its solution breaks.
class Search {
 public:
  explicit Search(size_t unknown_count) : unknown_count_(unknown_count) {}

  std::optional<Point> run(const Formula& formula, LinearSystem system = {},
                           std::vector<const Formula::Choice*> open = {}) {
    if (++cases_ > kMostCases) {
      fail("these bounds and subscripts are too intricate: they split into more than {} cases", kMostCases);
    }
    system.add(formula.system);
    for (const Formula::Choice& choice : formula.choices) open.push_back(&choice);
    std::optional<Point> point = solve(system, unknown_count_);
    if (!point) return std::nullopt;

    // The newest first: callers state their facts and then the question, which is likelier to be at fault.
    const auto broken = std::find_if(open.rbegin(), open.rend(), [&](const Formula::Choice* choice) {
      return !holds_at(*choice, *point);
    });
    if (broken == open.rend()) return point;
    const Formula::Choice& choice = **broken;
    open.erase(std::next(broken).base());
    for (const Formula& alternative : choice) {
      if (std::optional<Point> found = run(alternative, system, open)) return found;
    }
    return std::nullopt;
  }

 private:
  size_t unknown_count_;
  int cases_ = 0;
};

/// Narrows a solution one demand at a time, keeping each demand that can be met.
class Refinement {
 public:
  Refinement(const Formula& formula, Point point) : formula_(formula), point_(std::move(point)) {}

  bool try_to_require(Row nonnegative) {
    demands_.inequalities.push_back(std::move(nonnegative));
    if (demands_.holds_at(point_)) return true;
    std::optional<Point> found = Search(point_.size()).run(formula_, demands_);
    if (found) {
      point_ = std::move(*found);
    } else {
      demands_.inequalities.pop_back();
    }
    return found.has_value();
  }

  void shrink(size_t unknown) {
    const Row negated_magnitude{.terms = {{unknown, point_[unknown] < 0 ? 1 : -1}}};
    int64_t limit = 0;
    while (!try_to_require(negated_magnitude.plus(limit))) {
      limit = std::min(limit + 1 + limit / 4, std::abs(point_[unknown]));
    }
  }

  [[nodiscard]] const Point& point() const { return point_; }

 private:
  const Formula& formula_;
  Point point_;
  LinearSystem demands_;
};

}  // namespace

bool is_satisfiable(const std::vector<Expr>& conditions) {
  const Encoding encoding(conditions);
  return Search(encoding.unknown_count()).run(encoding.formula()).has_value();
}

std::optional<Example> find_example(const std::vector<Expr>& conditions) {
  const Encoding encoding(conditions);
  std::optional<Point> point = Search(encoding.unknown_count()).run(encoding.formula());
  if (!point) return std::nullopt;

  const auto is_index_variable = [](const Expr& expr) {
    return expr->op == Op::Var && expr->type == Type::Index;
  };
  std::vector<size_t> variables;
  for (size_t unknown = 0; unknown < encoding.unknown_count(); ++unknown) {
    if (is_index_variable(encoding.meaning(unknown))) variables.push_back(unknown);
  }
  Refinement refinement(encoding.formula(), std::move(*point));
  for (const size_t unknown : variables) refinement.try_to_require({.terms = {{unknown, 1}}});
  for (const size_t unknown : variables) refinement.shrink(unknown);

  Example example;
  for (const size_t unknown : variables)
    example[encoding.meaning(unknown)->name] = refinement.point()[unknown];
  for (const Expr& condition : conditions) {
    visit(condition, [&](const Expr& node) {
      if (is_index_variable(node)) example.try_emplace(node->name, 0);  // seen only inside unknown values
    });
  }
  return example;
}

bool implies(const std::vector<Expr>& facts, const Expr& claim) {
  return !is_satisfiable(concat(facts, {negation(claim)}));
}

}  // namespace tw
