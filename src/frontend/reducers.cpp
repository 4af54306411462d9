#include "frontend/reducers.h"

#include <array>

#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

constexpr auto kUpdates = std::to_array<std::pair<Op, Reducer>>({{Op::Add, Reducer::Sum},
                                                                 {Op::Sub, Reducer::Sum},
                                                                 {Op::Mul, Reducer::Product},
                                                                 {Op::Max, Reducer::Max},
                                                                 {Op::Min, Reducer::Min}});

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

bool reads(const Expr& expr, const std::string& array) {
  return std::ranges::any_of(loads_in(expr), [&](const Expr& element) { return element->name == array; });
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

void recognise_update(Statement& statement) {
  const Expr value = statement.value;
  const auto* update = std::ranges::find(kUpdates, value->op, &std::pair<Op, Reducer>::first);
  if (update == kUpdates.end() || statement.is_reduction()) return;
  const Expr target = target_of(statement);
  if (value[0] != target && (value[1] != target || value->op == Op::Sub)) return;
  const Expr& term = value[value[0] == target ? 1 : 0];
  const auto reads_target = [&](const Expr& expr) { return reads(expr, statement.array); };
  if (reads_target(term) || std::ranges::any_of(statement.subscripts, reads_target)) return;
  statement.reducer = update->second;
  statement.value = value->op == Op::Sub ? unary(Op::Neg, term) : term;
}

}  // namespace tw::frontend
