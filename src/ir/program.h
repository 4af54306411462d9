// The loop tree: a kernel as a sequential program, which steps rewrite and mark.
//
//   c[i,j] = maximum(sum(k, a[i,k]*b[k,j]), 0)        for i in 0..m
//                                                       for j in 0..n
//                                                         local t: f32
//                                                         for k in 0..l
//                                                           t: t = sum(k, a[i,k]*b[k,j])
//                                                         c: c[i,j] = maximum(t, 0)
//
// Marks say how a loop or temporary is to be run or stored. They never change what the tree computes, so
// the interpreter ignores them and can run the tree after any step. Only lowering expands them.
#pragma once

#include "ir/signature.h"
#include "support/source.h"

namespace tw {

enum class Reducer : uint8_t { None, Sum, Product, Max, Min, Any, All };

std::string_view name_of(Reducer reducer);
Expr identity_of(Reducer reducer, Type type);
Expr combine(Reducer reducer, const Expr& a, const Expr& b);

/// Says that a statement's innermost loops run on tensor cores.
struct Tensorized {
  std::string atom;       // a name from targets/atoms.h
  int64_t row_warps = 1;  // how many warps share the rows of the result
  int64_t column_warps = 1;

  bool operator==(const Tensorized&) const = default;
};

/// Where the kernel's text used a rule, so that a step can find it by name. It has no bearing on results.
struct RuleUse {
  std::string rule;
  std::vector<Expr> arguments;  // those of type Index
  Expr value;  // a part of one of the statement's expressions, unless a step has changed that
};

/// One of three things, where `conditions` hold:
///   an assignment   array[subscripts] = value                  reducer is None
///   an update       array[subscripts] += value                 a reducer, and `reduced` is empty
///   a reduction     array[subscripts] = sum(reduced, value)    a reducer and its loops
///
/// A reduction owns its initial value, so its nest stays perfect however it is tiled: the cells that it
/// will write are set to the identity just before the outermost reduced loop starts. For that to be safe,
/// nothing else touches a cell before its last term is in and, while the array lives, different iterations
/// of the loops that are not reduced write different cells.
struct Statement {
  std::string id;  // an identifier, unique among statements
  std::string array;
  std::vector<Expr> subscripts;
  Expr value;  // of the array's type; with a reducer, it does not read the array
  Reducer reducer = Reducer::None;
  std::vector<std::string> reduced;   // enclosing loops; `subscripts` and `conditions` do not mention them
  std::vector<Expr> conditions;       // evaluated in order, up to the first that fails
  std::vector<Expr> term_conditions;  // of a reduction: where one fails, the cell exists but gets no term
  bool is_copy = false;               // made by `stage`: it fills or empties a buffer, one loop an axis
  Position origin;
  std::optional<Tensorized> tensorized;
  std::string lags_after;   // it runs an iteration late, right after the statement of this id
  bool takes_turn = false;  // the groups of warps start it one after another
  bool is_atomic = false;   // an update that threads may make to one cell at the same time
  bool streams = false;     // its stores pass the caches by
  std::vector<RuleUse> rule_uses;

  [[nodiscard]] bool is_reduction() const { return !reduced.empty(); }
};

/// Who runs a loop's iterations.
enum class Mapping : uint8_t {
  Sequential,
  Parallel,  // CPU threads; on a GPU, any threads of the grid
  Grid,      // GPU blocks; on a CPU, as Parallel
  Thread,    // one digit of the thread's number in its block; on a CPU, as Sequential
};

struct Prefetch {
  std::string array;
  int64_t distance = 0;  // in iterations
};

struct Marks {
  static constexpr int64_t kWhole = -1;

  Mapping mapping = Mapping::Sequential;
  bool dynamic = false;       // Parallel: iterations are handed out as threads become free
  int64_t group = 0;          // Grid: blocks sweep bands of this many iterations
  int64_t thread_stride = 0;  // Thread: the iteration is thread / thread_stride % extent
  int64_t thread_count = 0;   // Thread: how many threads the loops bound together with this one span
  int lanes = 1;              // more than 1: vectorized
  int64_t unroll = 1;         // a factor, or kWhole
  std::vector<Prefetch> prefetches;
  bool persistent =
      false;             // Grid: only as many blocks start as fit the device, and each takes many iterations
  bool cluster = false;  // Grid: its iterations run at the same time, and can share their loads
  bool descending = false;  // Grid: the last iteration starts first
};

struct Node;
using Body = std::vector<Node>;

/// Counts up from `begin` to just before `end`. The bounds may use sizes, outer loops, and loads of arrays
/// that the loop does not write. Loops in different nests may share a name; nested ones may not.
struct Loop {
  std::string name;
  Expr begin;
  Expr end;
  Marks marks;
  std::vector<std::string> locals;  // temporaries that each iteration gets afresh, uninitialised
  Body body;
};

struct Node {
  std::variant<Loop, Statement> content;

  Node(Loop loop) : content(std::move(loop)) {}                 // NOLINT(google-explicit-constructor)
  Node(Statement statement) : content(std::move(statement)) {}  // NOLINT(google-explicit-constructor)

  Loop* loop() { return std::get_if<Loop>(&content); }
  Statement* statement() { return std::get_if<Statement>(&content); }
  [[nodiscard]] const Loop* loop() const { return std::get_if<Loop>(&content); }
  [[nodiscard]] const Statement* statement() const { return std::get_if<Statement>(&content); }
};

enum class Memory : uint8_t { Automatic, Register, Shared, Heap };

/// Row-major, and uninitialised at first. One that is no loop's local lives for the whole call.
struct Temporary {
  Type type = Type::F32;
  std::vector<Expr> shape;  // over sizes; a negative length counts as 0
  Memory memory = Memory::Automatic;
  int64_t padding = 0;  // unused elements at the end of each row
  int ring = 1;         // how many iterations' versions exist at once
  int swizzle =
      0;  // Shared: if not 0, rows lie in panels this many bytes wide, in an order that spares banks
  bool by_tma = false;  // Shared: the tensor memory accelerator fills or empties it, where the array allows
  bool by_loader = false;    // Shared: warps that do nothing else fill it
  int loader_registers = 0;  // what each of their threads keeps; 0 leaves it to lowering
};

/// What a schedule may do to f32 products, beyond what it always may.
enum class Precision : uint8_t {
  Default,
  Split,  // take them as several products of 16-bit parts
  Tf32,   // cut their operands to 11 significant bits
};

/// Sizes, scalars, arrays and loops share one name space. Statement ids have their own.
struct Program {
  Signature signature;
  std::map<std::string, Temporary> temporaries;
  Body body;
  Precision precision = Precision::Default;

  /// Of an argument or a temporary.
  [[nodiscard]] Type type_of(const std::string& array) const;
  [[nodiscard]] const std::vector<Expr>& shape_of(const std::string& array) const;
  /// Null if no array argument has this name.
  [[nodiscard]] const ArrayArgument* argument(const std::string& array) const;
};

std::string to_string(const Statement& statement);
std::string to_string(const Program& program);

/// Throws an InternalError if the program breaks one of the structural rules above.
void verify(const Program& program);

/// Replaces the given sizes by their values. Throws an Error if one is no size of the kernel, is out of
/// range, or breaks an assumption.
Program specialize(Program program, const std::map<std::string, int64_t>& sizes);

/// The same program with each reduction spelled out as an assignment of the identity and an update.
Program expand_reductions(Program program);

}  // namespace tw
