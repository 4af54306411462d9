#include "analysis/footprint.h"

#include "ir/layout.h"
#include "support/algorithm.h"

namespace tw {
namespace {

struct Span {
  Expr origin;
  Expr extent;
};

std::optional<Span> constant_span(const std::vector<Access>& accesses, size_t axis, size_t depth) {
  Expr low;
  Expr high;
  for (const Access& access : accesses) {
    const Nest inner(access.site.loops.begin() + static_cast<ptrdiff_t>(depth), access.site.loops.end());
    const Expr from = lower_bound(access.cell[axis], inner);
    const Expr to = upper_bound(access.cell[axis], inner);
    if (!from || !to || !loads_in(from).empty()) return std::nullopt;
    low = low ? simplify(minimum(low, from)) : from;
    high = high ? simplify(maximum(high, to)) : to;
  }
  const Nest& loops = accesses.front().site.loops;
  const Nest outer(loops.begin(), loops.begin() + static_cast<ptrdiff_t>(depth));
  const int64_t extent = interval_of(simplify(high - low + 1), ranges_of(outer)).high;
  if (extent == Interval::kUnbounded) return std::nullopt;
  return Span{low, integer(std::max<int64_t>(extent, 0))};
}

}  // namespace

std::vector<Expr> Box::offsets(const Expr& cell) const {
  std::vector<Expr> subscripts;
  subscripts.reserve(origin.size());
  for (size_t axis = 0; axis < origin.size(); ++axis)
    subscripts.push_back(simplify(cell[axis] - origin[axis]));
  return subscripts;
}

Box footprint(const Program& program, const std::vector<Access>& accesses, size_t depth) {
  const std::vector<Expr>& shape = program.shape_of(accesses.front().cell->name);
  Box box;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<Span> span = constant_span(accesses, axis, depth);
    // A span that only overhangs a short axis is still kept: tiles stay whole, so their guards can go.
    const bool useful =
        span && !(as_integer(shape[axis]) && span->extent->integer > 2 * shape[axis]->integer + 256);
    box.origin.push_back(useful ? span->origin : integer(0));
    box.extent.push_back(useful ? span->extent : shape[axis]);
  }
  return box;
}

Expr largest_extent(const Loop& loop, const Nest& outer) {
  const Expr extent = upper_bound(extent_of(loop), outer);
  return extent && loads_in(extent).empty() ? extent : Expr();
}

std::optional<Substitution> solve_subscripts(const std::vector<Expr>& subscripts,
                                             const std::vector<Expr>& wanted, const Nest& loops) {
  Substitution solution;
  for (size_t axis = 0; axis < subscripts.size(); ++axis) {
    Nest present;
    std::ranges::copy_if(loops, std::back_inserter(present),
                         [&](const Loop* loop) { return mentions(subscripts[axis], loop->name); });
    if (present.empty()) continue;
    const std::string& name = present.front()->name;
    const Expr offset = simplify(subscripts[axis] - var(name));
    if (present.size() > 1 || mentions(offset, name) || !loads_in(offset).empty() ||
        solution.contains(name)) {
      return std::nullopt;
    }
    solution[name] = simplify(wanted[axis] - offset);
  }
  return solution;
}

Nest in_memory_order(Nest loops, const Expr& cell) {
  for (const Loop* loop : loops) {
    for (const Loop* other : loops) {
      if (mentions(loop->begin, other->name) || mentions(loop->end, other->name)) return loops;
    }
  }
  std::ranges::stable_sort(loops, {}, [&](const Loop* loop) {
    for (size_t axis = cell->operands.size(); axis-- > 0;) {
      if (mentions(cell[axis], loop->name))
        return std::pair(axis, -std::abs(linear_form(cell[axis]).coefficient(loop->name)));
    }
    return std::pair<size_t, int64_t>(0, INT64_MIN);
  });
  return loops;
}

bool is_contiguous(const Expr& cell, const std::string& loop) {
  if (cell->operands.empty()) return false;
  const LinearForm last = linear_form(cell->operands.back());
  return last.coefficient(loop) == 1 && !last.hides(loop) &&
         std::none_of(cell->operands.begin(), cell->operands.end() - 1,
                      [&](const Expr& index) { return mentions(index, loop); });
}

std::vector<Expr> missing_bounds(const Program& program, const Expr& cell, const std::vector<Expr>& facts) {
  std::vector<Expr> bounds;
  std::vector<Expr> loads = loads_in(cell);
  std::ranges::reverse(loads);  // a subscript's own loads are tested before it is
  for (const Expr& access : loads) {
    const std::vector<Expr> shape = used_shape(program, access->name);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      append(bounds, {less_equal(integer(0), access[axis]), less(access[axis], shape[axis])});
    }
  }
  return not_implied(program, bounds, facts);
}

std::vector<Expr> not_implied(const Program& program, const std::vector<Expr>& conditions,
                              std::vector<Expr> facts) {
  append(facts, program.signature.assumptions);
  std::vector<Expr> missing = tidy_conditions(conditions);
  std::erase_if(missing, [&](const Expr& condition) { return contains(facts, condition); });
  if (missing.size() > 1 && implies(facts, conjunction(missing))) return {};
  std::erase_if(missing, [&](const Expr& condition) { return implies(facts, condition); });
  return missing;
}

}  // namespace tw
