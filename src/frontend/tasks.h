// Tasks: the statements of the IR, before they have a place in the tree.
#pragma once

#include "frontend/spaces.h"

namespace tw::frontend {

struct Access {
  std::string array;
  std::vector<Expr> subscripts;
  bool is_write = false;
  std::vector<Expr> guards;  // it happens only where these hold
  Position at;
};

struct Task {
  Statement statement;
  SharedSpace space;
  size_t instruction = 0;
  std::vector<Access> accesses;  // its write is the last; loads in the bounds of its loops count as reads
  std::vector<size_t> after;     // the earlier tasks that it depends on; `arrange_in_loops` uses these up
  std::vector<size_t>
      loop_ids;  // tasks with the same id at some depth share that loop; from `arrange_in_loops`

  [[nodiscard]] const Access& write() const { return accesses.back(); }
};

/// An access, with its task.
struct Use {
  size_t position = 0;  // of the task in its list
  const Task* task = nullptr;
  const Access* access = nullptr;

  [[nodiscard]] const Space& space() const { return *task->space; }
};
using Uses = std::vector<Use>;

/// Each list is in the order of the tasks, and of the accesses in a task.
std::map<std::string, Uses> uses_by_array(const std::vector<Task>& tasks);

Uses writes_in(const Uses& uses);

/// How many loops, from the outermost on, two arranged tasks share.
size_t shared_depth(const Task& a, const Task& b);

/// Whether a subscript has only inames and sizes, constant factors and divisions by constants.
bool is_affine(const Expr& subscript);

}  // namespace tw::frontend
