#include "frontend/bounds.h"

#include "analysis/projection.h"
#include "analysis/solver.h"
#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

/// Null if no subscript can be checked.
Expr leaves_bounds(const Access& access, const Space& space, const std::vector<Expr>& shape) {
  std::vector<Expr> ways;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr& subscript = access.subscripts[axis];
    const auto is_up_to_data = [&](const Range& loop) {
      return loop.depends_on_data && mentions(subscript, loop.iname);
    };
    if (!is_affine(subscript) || std::ranges::any_of(space.loops, is_up_to_data)) continue;
    ways.push_back(less(subscript, integer(0)));
    if (is_understood(shape[axis])) ways.push_back(less_equal(shape[axis], subscript));
  }
  return ways.empty() ? Expr() : disjunction(ways);
}

/// A name that occurs only in subscripts became a size, but may be a misspelled iname.
std::string suggest_iname(const Kernel& kernel, const Access& access) {
  std::set<std::string> declared;
  for (const Domain& domain : kernel.domains) {
    for (const Word& name : domain.constraints.parameters) declared.insert(name.text);
  }
  for (const Word& name : kernel.assumptions.parameters) declared.insert(name.text);
  for (const Expr& subscript : access.subscripts) {
    for (const std::string& name : variables_in(subscript)) {
      if (!kernel.is(Role::Size, name) || declared.contains(name)) continue;
      return fmt::format("no domain defines `{}`, so it is taken as a size.{} Then ", name,
                         did_you_mean(name, kernel.names_with(Role::Iname)));
    }
  }
  return "";
}

[[noreturn]] void refuse_access(const Kernel& kernel, const Access& access, const std::vector<Expr>& shape,
                                const Example& example) {
  Substitution values;
  for (const auto& [name, value] : example) values[name] = integer(value);
  std::set<std::string> involved;
  const auto at_example = [&](std::vector<Expr> exprs) {
    for (Expr& expr : exprs) {
      involved.merge(variables_in(expr));
      expr = simplify(substitute(expr, values));
    }
    return exprs;
  };
  const std::string element = to_string(access.array, at_example(access.subscripts));
  const std::string formulas = to_string("", shape);
  const std::string lengths = to_string("", at_example(shape));

  std::vector<std::string> settings;
  for (const Role role : {Role::Iname, Role::Size}) {
    for (const std::string& name : kernel.names_with(role)) {
      if (example.contains(name) && (role == Role::Size || involved.contains(name))) {
        settings.push_back(fmt::format("{} = {}", name, example.at(name)));
      }
    }
  }
  refuse(
      access.at,
      "{}`{}` is out of bounds: {}it is {}, but the shape is {}. Narrow the domain, add a condition, or rule "
      "out such sizes with `assume`.",
      suggest_iname(kernel, access), to_string(access.array, access.subscripts),
      settings.empty() ? "" : "with " + listing(settings, "and") + " ", element,
      formulas == lengths ? lengths : formulas + " = " + lengths);
}

/// As `prove_in_bounds`, for one access.
bool prove(const Kernel& kernel, const Access& access, const Space& space, const Shapes& shapes,
           Spaces& spaces) {
  const std::vector<Expr>& shape = shapes.of_array.at(access.array);
  const Expr outside = leaves_bounds(access, space, shape);
  if (!outside) return true;
  std::vector<Expr> trouble = access.guards;
  if (const auto given = shapes.assumptions.find(access.array); given != shapes.assumptions.end())
    append(trouble, given->second);
  trouble.push_back(outside);
  if (!is_satisfiable(concat(space.facts, trouble))) return true;
  if (spaces.rule_out(trouble, space)) return false;

  // An example in which no loop of the domain is empty is the more convincing one.
  std::optional<Example> example = find_example(concat(spaces.full_facts(space), trouble));
  if (!example) example = find_example(concat(space.facts, trouble));
  refuse_access(kernel, access, shape, example.value());
}

}  // namespace

bool prove_in_bounds(const Kernel& kernel, const std::vector<Task>& tasks, const Shapes& shapes,
                     Spaces& spaces) {
  bool proved = true;
  for (const Task& task : tasks) {
    for (const Access& access : task.accesses) {
      if (access.subscripts.empty()) continue;
      if (!blaming(access.at, [&] { return prove(kernel, access, *task.space, shapes, spaces); }))
        proved = false;
    }
  }
  return proved;
}

}  // namespace tw::frontend
