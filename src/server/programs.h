// The loop trees of one kernel under its schedules. It remembers the tree after each step, so a child of a
// variant that was looked at costs one step, however long its schedule. Any thread may use it.
#pragma once

#include "server/memo.h"
#include "steps/schedule.h"

namespace tw::server {

class Programs {
 public:
  explicit Programs(Program kernel) : kernel_(std::make_shared<const Program>(std::move(kernel))) {}

  [[nodiscard]] const Program& kernel() const { return *kernel_; }
  /// Throws a StepRefused.
  std::shared_ptr<const Program> after(const Schedule& schedule);

 private:
  std::shared_ptr<const Program> kernel_;
  Memo<std::string, std::shared_ptr<const Program>, 1024> known_;
};

}  // namespace tw::server
