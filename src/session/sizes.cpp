#include "session/sizes.h"

#include "analysis/solver.h"
#include "ir/layout.h"
#include "ir/simplify.h"
#include "session/layouts.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

/// An axis of an array at hand: `formula` gives `length`, or anything less if that is 0.
struct Equation {
  const ArrayArgument* array;
  std::span<const int64_t> shape;
  Expr formula;
  int64_t length;
};

class SizeSolver {
 public:
  SizeSolver(const Signature& signature, const std::map<std::string, ArrayView>& arrays, SizeValues given)
      : signature_(signature), arrays_(arrays), sizes_(std::move(given)) {
    for (const ArrayArgument& array : signature.arrays) {
      const auto found = arrays.find(array.name);
      if (found == arrays.end()) continue;
      const std::span<const int64_t> shape = found->second.shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        equations_.push_back({&array, shape, seen_shape(array)[axis], shape[axis]});
      }
    }
  }

  SizeValues solve() {
    // An empty axis only bounds its formula, so it is the last resort.
    while (!unknown_sizes().empty() && (solve_one(false) || solve_together() || solve_one(true))) {
    }
    for (const Equation& equation : equations_) check(equation);
    settle_strides(signature_, arrays_, sizes_);
    require_all_sizes();
    for (const Expr& assumption : signature_.assumptions) {
      if (evaluate(assumption, sizes_) == 0) {
        fail("the kernel assumes {}, but {}", to_string(assumption), describe_sizes(assumption));
      }
    }
    return sizes_;
  }

 private:
  [[nodiscard]] std::vector<std::string> unknown_sizes() const {
    std::vector<std::string> names;
    for (const Size& size : signature_.sizes) {
      if (!sizes_.contains(size.name)) names.push_back(size.name);
    }
    return names;
  }

  [[nodiscard]] Expr with_known_sizes(const Expr& expr) const {
    Substitution values;
    for (const auto& [name, value] : sizes_) values[name] = integer(value);
    return simplify(substitute(expr, values));
  }

  /// "m = 3 and n = 4 (from the shape of `a`)".
  [[nodiscard]] std::string describe_sizes(const Expr& expr) const {
    std::vector<std::string> parts;
    for (const std::string& name : variables_in(expr)) {
      if (!sizes_.contains(name)) continue;
      parts.push_back(fmt::format("{} = {}", name, sizes_.at(name)));
      if (origins_.contains(name)) parts.back() += " (from " + origins_.at(name) + ")";
    }
    return listing(parts, "and");
  }

  [[noreturn]] void mismatch(const Equation& equation, const std::string& why) const {
    const std::string known = describe_sizes(equation.formula);
    fail("`{}` has shape {}, but the kernel needs {}{}{}", equation.array->name,
         describe_shape(equation.shape), describe_shape(seen_shape(*equation.array)),
         known.empty() ? "" : " with " + known, why);
  }

  void settle(const std::string& name, int64_t value, const std::string& origin) {
    if (std::abs(value) > kLargestSize) {
      fail("{} = {} (from {}) is out of range: sizes go up to {}", name, value, origin, kLargestSize);
    }
    sizes_[name] = value;
    origins_[name] = origin;
  }

  /// Solves the first equation that is linear in a single unknown.
  bool solve_one(bool use_empty_axes) {
    for (const Equation& equation : equations_) {
      if (equation.length == 0 && !use_empty_axes) continue;
      const LinearForm form = linear_form(with_known_sizes(equation.formula));
      if (form.terms.size() != 1 || form.terms.begin()->first->op != Op::Var) continue;
      const auto& [unknown, coefficient] = *form.terms.begin();
      int64_t rest = 0;
      if (__builtin_sub_overflow(equation.length, form.offset, &rest) ||
          (equation.length > 0 && rest % coefficient != 0)) {
        mismatch(equation, fmt::format(", and no whole {} makes {} equal to {}", unknown->name,
                                       to_string(equation.formula), equation.length));
      }
      settle(unknown->name, coefficient > 0 ? floor_div(rest, coefficient) : ceil_div(rest, coefficient),
             "the shape of `" + equation.array->name + "`");
      return true;
    }
    return false;
  }

  /// Settles each size that has one value in all solutions: for [n + m] with [n - m], or [n//2] with [n%2].
  bool solve_together() {
    std::vector<Expr> conditions;
    std::vector<std::string> arrays;
    for (const Equation& equation : equations_) {
      const Expr formula = with_known_sizes(equation.formula);
      if (as_integer(formula)) continue;
      conditions.push_back(equation.length == 0 ? less_equal(formula, integer(0))
                                                : equal(formula, integer(equation.length)));
      append_unique(arrays,
                    fmt::format("`{}` is {} for {}", equation.array->name, describe_shape(equation.shape),
                                describe_shape(seen_shape(*equation.array))));
    }
    if (conditions.empty()) return false;
    if (!is_satisfiable(conditions)) fail("no sizes fit these shapes: {}", listing(arrays, "and"));

    std::vector<Expr> with_assumptions = conditions;
    for (const Expr& assumption : signature_.assumptions)
      with_assumptions.push_back(with_known_sizes(assumption));
    // If the assumptions rule out every solution, the last check says which one does.
    if (is_satisfiable(with_assumptions)) conditions = with_assumptions;

    const size_t known = sizes_.size();
    for (const auto& [name, value] : find_example(conditions).value_or(Example{})) {
      if (implies(conditions, equal(var(name), integer(value)))) settle(name, value, "the arrays' shapes");
    }
    return sizes_.size() > known;
  }

  void check(const Equation& equation) const {
    const std::optional<int64_t> length = as_integer(with_known_sizes(equation.formula));
    if (length && std::max<int64_t>(*length, 0) != equation.length) mismatch(equation, "");
  }

  void require_all_sizes() const {
    std::vector<std::string> unknown = unknown_sizes();
    if (unknown.empty()) return;
    for (std::string& name : unknown) name = fmt::format("`{}`", name);
    const bool several = unknown.size() > 1;
    throw MissingNumber(
        fmt::format("the {} {} {} not given, and no array's shape settles {}", several ? "sizes" : "size",
                    listing(unknown, "and"), several ? "are" : "is", several ? "them" : "it"),
        unknown_sizes());
  }

  const Signature& signature_;
  const std::map<std::string, ArrayView>& arrays_;
  std::vector<Equation> equations_;
  SizeValues sizes_;
  std::map<std::string, std::string> origins_;  // of the sizes that were not given
};

}  // namespace

SizeValues solve_sizes(const Signature& signature, const std::map<std::string, ArrayView>& arrays,
                       SizeValues given) {
  return SizeSolver(signature, arrays, std::move(given)).solve();
}

Shape shape_at(const std::vector<Expr>& formulas, const SizeValues& sizes) {
  Shape shape;
  for (const Expr& formula : formulas) shape.push_back(std::max<int64_t>(evaluate(formula, sizes), 0));
  return shape;
}

std::string describe_shape(const std::vector<Expr>& formulas) {
  std::vector<std::string> parts;
  parts.reserve(formulas.size());
  for (const Expr& formula : formulas) parts.push_back(to_string(formula));
  return "[" + join(parts, ", ") + "]";
}

}  // namespace tw
