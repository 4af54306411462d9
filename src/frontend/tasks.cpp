#include "frontend/tasks.h"

#include <algorithm>

#include "analysis/projection.h"

namespace tw::frontend {

std::map<std::string, Uses> uses_by_array(const std::vector<Task>& tasks) {
  std::map<std::string, Uses> uses;
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const Access& access : tasks[i].accesses) uses[access.array].push_back({i, &tasks[i], &access});
  }
  return uses;
}

Uses writes_in(const Uses& uses) {
  Uses writes;
  std::ranges::copy_if(uses, std::back_inserter(writes), [](const Use& use) { return use.access->is_write; });
  return writes;
}

size_t shared_depth(const Task& a, const Task& b) {
  return std::ranges::mismatch(a.loop_ids, b.loop_ids).in1 - a.loop_ids.begin();
}

bool is_affine(const Expr& subscript) {
  bool has_choice = false;
  visit(subscript, [&](const Expr& node) {
    if (node->op == Op::Min || node->op == Op::Max || node->op == Op::Select) has_choice = true;
  });
  return !has_choice && is_understood(subscript);
}

}  // namespace tw::frontend
