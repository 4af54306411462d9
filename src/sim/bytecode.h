// The thread-level IR as flat code, in which a thread is only a program counter and some registers. It can
// therefore stop at a barrier and go on later.
//
//   for k in 0..n:              0  Move    r1 = 0
//     t[0] = t[0] + s[k]        1  Enter   r1 < r0, or go to 8
//     barrier                   2  Load    r2 = t[0]
//                               3  Load    r3 = s[r1]
//                               4  Apply   r4 = add(r2, r3)
//                               5  Store   t[0] = r4
//                               6  Barrier
//                               7  Repeat  r1 += 1, and go to 2 if r1 < r0
//
// A vector is one register a lane. A kernel and the body of a shared loop are both a Routine, whose threads
// start with a copy of the host's registers.
#pragma once

#include <array>

#include "ir/module.h"
#include "ir/value.h"

namespace tw::sim {

/// Constants have negative numbers.
using Register = int32_t;

struct Code {
  enum class Kind : uint8_t {
    Apply,         // result = operation(a, b, c)
    Move,          // result = a
    Jump,          // to `item`
    JumpUnless,    // to `item`, unless a
    Enter,         // to `item`, unless a < b
    Repeat,        // a += c; to `item` if a < b
    Load,          // at site `item`
    Store,         // at site `item`
    RemoteStore,   // at site `item`, in the block of rank a
    Update,        // atomically, at site `item`
    Copy,          // asynchronously, from site `item` to the next site
    Commit,        // of the Engine `item`, a thread's own
    Wait,          // likewise, until at most a groups are pending
    Declare,       // buffer `item`
    Address,       // result = that of site `item`
    Fence,         // of the Fence::Kind `item`
    SignalInit,    // at site `item`, for a arrivals
    SignalArrive,  // at site `item`, expecting a bytes
    RemoteArrive,  // at site `item`, in the block of rank a
    SignalHold,    // at site `item`
    TensorLoad,    // tensor copy `item`
    TensorStore,
    Atomic,  // result = what site `item` held before its update, which may expect a
    MemoryFence,
    Message,  // number `item`
    Restart,  // to `item`; now and then the thread stops here, so that one that spins lets others run

    // A thread stops at each of the rest, since they involve others.
    SignalWait,       // at site `item`, with parity a
    Barrier,          // of a block: number `item` of its kernel, from 1
    CountingBarrier,  // the same, and result = the number of threads where a holds
    ClusterBarrier,
    WarpBarrier,
    NamedBarrier,  // number a, of `item` threads; waits if b
    Elect,         // result = whether this is the chosen thread
    Vote,          // result = whether a holds in any thread
    Shuffle,       // result = a in the thread whose number is this one's XOR b
    Masked,       // result = the simt::Collective::Kind `item` of the value a, with lane b, among the lanes c
    MatrixLoad,   // fragment load `item`
    WarpProduct,  // product `item`
    GroupProduct,
    ProductCommit,
    ProductWait,   // until at most a groups are pending
    SetRegisters,  // to `item`; grows if a
    Spawn,         // routine `item`, for each block from a to just before b, in steps of c
    Exit,
  };

  Kind kind = Kind::Exit;
  int32_t item = 0;
  Register result = 0;
  Register a = 0;
  Register b = 0;
  Register c = 0;
  Operation operation = nullptr;
};

/// What carries an access out.
enum class Path : uint8_t { Thread, Copy, TensorLoad, TensorStore, Product };

/// One memory access in the text of the module.
struct Site {
  int buffer = 0;  // its place in Module::buffers; one past the last for shared memory as plain bytes
  std::vector<Register> subscripts;
  std::vector<Register> lanes;  // where the values go, or come from; none for a cell
  std::optional<Register> lane_count;

  std::string owner;                                    // "statement mm (line 3)"
  std::vector<std::pair<std::string, Register>> loops;  // around it, outermost first
  Path path = Path::Thread;
  Operation update = nullptr;  // of an atomic store: makes the cell's new value from its old one and the lane
};

/// Operands are given by their sites and registers.
struct TensorCopy {
  int map = 0;  // its place in Kernel::maps
  std::vector<Register> coordinates;
  int global = 0;
  int shared = 0;
  int signal = 0;  // of a load
  std::optional<Register> ranks;
};

struct FragmentLoad {
  std::vector<int> targets;
  int row = 0;
  bool transposed = false;
};

struct Product {
  struct Operand {
    std::vector<int> words;
    Register descriptor = 0;  // if there are no words
    bool transposed = false;
  };

  Type type = Type::BF16;
  int columns = 0;
  std::array<int, 2> rows{};  // of the accumulator
  Operand a;
  Operand b;
  Register accumulates = 0;
  int shared = 0;  // the site of what the descriptors lead to
};

struct Routine {
  std::string name;                // of the kernel or the shared loop
  const Kernel* kernel = nullptr;  // null for the host's code and for a shared loop
  Register block_index = 0;
  Register thread_index = 0;
  Register block_count = 0;
  std::vector<Code> code;
  std::map<int, std::string>
      places;  // in a simt kernel's source, each with the first code that stems from it

  [[nodiscard]] int threads() const { return kernel != nullptr ? kernel->threads : 1; }
  [[nodiscard]] int cluster() const { return kernel != nullptr ? kernel->cluster : 1; }
};

struct Bytecode {
  Routine host;  // finds the sizes, then the scalars, in its first registers
  std::vector<Routine> routines;
  std::vector<Site> sites;
  std::vector<TensorCopy> tensor_copies;
  std::vector<FragmentLoad> fragment_loads;
  std::vector<Product> products;
  std::vector<std::pair<const simt::Message*, std::vector<Register>>> messages;
  std::optional<simt::Geometry> geometry;
  std::vector<Value> constants;  // for the registers -1, -2 and so on
  int register_count = 0;
  /// Private buffers that a shared loop writes but does not declare, so that its iterations share them.
  std::set<std::string> contended;
  /// Private buffers that a wgmma uses.
  std::set<std::string> lent;
};

/// The result refers to `module`.
Bytecode assemble(const Module& module, const std::optional<simt::Geometry>& geometry = {});

}  // namespace tw::sim
