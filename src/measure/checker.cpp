#include "measure/checker.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "measure/suspects.h"

namespace tw {
namespace {

// The sample is drawn in rows, whose elements tend to share what they depend on.
constexpr int kFewestRows = 4;
constexpr int kMostRows = 4096;
constexpr int kElementsPerRow = 8;
constexpr int64_t kEdgeWidth = 16;
constexpr int kMostInfinitiesChecked = 256;

/// Rows 0 and 1 lie at opposite corners. Otherwise three in eight fall near an edge, where tiles are partial.
int64_t draw_subscript(int64_t length, int turn, std::mt19937_64& random) {
  if (turn < 2) return turn == 0 ? 0 : length - 1;
  const int64_t anywhere = std::uniform_int_distribution<int64_t>(0, length - 1)(random);
  const uint64_t choice = random() % 8;
  if (choice == 0) return anywhere % kEdgeWidth;
  return choice <= 2 ? length - 1 - anywhere % kEdgeWidth : anywhere;
}

std::string describe_value(Value value, Type type) {
  if (is_float(type)) return fmt::format("{:.{}g}", value.real(), type == Type::F64 ? 17 : 9);
  return type == Type::U64 ? std::to_string(static_cast<uint64_t>(value.integer))
                           : std::to_string(value.integer);
}

/// Collects the comparisons of one run.
class Tally {
 public:
  void compare(const ResolvedArray& array, const void* data, int64_t index,
               const std::optional<Estimate>& result, bool is_in_sample) {
    ++verdict_.compared;
    const Value got = load_element(array.type, data, index);
    if (!result) {
      if (got.integer != load_element(array.type, array.initial, index).integer) {
        note(array.describe(index) + " was changed, but the kernel does not write it");
      }
      return;
    }
    const double expected = to_double(result->value, array.type);
    const bool is_same = got.integer == result->value.integer;
    double error = is_same ? 0 : std::abs(to_double(got, array.type) - expected);
    if (!is_float(array.type) && !is_same) error = std::max(error, 1.0);
    if (is_in_sample && result->error != kUnknown) measure(expected, error);
    if (result->error == kUnknown) {
      ++verdict_.vague;
    } else if (error <= result->error) {
      record(expected, error, result->error);
    } else if (is_poison(array.type, data, index)) {
      note(array.describe(index) + " was never written, or was computed from memory that was not");
    } else {
      note(fmt::format("{} is {}, but should be {}{}", array.describe(index), describe_value(got, array.type),
                       describe_value(result->value, array.type),
                       result->error > 0 ? fmt::format(" within {:.2g}", result->error) : ""));
    }
  }

  [[nodiscard]] bool has_failed() const { return wrong_ > 0; }

  /// A tolerance is vague beside the typical element of its own array.
  void finish_array(const ResolvedArray& array) {
    const double typical = magnitudes_ / std::max<double>(1, static_cast<double>(tolerances_.size()));
    for (const auto& [size, tolerance] : tolerances_)
      verdict_.vague += tolerance > std::max(size, typical) / 4;
    verdict_.elements += array.elements();
    tolerances_.clear();
    magnitudes_ = 0;
  }

  [[nodiscard]] Verdict verdict() const {
    Verdict verdict = verdict_;
    if (wrong_ > 1)
      verdict.problem += fmt::format(" ({} of {} compared elements are wrong)", wrong_, verdict.compared);
    if (expected_squares_ > 0) verdict.relative_error = std::sqrt(error_squares_ / expected_squares_);
    return verdict;
  }

 private:
  void note(const std::string& problem) {
    if (wrong_++ == 0) verdict_.problem = problem;
  }

  void measure(double expected, double error) {
    if (!std::isfinite(expected) || !std::isfinite(error)) return;
    verdict_.largest_error = std::max(verdict_.largest_error, error);
    error_squares_ += error * error;
    expected_squares_ += expected * expected;
  }

