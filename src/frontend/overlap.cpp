#include "frontend/overlap.h"

#include <numeric>

#include "analysis/solver.h"
#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

/// `expr` in another iteration of the loops from `depth` on, where arrays may hold other values too.
Expr in_other_iteration(const Expr& expr, const Space& space, size_t depth) {
  return rewrite(expr, [&](const Expr& node) {
    if (node->op == Op::Load) return load(primed(node->name), node->type, node->operands);
    return node->op == Op::Var && space.depth_of(node->name) >= depth ? var(primed(node->name)) : node;
  });
}

/// `b` is in another iteration than `a`.
std::vector<Expr> same_element(const Use& a, const Use& b, size_t depth) {
  std::vector<Expr> conditions = a.space().facts;
  for (const Expr& fact : b.space().facts) conditions.push_back(in_other_iteration(fact, b.space(), depth));
  for (size_t axis = 0; axis < a.access->subscripts.size(); ++axis) {
    conditions.push_back(
        equal(a.access->subscripts[axis], in_other_iteration(b.access->subscripts[axis], b.space(), depth)));
  }
  return conditions;
}

}  // namespace

std::vector<Uses> separate(const Uses& uses) {
  const size_t rank = uses.front().access->subscripts.size();
  std::vector<int64_t> strides(rank);
  std::vector<std::vector<int64_t>> offsets;
  for (const Use& use : uses) {
    offsets.emplace_back();
    for (size_t axis = 0; axis < rank; ++axis) {
      const LinearForm form = linear_form(use.access->subscripts[axis]);
      for (const auto& [atom, coefficient] : form.terms) strides[axis] = std::gcd(strides[axis], coefficient);
      offsets.back().push_back(form.offset);
    }
  }
  std::map<std::vector<int64_t>, size_t> numbers;
  std::vector<Uses> groups;
  for (size_t i = 0; i < uses.size(); ++i) {
    for (size_t axis = 0; axis < rank; ++axis) {
      if (strides[axis] != 0) offsets[i][axis] = floor_mod(offsets[i][axis], strides[axis]);
    }
    const auto [entry, is_new] = numbers.try_emplace(std::move(offsets[i]), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(uses[i]);
  }
  return groups;
}

std::optional<std::vector<Expr>> shared_element(const Use& a, const Use& b) {
  const std::optional<Example> example =
      blaming(b.access->at, [&] { return find_example(same_element(a, b, 0)); });
  if (!example) return std::nullopt;
  Substitution values;
  for (const auto& [name, value] : *example) values[name] = integer(value);
  std::vector<Expr> element = a.access->subscripts;
  for (Expr& subscript : element) subscript = simplify(substitute(subscript, values));
  return element;
}

bool overlaps_across(const Use& early, const Use& late, size_t depth, const std::string& iname) {
  const Expr loop = var(iname);
  for (size_t axis = 0; axis < early.access->subscripts.size(); ++axis) {
    if (early.access->subscripts[axis] == loop && late.access->subscripts[axis] == loop) return false;
  }
  return blaming(late.access->at, [&] {
    return is_satisfiable(concat(same_element(early, late, depth), {less(loop, var(primed(iname)))}));
  });
}

bool writes_each_element_once(const Task& task) {
  const Use write{.task = &task, .access = &task.write()};
  for (size_t depth = 0; depth < task.space->loops.size(); ++depth) {
    if (overlaps_across(write, write, depth, task.space->loops[depth].iname)) return false;
  }
  return true;
}

std::string primed(const std::string& name) {
  return name + "'";
}

}  // namespace tw::frontend
