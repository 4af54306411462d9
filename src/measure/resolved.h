// A program with its data, in the form that the reference evaluates: names are replaced by numbers, and
// reductions by an assignment and updates.
#pragma once

#include "ir/program.h"
#include "ir/simplify.h"
#include "measure/error_model.h"
#include "session/host_array.h"

namespace tw {

/// offset + the sum of factor * (the variable of the loop at that depth).
struct Affine {
  struct Term {
    size_t depth;
    int64_t factor;
  };

  std::vector<Term> terms;
  int64_t offset = 0;
};

struct ResolvedExpr {
  enum class Kind : uint8_t { Constant, Affine, Load, Select, ShortCircuit, Primitive };

  Kind kind = Kind::Constant;
  Type type = Type::Index;
  Value constant;  // for a ShortCircuit, the value of the first operand that decides it
  Affine affine;
  size_t array = 0;
  Primitive primitive;
  std::vector<ResolvedExpr> operands;
};

struct ResolvedArray {
  std::string name;
  Type type = Type::F32;
  Shape shape;
  const void* initial = nullptr;  // null for a temporary
  bool is_written = false;
  size_t scope_depth = 0;  // of a loop's local: how many loops are around its life

  /// "c[3,4]".
  [[nodiscard]] std::string describe(int64_t index) const;
  [[nodiscard]] Shape subscripts_of(int64_t index) const;
  [[nodiscard]] int64_t elements() const;
};

/// A loop or a statement.
struct ResolvedNode {
  std::string name;
  bool is_loop = false;
  /// The loops around it, outermost first, and then itself.
  std::vector<const ResolvedNode*> path;
  /// For each array, the statements in it that write the array.
  std::vector<std::vector<const ResolvedNode*>> writers;

  ResolvedExpr begin, end;
  Interval range;  // of the variable, over all iterations of the outer loops
  std::vector<ResolvedNode> body;

  std::vector<ResolvedExpr> conditions;
  ResolvedExpr target;  // a Load
  ResolvedExpr value;
  Reducer reducer = Reducer::None;
  Primitive combine;
  Liberties liberties;  // of a sum
  double operations = 0;
};

/// Cannot be copied, since nodes point at one another.
struct ResolvedProgram {
  /// Every size of `program` is fixed. The arrays of `arguments`, in host memory, must outlive this.
  ResolvedProgram(const Program& program, const Arguments& arguments, const ErrorModel& model = {});
  ResolvedProgram(const ResolvedProgram&) = delete;
  ResolvedProgram& operator=(const ResolvedProgram&) = delete;

  std::vector<ResolvedArray> arrays;  // the arguments in their order, then the temporaries
  std::vector<ResolvedNode> body;
  size_t depth = 0;  // of the deepest nest
};

}  // namespace tw
