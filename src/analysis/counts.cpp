#include "analysis/counts.h"

#include <cmath>
#include <random>

#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int64_t kMostSteps = 600'000;  // of enumeration; a fraction of a second

bool depends_on_data(const Expr& expr) {
  bool found = false;
  visit(expr, [&](const Expr& node) {
    const bool is_logic = node->type == Type::Bool && node->op != Op::Var;
    found = found || node->op == Op::Load || (node->type != Type::Index && !is_logic);
  });
  return found;
}

Count operations_in(const Expr& expr) {
  if (expr->op == Op::Select) {
    const Count condition = operations_in(expr[0]);
    const Count first = operations_in(expr[1]);
    const Count second = operations_in(expr[2]);
    return {condition.value + std::max(first.value, second.value),
            condition.is_exact && first.is_exact && second.is_exact && first.value == second.value};
  }
  static const std::vector<Op> counted{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Min, Op::Max, Op::Call};
  Count count;
  if (is_float(expr->type) && contains(counted, expr->op)) {
    count.value = expr->op == Op::Call && expr->function == Function::Fma ? 2 : 1;
  }
  for (const Expr& operand : expr->operands) {
    const Count part = operations_in(operand);
    count = {count.value + part.value, count.is_exact && part.is_exact};
  }
  return count;
}

/// Counts the points of a statement's domain. A loop that nothing inside it depends on only multiplies, so
/// a box takes one step and a triangle one for each row.
class PointCounter {
 public:
  explicit PointCounter(const Site& site) {
    levels_.push_back({.begins = {integer(0)}, .ends = {integer(1)}});  // holds conditions on no loop
    for (const Loop* loop : site.loops) {
      levels_.push_back({.name = loop->name, .begins = {loop->begin}, .ends = {loop->end}});
    }
    const Statement& statement = *site.statement;
    for (const Expr& condition : tidy_conditions(concat(statement.conditions, statement.term_conditions))) {
      add_condition(condition);
    }
    std::set<std::string> needed;
    for (size_t depth = levels_.size(); depth-- > 0;) {
      Level& level = levels_[depth];
      level.is_enumerated = !level.filters.empty() || needed.contains(level.name);
      for (const Expr& expr : concat(concat(level.begins, level.ends), level.filters)) {
        needed.merge(variables_in(expr));
      }
    }
  }

  Count count() {
    const double points = count_from(0);
    if (steps_ <= kMostSteps) return {points, knows_conditions_};
    const auto enumerated = static_cast<double>(std::ranges::count(levels_, true, &Level::is_enumerated));
    most_values_ = std::max<int64_t>(1, std::lround(std::pow(kMostSteps / 4.0, 1 / enumerated)));
    steps_ = 0;
    return {std::round(count_from(0)), false};
  }

 private:
  struct Level {
    std::string name;
    std::vector<Expr> begins, ends, filters;
    bool is_enumerated = false;
  };

  /// At its innermost loop: as a bound if it is one, else as a filter.
  void add_condition(const Expr& condition) {
    if (depends_on_data(condition)) {
      knows_conditions_ = false;
      return;
    }
    size_t depth = levels_.size() - 1;
    while (depth > 0 && !mentions(condition, levels_[depth].name)) --depth;
    Level& level = levels_[depth];
    const std::optional<LinearForm> slack = slack_of(condition);
    const int64_t factor = slack && !slack->hides(level.name) ? slack->coefficient(level.name) : 0;
    if (factor == 0) {
      level.filters.push_back(condition);
      return;
    }
    const Expr rest = substitute(slack->expr(), {{level.name, integer(0)}});
    if (factor > 0) level.begins.push_back(simplify(ceil_div(rest * -1, factor)));
    if (factor < 0) level.ends.push_back(simplify(floor_div(rest, -factor) + 1));
  }

