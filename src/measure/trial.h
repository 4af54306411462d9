// One kernel with one set of data, on which any number of implementations can be run and checked.
#pragma once

#include "measure/checker.h"
#include "measure/guarded_array.h"
#include "session/call.h"

namespace tw {

class Trial {
 public:
  /// Makes up the inputs that `binding` leaves out, trying tamer data where the reference meets a NaN or a
  /// bad subscript, and poisons the outputs. `program` is unscheduled, and every size is fixed.
  Trial(const Program& program, const Binding& binding, bool is_on_gpu,
        double effort = Checker::kUsualEffort);

  /// With the arrays in the device's memory.
  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] const Counts& counts() const { return checkers_.front().second->counts(); }

  /// Calls `run`, which returns when the device is idle, on the original data. Checks the outputs, the guard
  /// bands, and that the inputs did not change.
  Verdict check(const std::function<void()>& run, const ErrorModel& model = {});
  /// Changes between two sets of made-up values, which take turns at the same addresses. Each has its own
  /// reference and second opinion.
  void switch_data();
  /// Later checks look hardest where their outputs differ most from those of the last one.
  void keep_as_second_opinion();
  /// Of the arrays that are both read and written, whose values would drift over many calls.
  void restore_updated_arrays();

 private:
  using Checkers = std::vector<std::pair<ErrorModel, std::unique_ptr<Checker>>>;

  /// The set that is not in use.
  struct SpareData {
    std::vector<HostArray> originals;
    Checkers checkers;
    std::map<size_t, HostArray> second_opinion;
  };

  void prepare_data(uint64_t edition);
  Checker& checker_for(const ErrorModel& model);
  [[nodiscard]] std::string find_stray_write() const;

  Program program_;
  double effort_;
  std::vector<HostArray> originals_;
  Arguments original_arguments_;
  std::vector<bool> is_made_up_;
  Checkers checkers_;
  std::vector<GuardedArray> arrays_;
  Arguments arguments_;
  bool inputs_are_intact_ = true;
  std::map<size_t, HostArray> second_opinion_;
  std::optional<SpareData> spare_;
};

}  // namespace tw
