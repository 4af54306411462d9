// The simulator's quick mode. It moves no data, and finds how often each instruction runs and which addresses
// it uses, in a time that hardly depends on the sizes.
//
// A module is reduced to nested *scopes*, each of which runs some number of times whenever its parent runs. A
// launch, its threads, a loop and a condition (0 or 1 times) are all scopes:
//
//   launch on 4 blocks                   4 times       count 4
//     256 threads                        256 times     count 1024
//       if 256*block + thread < 1000     0 or 1 times  count 1000
//         y[256*block + thread] = ...
//
// All iterations go through a scope together, as a Box. One in which the number of times varies is halved
// until it does not: here, until the last 24 threads are apart. If that takes too many pieces, a random point
// stands for each piece that is left, and the count is an estimate.
//
// Only integer inputs are read. A condition on anything else that comes from data counts as holding half
// the time, and a loop with such a bound as running once.
#pragma once

#include "ir/module.h"
#include "sim/census/formulas.h"

namespace tw::census {

struct Scope {
  enum class Kind : uint8_t { Condition, Loop, Blocks, Threads };

  Kind kind = Kind::Condition;
  int parent = -1;
  Formula times = 0;
  size_t counter = 0;    // which counts from 0 to `times`, unless this is a Condition
  std::string name;      // of a Loop
  Formula variable = 0;  // and its value
  const Kernel* kernel = nullptr;
  std::vector<int> children;  // those that hold something to count
  bool has_accesses = false;

  double count = 0;  // over all threads
  bool is_exact = true;
  /// If it has accesses and runs at all: its first run, then some that are picked at random.
  std::vector<Box> points;
};

/// What carries an access out.
enum class Means : uint8_t { Plain, Atomic, AsyncCopy, Tma, MatrixLoad, Mma, Wgmma, Prefetch };

/// One access in the text of the module. A read that an instruction repeats is there once.
struct Access {
  bool is_write = false;
  Expr cell;  // a Load; of a tensor copy, the corner of its box
  Means means = Means::Plain;
  const Instruction* instruction = nullptr;
  std::string statement;  // for a Let, the one that uses it first
  int scope = 0;
  std::vector<Formula> subscripts;
  std::optional<Formula> lane_count;

  /// It moves `bytes` in each run of `moving_scope`, which for a partial vector runs once for each lane.
  double bytes = 0;
  int moving_scope = 0;
  /// This many copies of it, in loops that are unrolled whole, read one address. Compilers keep one.
  int64_t repeats = 1;

  int broadcast_lanes = 0;  // of the vector that a CPU fills with it
  /// A CPU may fill a vector lane by lane. Then the first lane's access lists all, and the others are marked.
  std::vector<size_t> gather;
  bool is_later_lane = false;
  const TensorMap* map = nullptr;
};

constexpr std::string_view kTensorOperation = "tensor multiply-add";

/// Something other than an access that is done `amount` times in each run of a scope.
struct Action {
  enum class Kind : uint8_t { Operation, Launch, Barrier, SignalWait };

  Kind kind = Kind::Operation;
  std::string name;  // "multiply-add", "exp"; of a Launch, the kernel's
  Type type = Type::F32;
  int flops = 0;  // of each
  double amount = 1;
  int scope = 0;
};

/// Of the one call that is counted. Every size of the module is fixed.
struct Inputs {
  std::vector<ScalarValue> scalars;
  /// The elements of an integer input, which have to outlive the Census. Only those that steer the code are
  /// asked for.
  std::function<const void*(const std::string& array)> elements_of;
  /// How many blocks of a persistent kernel start.
  std::function<int64_t(const Kernel& kernel)> resident_blocks;
};

struct Census {
  Formulas formulas;
  std::vector<Scope> scopes;  // parents first; the first is the call itself
  std::vector<Access> accesses;
  std::vector<Action> actions;  // arithmetic on indices is left out, since compilers rewrite it freely
  size_t counters = 0;
  /// The worst of what decides a count.
  Trust trust = Trust::Exact;
  /// Whether a count that needs no data was too irregular to be exact.
  bool was_sampled = false;
};

/// The result refers to `module`.
Census take_census(const Module& module, const Inputs& inputs);

}  // namespace tw::census