  double count_from(size_t depth) {
    if (depth == levels_.size()) return 1;
    const Level& level = levels_[depth];
    int64_t begin = -Interval::kUnbounded;
    int64_t end = Interval::kUnbounded;
    for (const Expr& bound : level.begins) begin = std::max(begin, evaluate(bound, values_));
    for (const Expr& bound : level.ends) end = std::min(end, evaluate(bound, values_));
    if (end <= begin) return 0;
    const int64_t extent = end - begin;
    if (!level.is_enumerated) return static_cast<double>(extent) * count_from(depth + 1);

    // Takes one random value from each of `strata` equal stretches; all values, unless we are estimating.
    const int64_t strata = std::min(extent, most_values_);
    const double stretch = static_cast<double>(extent) / static_cast<double>(strata);
    const auto holds = [&](const Expr& filter) { return evaluate(filter, values_) != 0; };
    double points = 0;
    for (int64_t stratum = 0; stratum < strata && ++steps_ <= kMostSteps; ++stratum) {
      const double position = (static_cast<double>(stratum) + fraction_(random_)) * stretch;
      values_[level.name] = begin + (strata == extent ? stratum : static_cast<int64_t>(position));
      if (std::ranges::all_of(level.filters, holds)) points += count_from(depth + 1);
    }
    return points * stretch;
  }

  std::vector<Level> levels_;
  std::map<std::string, int64_t> values_;
  bool knows_conditions_ = true;
  int64_t steps_ = 0;
  int64_t most_values_ = Interval::kUnbounded;
  std::minstd_rand random_;
  std::uniform_real_distribution<double> fraction_;
};

/// Whether each subscript is a loop of its own that runs over the whole axis, in an unconditional box.
bool covers(const Site& site, const Expr& access, const ArrayArgument& array) {
  const auto is_box_side = [](const Loop* loop) {
    return as_integer(loop->begin) && constant_extent(*loop) > 0;
  };
  const Statement& statement = *site.statement;
  bool selects = false;
  visit(statement.value, [&](const Expr& node) { selects = selects || node->op == Op::Select; });
  if (access->name != array.name || !statement.conditions.empty() || !statement.term_conditions.empty() ||
      (selects && access != target_of(statement)) || !std::ranges::all_of(site.loops, is_box_side)) {
    return false;
  }
  std::set<size_t> depths;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    const std::optional<size_t> depth =
        access[axis]->op == Op::Var ? site.depth_of(access[axis]->name) : std::nullopt;
    if (!depth || !depths.insert(*depth).second) return false;
    const Loop& loop = *site.loops[*depth];
    if (!is_integer(loop.begin, 0) || loop.end != array.shape[axis]) return false;
  }
  return true;
}

Count count_bytes(const Program& program, const std::vector<Site>& sites) {
  Count count;
  for (const ArrayArgument& array : program.signature.arrays) {
    double bytes = bytes_of(array.type);
    for (const Expr& length : array.shape) bytes *= std::max(0.0, static_cast<double>(evaluate(length, {})));
    bool all_read = !array.read;
    bool all_written = !array.written;
    for (const Site& site : sites) {
      const bool fills = covers(site, target_of(*site.statement), array);
      const bool updates = site.statement->reducer != Reducer::None && !site.statement->is_reduction();
      all_written = all_written || fills;
      all_read = all_read || (fills && updates);
      for (const Expr& access : loads_of(site)) all_read = all_read || covers(site, access, array);
    }
    count.value += (array.read ? bytes : 0) + (array.written ? bytes : 0);
    count.is_exact = count.is_exact && (bytes == 0 || (all_read && all_written));
  }
  return count;
}

}  // namespace

Count operations_in(const Statement& statement) {
  Count count = operations_in(statement.value);
  if (statement.reducer != Reducer::None && is_float(statement.value->type)) ++count.value;
  return count;
}

Counts count_work(const Program& program) {
  const std::vector<Site> sites = sites_in(program.body);
  const Count bytes = count_bytes(program, sites);
  Count instances;
  Count operations;
  for (const Site& site : sites) {
    if (std::ranges::any_of(bounds_of(site.loops), depends_on_data)) return {.bytes = bytes};
    const Count points = PointCounter(site).count();
    const Count each = operations_in(*site.statement);
    instances = {instances.value + points.value, instances.is_exact && points.is_exact};
    operations = {operations.value + points.value * each.value,
                  operations.is_exact && each.is_exact && (points.is_exact || each.value == 0)};
  }
  return {instances, operations, bytes};
}

}  // namespace tw
