#include "frontend/shapes.h"

#include "analysis/projection.h"
#include "analysis/solver.h"
#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

/// The largest value of a subscript that is linear in loops with independent bounds: the usual case, which
/// needs no isl. Empty in other cases.
Expr largest_in_box(const Expr& subscript, const Space& space) {
  if (!space.conditions.empty()) return {};
  const LinearForm form = linear_form(subscript);
  const std::set<std::string> inames = space.inames();
  Substitution corner;
  for (const Range& loop : space.loops) {
    if (form.hides(loop.iname) || (loop.depends_on_data && mentions(subscript, loop.iname))) return {};
    for (const std::string& name : variables_in(loop.end - loop.begin)) {
      if (inames.contains(name)) return {};
    }
    corner[loop.iname] = form.coefficient(loop.iname) > 0 ? loop.end - 1 : loop.begin;
  }
  return substitute(subscript, corner);
}

/// One axis of one array.
class Axis {
 public:
  Axis(const Uses& uses, size_t number, const Spaces& spaces) : number_(number), spaces_(spaces) {
    std::set<std::pair<const Space*, Expr>> seen;
    for (const Use& use : uses) {
      if (!is_affine(subscript(use))) {
        if (!irregular_) irregular_ = use;
        continue;
      }
      has_affine_write_ = has_affine_write_ || use.access->is_write;
      if (!seen.emplace(&use.space(), subscript(use)).second) continue;
      if (blaming(use.access->at, [&] { return is_bounded(use); })) {
        affine_.push_back(use);
      } else if (!unbounded_) {
        unbounded_ = use;
      }
    }
  }

  /// An access that leaves the length open. A temporary is as long as its affine accesses need, if one
  /// writes.
  [[nodiscard]] std::optional<Use> obstacle(Role role) const {
    if (unbounded_) return unbounded_;
    return role == Role::Temporary && has_affine_write_ ? std::nullopt : irregular_;
  }

  /// If one access's length fits all, it is found in the first round and confirmed in the second.
  [[nodiscard]] Expr length() const {
    Expr best = integer(0);
    size_t winner = 0;
    for (size_t i = 0; i < affine_.size(); ++i) {
      if (i == 0 ? never_happens(affine_[i]) : fits(affine_[i], best)) continue;
      best = length_for(affine_[i]);
      winner = i;
    }
    for (size_t i = 0; i < winner; ++i) {
      if (!fits(affine_[i], best)) refuse_rivals(affine_[i], affine_[winner]);
    }
    return best;
  }

  [[nodiscard]] std::vector<Expr> demands_on(const Expr& length) const {
    std::vector<Expr> demands;
    for (const Use& use : affine_) {
      if (!fits(use, length, demands)) demands.push_back(simplify(less_equal(length_for(use), length)));
    }
    return demands;
  }

 private:
  [[nodiscard]] const Expr& subscript(const Use& use) const { return use.access->subscripts[number_]; }

  [[nodiscard]] std::vector<Expr> largest(const Use& use) const {
    const Space& space = use.space();
    if (Expr corner = largest_in_box(subscript(use), space)) return {corner};
    // The assumptions come first. isl would fold them into its formulas, which only obscures them.
    const auto first = space.facts.begin() + std::ssize(spaces_.outermost()->facts);
    return largest_values(subscript(use), {first, space.facts.end()}, space.inames());
  }

  [[nodiscard]] bool is_bounded(const Use& use) const {
    const auto is_at_risk = [&](const Range& loop) {
      return loop.depends_on_data && mentions(subscript(use), loop.iname);
    };
    return std::ranges::none_of(use.space().loops, is_at_risk) || !largest(use).empty();
  }

  static bool never_happens(const Use& use) {
    return blaming(use.access->at, [&] { return !is_satisfiable(use.space().facts); });
  }

  [[nodiscard]] bool fits(const Use& use, const Expr& length, const std::vector<Expr>& given = {}) const {
    const std::vector<Expr> overrun = concat(given, {less_equal(length, subscript(use))});
    return blaming(use.access->at, [&] {
      return !is_satisfiable(concat(use.space().facts, overrun)) ||
             !is_satisfiable(concat(spaces_.full_facts(use.space()), overrun));
    });
  }

  [[nodiscard]] Expr length_for(const Use& use) const {
    const std::vector<Expr> values = blaming(use.access->at, [&] { return largest(use); });
    Expr shortest;
    for (const Expr& value : values) {
      const Expr length = simplify(value + 1);
      if (values.size() > 1 && !fits(use, length)) continue;
      shortest = shortest ? simplify(minimum(shortest, length)) : length;
    }
    if (shortest) return shortest;
    refuse(use.access->at, "no single formula gives the length of `{}` along axis {}.{}", use.access->array,
           number_, advice(use));
  }

  [[noreturn]] void refuse_rivals(const Use& first, const Use& second) const {
    refuse(second.access->at,
           "no single formula gives the length of `{}` along axis {}: it must be at least {} here, and at "
           "least {} on "
           "line {}.{}",
           second.access->array, number_, to_string(length_for(second)), to_string(length_for(first)),
           first.access->at.line, advice(second));
  }

  static std::string advice(const Use& use) {
    return fmt::format(
        " Say how the sizes compare with `assume`, or declare an argument's shape: `arg {}: [...]`.",
        use.access->array);
  }

  size_t number_;
  const Spaces& spaces_;
  Uses affine_;  // without repeats
  std::optional<Use> irregular_, unbounded_;
  bool has_affine_write_ = false;
};

[[noreturn]] void refuse_open_length(const Access& access, size_t axis, Role role) {
  const std::string remedy =
      role == Role::Temporary ? "Write the temporary with affine subscripts, over a domain that sizes bound."
                              : fmt::format("Declare its shape: `arg {}: [...]`.", access.array);
  refuse(access.at, "the subscript `{}` does not tell how long `{}` is along axis {}. {}",
         to_string(access.subscripts[axis]), access.array, axis, remedy);
}

}  // namespace

Shapes infer_shapes(const Kernel& kernel, const std::vector<Task>& tasks, const Spaces& spaces,
                    NameSupply& names) {
  const std::map<std::string, Uses> uses = uses_by_array(tasks);
  Shapes shapes;
  for (const std::string& name : concat(kernel.names_with(Role::Array), kernel.names_with(Role::Temporary))) {
    const Symbol& symbol = kernel.symbols.at(name);
    std::vector<Expr>& shape = shapes.of_array[name] = symbol.declared_shape.value_or(std::vector<Expr>());
    while (shape.size() < symbol.rank) {
      const Axis axis(uses.at(name), shape.size(), spaces);
      const std::optional<Use> obstacle = axis.obstacle(symbol.role);
      if (!obstacle) {
        shape.push_back(axis.length());
        continue;
      }
      if (symbol.role == Role::Temporary || symbol.rank > 1)
        refuse_open_length(*obstacle->access, shape.size(), symbol.role);
      shapes.new_sizes.push_back(names.fresh(name + "_length"));
      shape.push_back(var(shapes.new_sizes.back()));
      shapes.assumptions[name] = axis.demands_on(shape.back());
    }
  }
  return shapes;
}

}  // namespace tw::frontend
