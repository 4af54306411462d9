#include "analysis/box_copy.h"

#include <fmt/core.h>

#include "analysis/conflicts.h"
#include "ir/layout.h"
#include "ir/sizes.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// Takes `condition` as the start or the end of one of the array's axes.
bool take_as_edge(const Program& program, const Expr& condition, const Expr& cell, BoxCopy& box) {
  const auto slack = slack_of(condition);
  for (size_t axis = 0; slack && axis < box.extents.size(); ++axis) {
    if (slack->expr() == cell[axis]) return true;
    const Expr end = simplify(slack->expr() + cell[axis] + 1);
    if (!is_about_sizes(end, program.signature)) continue;
    box.extents[axis] = simplify(minimum(box.extents[axis], end));
    return true;
  }
  return false;
}

}  // namespace

std::optional<Site> copy_of(const Program& program, const std::string& buffer) {
  std::vector<Site> copies = sites_in(program.body);
  std::erase_if(copies, [&](const Site& site) {
    const Statement& statement = *site.statement;
    const bool writes_back = statement.value->op == Op::Load && statement.value->name == buffer &&
                             scope_depth(statement.array, site.loops) < scope_depth(buffer, site.loops);
    return !statement.is_copy || (statement.array != buffer && !writes_back);
  });
  // A buffer that is written back may be written by another's copy, but not be filled from the same array.
  if (copies.size() == 2 && copies.back().statement->array != buffer &&
      !reads(copies.front(), copies.back().statement->array))
    copies.erase(copies.begin());
  if (copies.size() != 1) return std::nullopt;
  const Site& copy = copies.front();
  const size_t owner = scope_depth(buffer, copy.loops);
  const bool is_alone = std::ranges::all_of(slice(copy.loops, owner), [](const Loop* loop) {
    return loop->body.size() == 1 && loop->locals.empty();
  });
  return owner > 0 && is_alone ? std::optional(copy) : std::nullopt;
}

std::variant<BoxCopy, std::string> as_box_copy(const Program& program, const Site& copy,
                                               const std::string& buffer) {
  const Statement& statement = *copy.statement;
  Expr source = statement.value;
  std::vector<Expr> conditions = statement.conditions;
  if (source->op == Op::Select && source[2] == constant(0, source->type)) {
    append(conditions, conjuncts(source[0]));
    source = Expr(source[1]);
  }
  if (source->op != Op::Load || statement.reducer != Reducer::None)
    return fmt::format("{} computes {} as it copies", statement.id, to_string(statement.value));

  const bool is_fill = statement.array == buffer;
  const Expr element = is_fill ? target_of(statement) : source;
  const Expr cell = is_fill ? source : target_of(statement);
  const Nest loops = slice(copy.loops, scope_depth(buffer, copy.loops));
  const std::string no_box =
      fmt::format("{} is no box of {} with the same dense axis, all of which {} copies", to_string(element),
                  to_string(cell), statement.id);
  if (loops.empty() || loops.size() != element->operands.size()) return no_box;

  BoxCopy box{is_fill, cell->name, cell->operands, used_shape(program, cell->name)};
  for (size_t axis = 0; axis < loops.size(); ++axis) {
    const auto loop =
        std::ranges::find_if(loops, [&](const Loop* it) { return var(it->name) == element[axis]; });
    if (loop == loops.end() || !is_integer((*loop)->begin, 0) ||
        (*loop)->end != program.shape_of(buffer)[axis])
      return no_box;
    const auto along =
        std::ranges::find_if(box.origin, [&](const Expr& index) { return mentions(index, (*loop)->name); });
    if (along == box.origin.end() || contains(box.axes, static_cast<size_t>(along - box.origin.begin())))
      return no_box;
    *along = simplify(*along - element[axis]);
    box.axes.push_back(along - box.origin.begin());
  }
  if (box.axes.back() + 1 != box.origin.size() ||
      std::ranges::any_of(box.origin, [&](const Expr& index) { return mentions(index, loops); })) {
    return no_box;
  }
  for (const Expr& condition : conditions) {
    if (!take_as_edge(program, condition, cell, box))
      return fmt::format("the condition {} of {} is no edge of {}", to_string(condition), statement.id,
                         cell->name);
  }
  return box;
}

}  // namespace tw
