// How much work an unscheduled program does, for FLOP/s and bytes/s.
//
// An operation is one floating-point +, -, *, /, minimum, maximum or function call as the kernel is written;
// a term of a reduction adds one. So a product of n by n matrices has 2*n^3. The bytes are the least that
// must move: each argument read once if it is read, and written once if it is written.
#pragma once

#include "ir/program.h"

namespace tw {

struct Count {
  double value = 0;
  bool is_exact = true;
};

struct Counts {
  /// How often statements run. Both are missing if a loop's bounds depend on data. They are estimates if a
  /// condition does, or if the domain is too large and irregular to be counted point by point.
  std::optional<Count> instances;
  std::optional<Count> operations;
  /// An upper estimate unless every argument is plainly touched from end to end.
  Count bytes;
};

/// Every size of `program` is fixed.
Counts count_work(const Program& program);

/// Of one instance. Where the branches of a selection differ, the larger counts, as an estimate.
Count operations_in(const Statement& statement);

}  // namespace tw
