// Judges the outputs of a run against the reference.
#pragma once

#include "measure/reference.h"

namespace tw {

struct Verdict {
  /// Empty if the outputs are right. Otherwise it names an element, with what it is and what it should be.
  std::string problem;
  int64_t compared = 0;  // elements
  int64_t elements = 0;  // of all outputs
  /// Those compared whose tolerance is too wide to tell much: NaNs, or results of unstable arithmetic.
  int64_t vague = 0;
  // These two are over the sample, which is the same for every implementation.
  double relative_error = 0;  // |result - reference| / |reference|, in the 2-norm
  double largest_error = 0;   // absolute
  double tolerance_used = 0;  // the largest error, as a share of its tolerance
};

class Checker {
 public:
  /// About how many statement instances the reference may take: a few tenths of a second.
  static constexpr double kUsualEffort = 3e6;

  /// Prepares to compare every element if `effort` allows, or else a sample that has the corners and favours
  /// the edges. `arguments` are those before the run, with poison in the arrays that are only written, and
  /// outlive this. Every size is fixed. Throws InvalidData.
  Checker(const Program& program, const Arguments& arguments, double effort = kUsualEffort,
          const ErrorModel& model = {});

  /// `arrays` are the arguments after a run. Besides the sample, all elements that kept their poison are
  /// compared, and some that are not finite. `second_opinion` may hold the outputs of another implementation,
  /// or nulls: then so are the elements on which the two differ most, which leaves a fault nowhere to hide.
  Verdict check(const std::vector<void*>& arrays, const std::vector<void*>& second_opinion = {});

  /// Whether the reference meets NaNs on these data.
  bool has_undefined_results();
  [[nodiscard]] const Counts& counts() const { return counts_; }

 private:
  struct Expectation {
    int64_t index = 0;
    std::optional<Estimate> result;
  };

  void draw_sample(size_t array, double effort);
  void for_each_expectation(size_t array, const std::function<void(const Expectation&)>& visitor);

  Counts counts_;
  Reference reference_;
  std::map<size_t, std::vector<Expectation>> samples_;  // by output
};

}  // namespace tw
