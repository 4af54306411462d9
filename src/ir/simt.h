// What the thread-level IR needs for a kernel that a person wrote thread by thread, in CUDA's manner.
//
// Lowering writes none of this. A Module that `is_simt` has one Kernel and no host code, and differs so:
//
//   - Each launch gives its Geometry, and the Kernel's `shared_bytes` count only the arrays of constant
//   shape.
//   - Index has 64 bits on a GPU too, and so have the sizes. It must not overflow.
//   - Arguments may overlap, and a GPU may fuse any product with a sum.
//
// It is printed as CUDA, or simulated. All control flow beyond If is a Scope and Jumps to its ends:
//
//   while i < n:             loop scan
//       if a[i] == 0:          if n <= i: leave scan
//           break              if a[i] == 0: leave scan
//       i += 1                 i = i + 1
#pragma once

#include <array>

#include "ir/expr.h"

namespace tw {

struct Instruction;
using Block = std::vector<Instruction>;

}  // namespace tw

namespace tw::simt {

/// Along x, y and z. Threads and blocks are numbered with x changing fastest.
using Extents = std::array<int64_t, 3>;

struct Geometry {
  Extents blocks{1, 1, 1};
  Extents threads{1, 1, 1};
  int64_t dynamic_shared_bytes = 0;  // they follow the Kernel's own
};

enum class Quantity : uint8_t { ThreadIndex, BlockIndex, BlockSize, GridSize };

/// An I32.
Expr coordinate(Quantity quantity, int axis);
/// Of such a node, as CUDA spells it: "threadIdx.x".
std::string name_of_coordinate(const Expr& node);

/// As a Let, but an Assign may change it.
struct Variable {
  std::string name;
  Expr value;
};

struct Assign {
  std::string name;
  Expr value;
};

struct Scope {
  std::string label;     // unique in the kernel
  bool repeats = false;  // until a Jump leaves it
  Block body;
};

/// To just after an enclosing Scope, or to the start of the innermost one that repeats.
struct Jump {
  std::string label;
  bool restarts = false;
};

/// The instructions from here to the next Origin, in the order of the text, stem from this line.
struct Origin {
  std::string file;
  int line = 0;
  std::string text;
};

/// Changes a cell of global or shared memory in one indivisible step, and names its old value as a Let does.
struct Atomic {
  enum class Kind : uint8_t {
    Add,
    Min,  // a NaN in the cell stays, and none gets in
    Max,
    NanMin,  // any number replaces a NaN
    NanMax,
    And,
    Or,
    Xor,
    Increment,  // 0 if old >= value, else old + 1; unsigned
    Decrement,  // value if old == 0 or old > value, else old - 1; unsigned
    Exchange,
    CompareExchange,  // only if the cell holds `expected`; integers
  };

  std::string name;
  Kind kind = Kind::Add;
  Expr cell;  // a Load of 4 or 8 bytes that is not made
  Expr value;
  Expr expected;
};

/// Threads wait for one another, and each names its result as a Let does.
struct Collective {
  enum class Kind : uint8_t {
    // Of the threads of a warp that are in `mask` and have not exited. A shuffle gives `value`, of 4 or 8
    // bytes, from the lane that `lane` says: its own beyond the warp, and nothing defined if that one is
    // absent.
    ShuffleFrom,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
    Ballot,    // a U32 with a bit for each lane where `value` holds
    Match,     // a U32 with a bit for each lane that has the same `value`, an integer of 4 or 8 bytes
    SyncWarp,  // no result; they then see what the others stored

    Active,      // a U32 with a bit for each lane that came here together with this one
    CountBlock,  // a block's Barrier; an I32, the number of threads where `value` holds
    SyncGrid,    // no result; a barrier for all threads of the launch that have not exited
  };

  std::string name;  // empty if there is no result
  Kind kind = Kind::SyncWarp;
  Expr mask;  // a U32
  Expr value;
  Expr lane;  // an I32

  [[nodiscard]] Type type() const;
};

/// Others within its reach see this thread's earlier accesses before its later ones, such as an Atomic.
struct MemoryFence {
  enum class Reach : uint8_t { Block, Device, System };

  Reach reach = Reach::Device;
};

/// A line of text, with one of the `values` between each two `pieces`.
struct Message {
  /// The last two end a simulation with a fault. A GPU ignores them.
  enum class Kind : uint8_t { Print, OutOfBounds, Exception };

  Kind kind = Kind::Print;
  std::vector<std::string> pieces;
  std::vector<Expr> values;
  int exception = 0;  // a number of the writer's choice, which the fault carries
};

/// "compare_exchange", "shuffle_up".
std::string_view name_of(Atomic::Kind kind);
std::string_view name_of(Collective::Kind kind);

}  // namespace tw::simt