  void record(double expected, double error, double tolerance) {
    if (!std::isfinite(expected)) return;
    if (error > 0) verdict_.tolerance_used = std::max(verdict_.tolerance_used, error / tolerance);
    magnitudes_ += std::abs(expected);
    tolerances_.emplace_back(std::abs(expected), tolerance);
  }

  Verdict verdict_;
  int64_t wrong_ = 0;
  double error_squares_ = 0;
  double expected_squares_ = 0;
  double magnitudes_ = 0;
  std::vector<std::pair<double, double>> tolerances_;  // of the current array, after the elements' magnitudes
};

}  // namespace

Checker::Checker(const Program& program, const Arguments& arguments, double effort, const ErrorModel& model)
    : counts_(count_work(program)), reference_(program, arguments, counts_, effort, model) {
  for (size_t array = 0; array < program.signature.arrays.size(); ++array) {
    if (program.signature.arrays[array].written) samples_[array] = {};
  }
  for (const auto& entry : samples_) draw_sample(entry.first, effort / static_cast<double>(samples_.size()));
  if (!counts_.operations) counts_.operations = Count{reference_.operations(), false};
}

void Checker::draw_sample(size_t array, double effort) {
  const ResolvedArray& output = reference_.arrays()[array];
  if (output.elements() == 0) return;
  const Shape shape = output.shape.empty() ? Shape{1} : output.shape;
  const double last_work = reference_.work() + effort;
  std::mt19937_64 random(array);
  std::set<int64_t> drawn;
  for (int row = 0; row < kMostRows && (row < kFewestRows || reference_.work() < last_work); ++row) {
    int64_t start = 0;
    for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
      start = (start + draw_subscript(shape[axis], row, random)) * shape[axis + 1];
    }
    for (int column = 0; column < kElementsPerRow && !reference_.is_complete(); ++column) {
      const int64_t index = start + draw_subscript(shape.back(), row < kFewestRows ? column : 2, random);
      if (drawn.insert(index).second) samples_[array].push_back({index, reference_.result(array, index)});
    }
  }
}

void Checker::for_each_expectation(size_t array, const std::function<void(const Expectation&)>& visitor) {
  if (!reference_.is_complete()) {
    std::ranges::for_each(samples_.at(array), visitor);
    return;
  }
  const int64_t elements = reference_.arrays()[array].elements();
  for (int64_t index = 0; index < elements; ++index) visitor({index, reference_.result(array, index)});
}

bool Checker::has_undefined_results() {
  bool found = false;
  for (const auto& entry : samples_) {
    for_each_expectation(entry.first, [&](const Expectation& expected) {
      found = found || (expected.result && expected.result->error == kUnknown);
    });
  }
  return found;
}

Verdict Checker::check(const std::vector<void*>& arrays, const std::vector<void*>& second_opinion) {
  Tally tally;
  for (const auto& entry : samples_) {
    const size_t array = entry.first;
    const ResolvedArray& output = reference_.arrays()[array];
    std::set<int64_t> sampled;
    const bool is_sampled = !reference_.is_complete();
    for_each_expectation(array, [&](const Expectation& expected) {
      tally.compare(output, arrays[array], expected.index, expected.result, true);
      if (is_sampled) sampled.insert(expected.index);
    });
    const auto look_into = [&](int64_t index) {
      if (tally.has_failed() || sampled.contains(index)) return;
      tally.compare(output, arrays[array], index, reference_.result(array, index), false);
    };
    if (is_sampled) {
      int infinities = 0;
      for_each_poisoned_or_infinite(output, arrays[array], [&](int64_t index, bool kept_poison) {
        if (kept_poison || ++infinities <= kMostInfinitiesChecked) look_into(index);
        return !tally.has_failed();
      });
    }
    if (is_sampled && is_float(output.type) && array < second_opinion.size() &&
        second_opinion[array] != nullptr) {
      std::ranges::for_each(disputed_elements(output, arrays[array], second_opinion[array]), look_into);
    }
    tally.finish_array(output);
  }
  return tally.verdict();
}

}  // namespace tw
