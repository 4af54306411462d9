#include "analysis/common_part.h"

#include "analysis/indices.h"

namespace tw {

bool are_passes_over_one_range(const Site& first, const Site& later) {
  if (first.loops.empty() || first.loops.size() != later.loops.size() ||
      shared_depth(first.loops, later.loops) + 1 != first.loops.size()) {
    return false;
  }
  const Loop& one = *first.loops.back();
  const Loop& other = *later.loops.back();
  return one.begin == other.begin && one.end == other.end && loads_in(less(one.begin, one.end)).empty();
}

Expr common_part(const Site& first, const Site& later) {
  if (!first.statement->conditions.empty() || !first.statement->term_conditions.empty()) return {};
  const std::string& loop = first.loops.back()->name;
  std::set<Expr> offered;
  visit(later.statement->value, [&](const Expr& node) { offered.insert(node); });

  Expr largest;
  for (std::vector<Expr> pending{first.statement->value}; !pending.empty();) {
    const Expr part = pending.back();
    pending.pop_back();
    if (part->op == Op::Load || part->type == Type::Index || !mentions(part, loop)) continue;
    const bool is_common =
        offered.contains(simplify(substitute(part, {{loop, var(later.loops.back()->name)}})));
    if (is_common && (!largest || count_nodes(part) > count_nodes(largest))) largest = part;
    pending.insert(pending.end(), part->operands.begin(),
                   is_lazy(part->op) ? part->operands.begin() + 1 : part->operands.end());
  }
  return largest;
}

}  // namespace tw
