// Runs statements on estimates. Subclasses choose which instances run, and where cells are kept.
#pragma once

#include "measure/resolved.h"
#include "support/error.h"

namespace tw {

/// The data make the kernel do something undefined, such as reading out of bounds.
class InvalidData : public Error {
 public:
  using Error::Error;
};

/// One element of an array that the program writes.
class Cell {
 public:
  [[nodiscard]] bool is_written() const { return estimate_.has_value(); }
  [[nodiscard]] std::optional<Estimate> get() const;
  void assign(const Estimate& estimate);
  void add(const Estimate& term, Type type, const Liberties& liberties);

 private:
  std::optional<Estimate> estimate_;
  std::unique_ptr<RunningSum> sum_;  // while terms are being added, it stands in for `estimate_`
};

class Evaluator {
 public:
  explicit Evaluator(const ResolvedProgram& resolved);
  virtual ~Evaluator() = default;

  /// What the program leaves in an element of an argument; empty if it does not write it.
  virtual std::optional<Estimate> result(size_t array, int64_t index) = 0;

 protected:
  /// A point in the program's run.
  struct Moment {
    const ResolvedNode* node = nullptr;
    std::vector<int64_t> loops;  // the variables, by depth
  };

  /// What the element holds now; empty if it has not been written.
  virtual std::optional<Estimate> current(size_t array, int64_t index) = 0;
  /// Null if a write to this element is of no interest.
  virtual Cell* cell_for(size_t array, int64_t index) = 0;

  /// The first and the last value of the loop's variable.
  Interval bounds_of(const ResolvedNode& loop);
  /// Returns whether its conditions held.
  bool execute(const ResolvedNode& statement);

  const ResolvedProgram& program;
  Moment now;

 private:
  /// An element, and how far from it the true one may lie if a subscript is doubtful.
  struct Location {
    int64_t index = 0;
    double doubt = 0;
  };

  Estimate evaluate(const ResolvedExpr& expr);
  Location locate(const ResolvedExpr& access);
  Estimate read(size_t array, int64_t index);
  void write(const ResolvedNode& statement, int64_t index, bool is_certain);
  [[noreturn]] void invalid(const std::string& what) const;
};

}  // namespace tw
