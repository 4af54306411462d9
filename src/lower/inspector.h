// A program that finds a kernel's first bad access, and writes nothing but a record of it.
//
// It is the unscheduled kernel with a test before each access that is not proved safe, less all that those
// tests do not need. Usually that leaves little more than a pass over the subscripts:
//
//   for i: y[i] = x[at[i]] * w[i]       gives       for i @parallel: if not 0 <= at[i] < x_length: record it
//
// Arguments that the kernel writes, and that a subscript depends on, are copied. An access that fails its
// test reads 0 or writes nothing.
#pragma once

#include "ir/program.h"

namespace tw {

struct Check {
  enum class Kind : uint8_t { Read, Write, Unwritten };

  Kind kind = Kind::Read;
  std::string statement;
  Position origin;
  Expr cell;  // as the kernel has it
  std::vector<Expr> shape;
  std::vector<std::string> loops;
};

struct Inspector {
  /// Its last argument is the record, of i64: the number of the check that failed, from 1, or else 0; then
  /// the subscripts of the cell; then the values of the check's loops.
  Program program;
  std::vector<Check> checks;

  [[nodiscard]] const ArrayArgument& record() const { return program.signature.arrays.back(); }
};

/// `kernel` is unscheduled. None of the inspector's own names is among `taken`.
Inspector make_inspector(const Program& kernel, std::set<std::string> taken = {});

}  // namespace tw
