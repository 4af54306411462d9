#include "frontend/conflicts.h"

#include <tuple>

#include "frontend/overlap.h"

namespace tw::frontend {
namespace {

int line_of(const Kernel& kernel, const Use& use) {
  return kernel.instructions[use.task->instruction].at().line;
}

std::string_view verb_of(const Use& use) {
  return use.access->is_write ? "writes" : "reads";
}

/// Whether each access is ordered with the write before it and the write after it, and so with all writes.
bool form_a_chain(const Order& order, const Uses& uses) {
  const auto follows = [&](const Use& later, const Use& earlier) {
    return order.runs_after(later.task->instruction, earlier.task->instruction);
  };
  size_t start = 0;  // of the accesses since the last write, that write included
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[start].access->is_write && !follows(uses[i], uses[start])) return false;
    while (uses[i].access->is_write && start < i) {
      if (!follows(uses[i], uses[start++])) return false;
    }
  }
  return true;
}

void check_pair_is_ordered(const Kernel& kernel, const Order& order, const Use& earlier, const Use& later) {
  const size_t first = earlier.task->instruction;
  const size_t second = later.task->instruction;
  if (order.runs_after(second, first) || order.may_race(first, second)) return;
  const std::optional<std::vector<Expr>> element = shared_element(earlier, later);
  if (!element) return;
  const std::optional<Word>& id = kernel.instructions[first].options.id;
  refuse(later.access->at,
         "this {} `{}`, which the statement on line {} {}, and neither depends on the other. The order of "
         "the text "
         "means nothing: {}add `{{dep={}}}` here, or the other way round.",
         verb_of(later), to_string(later.access->array, *element), line_of(kernel, earlier), verb_of(earlier),
         id ? "" : fmt::format("give that one `{{id={}}}` and ", order.id(first)), order.id(first));
}

/// Visits each pair that has a write, the earlier access first.
void for_each_conflict(const Uses& uses, const std::function<void(const Use&, const Use&)>& visitor) {
  Uses earlier_writes;
  for (size_t later = 0; later < uses.size(); ++later) {
    if (!uses[later].access->is_write) {
      for (const Use& write : earlier_writes) visitor(write, uses[later]);
      continue;
    }
    for (size_t earlier = 0; earlier < later; ++earlier) visitor(uses[earlier], uses[later]);
    earlier_writes.push_back(uses[later]);
  }
}

Uses without_repeats(Uses uses) {
  std::set<std::tuple<std::vector<size_t>, const Space*, std::vector<Expr>, bool>> seen;
  std::erase_if(uses, [&](const Use& use) {
    return !seen.emplace(use.task->loop_ids, &use.space(), use.access->subscripts, use.access->is_write)
                .second;
  });
  return uses;
}

bool span_loops_of_one_iname(const Uses& uses) {
  std::map<std::string, size_t> loop_ids;
  for (const Use& use : uses) {
    for (size_t depth = 0; depth < use.task->loop_ids.size(); ++depth) {
      const size_t id = use.task->loop_ids[depth];
      if (loop_ids.emplace(use.space().loops[depth].iname, id).first->second != id) return true;
    }
  }
  return false;
}

void check_split(const Kernel& kernel, const Use& earlier, const Use& later) {
  const Task& task = *earlier.task;
  const std::string& array = earlier.access->array;
  // Whatever follows a reduction follows all of it, so the two never take turns in its loops.
  const bool is_lifted = !kernel.symbols.contains(array);
  const size_t own_depth =
      is_lifted ? task.loop_ids.size() - task.statement.reduced.size()
                : std::min(task.loop_ids.size(), kernel.instructions[task.instruction].loops.size());
  const size_t shared = shared_depth(task, *later.task);
  for (size_t depth = shared; depth < own_depth; ++depth) {
    const std::string& iname = task.space->loops[depth].iname;
    if (!later.space().depth_of(iname) || !overlaps_across(later, earlier, shared, iname)) continue;
    const bool is_scalar = earlier.access->subscripts.empty() && kernel.is(Role::Temporary, array);
    refuse(later.access->at,
           "this and the statement on line {0} cannot share one loop over `{1}`, because of what must run "
           "between or "
           "around them, and two loops would change the values of `{2}`. {3}",
           line_of(kernel, earlier), iname, array,
           is_scalar ? fmt::format("Give `{}` a subscript `{}`, or make it a rule with `:=`.", array, iname)
                     : "Give one of them an iname of its own.");
  }
}

}  // namespace

void refuse_unordered_conflicts(const Kernel& kernel, const Order& order, const std::vector<Task>& tasks) {
  for (const auto& [array, uses] : uses_by_array(tasks)) {
    if (form_a_chain(order, uses)) continue;
    for (const Uses& group : separate(uses)) {
      if (form_a_chain(order, group)) continue;
      for_each_conflict(group, [&](const Use& earlier, const Use& later) {
        check_pair_is_ordered(kernel, order, earlier, later);
      });
    }
  }
}

void refuse_unsafe_splits(const Kernel& kernel, const std::vector<Task>& tasks) {
  for (const auto& [array, uses] : uses_by_array(tasks)) {
    const Uses writes = writes_in(uses);
    if (writes.empty() || !span_loops_of_one_iname(uses)) continue;
    // An element of such a temporary only ever has one value, so a read loses nothing by waiting for it.
    const bool is_written_once = kernel.is(Role::Temporary, array) && writes.size() == 1 &&
                                 writes_each_element_once(*writes.front().task);
    for (const Uses& group : separate(without_repeats(uses))) {
      for_each_conflict(group, [&](const Use& earlier, const Use& later) {
        if (!is_written_once || !earlier.access->is_write) check_split(kernel, earlier, later);
      });
    }
  }
}

}  // namespace tw::frontend
