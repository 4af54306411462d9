// The float64 reference of an unscheduled program, with a tolerance for each element (see estimate.h).
#pragma once

#include "analysis/counts.h"
#include "measure/replay.h"

namespace tw {

class Reference {
 public:
  /// Runs the whole program if that takes at most `cheap_work` statement instances; otherwise computes
  /// elements on demand. Subscripts that depend on data raise the limit, since only a whole run proves them
  /// in bounds. Every size is fixed, and the arrays of `arguments` outlive this. Throws InvalidData.
  Reference(const Program& program, const Arguments& arguments, const Counts& counts, double cheap_work,
            const ErrorModel& model = {});

  /// What the program leaves in an element of an argument; empty if it does not write it.
  std::optional<Estimate> result(size_t array, int64_t index);

  [[nodiscard]] const std::vector<ResolvedArray>& arrays() const { return program_.arrays; }
  /// Whether the whole program has run, so that every result is at hand.
  [[nodiscard]] bool is_complete() const { return replay_ == nullptr; }
  /// Statement instances spent on demand so far.
  [[nodiscard]] double work() const { return replay_ ? replay_->work() : 0; }
  /// As counted in a whole run.
  [[nodiscard]] double operations() const { return operations_; }

 private:
  void run_whole();

  ResolvedProgram program_;
  std::unique_ptr<Replay> replay_;
  std::unique_ptr<Evaluator> whole_;
  double operations_ = 0;
};

}  // namespace tw
