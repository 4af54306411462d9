#include "frontend/reducers.h"

#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

bool can_accumulate_in_target(const Task& copy, const Uses& uses, const Homes& homes) {
  const auto home = homes.find(copy.statement.array);
  const bool is_temporary = home != homes.end();
  for (const Use& use : uses) {
    if (use.access == &copy.write()) continue;
    if (use.access->is_write || !is_temporary || use.task->instruction == copy.instruction) return false;
  }
  const std::vector<Range>& loops = copy.space->loops;
  for (size_t depth = is_temporary ? home->second.depth : 0; depth < loops.size(); ++depth) {
    if (!contains(copy.statement.subscripts, var(loops[depth].iname))) return false;
  }
  return true;
}

}  // namespace

void write_reductions_directly(const Kernel& kernel, std::vector<Task>& tasks, Homes& homes) {
  const std::map<std::string, Uses> uses = uses_by_array(tasks);
  const auto is_lifted = [&](const Expr& element) { return !kernel.symbols.contains(element->name); };
  for (size_t i = 0; i < tasks.size(); ++i) {
    const Statement& copy = tasks[i].statement;
    if (copy.is_reduction() || copy.value->op != Op::Load || !is_lifted(copy.value)) continue;
    const size_t position = uses.at(copy.value->name).front().position;
    if (tasks[position].statement.conditions != copy.conditions ||
        std::ranges::any_of(loads_in(target_of(copy)), is_lifted) ||
        !can_accumulate_in_target(tasks[i], uses.at(copy.array), homes)) {
      continue;
    }
    Statement& reduction = tasks[position].statement;
    homes.erase(reduction.array);
    reduction.id = copy.id;
    reduction.array = copy.array;
    reduction.subscripts = copy.subscripts;
    reduction.origin = copy.origin;
  }
  std::erase_if(tasks, [&](const Task& task) {
    const Expr& value = task.statement.value;
    return value->op == Op::Load && is_lifted(value) && !homes.contains(value->name);
  });
}

}  // namespace tw::frontend
