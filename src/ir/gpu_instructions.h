// The instructions of the thread-level IR that only GPUs have. Each is one instruction of the PTX ISA, whose
// name the comment gives.
//
// A *cell* is a Load that names a place and is not made. A *word* is a register's worth of a buffer:
// a Load of two lanes of f16 or bf16, or of one f32 or f64. Shared buffers are plain row-major bytes here:
// where the hardware swizzles, lowering has put the same XOR into the subscripts of ordinary accesses.
//
// TMA and wgmma reach shared memory by the *async proxy*. What a thread or an AsyncCopy stored reaches them
// only if a proxy Fence is ordered between the two.
#pragma once

#include "ir/expr.h"
#include "support/source.h"

namespace tw {

constexpr int kWarpThreads = 32;
constexpr int kWarpGroupThreads = 128;

/// The threads wait for one another, and then see what the others stored.
struct Barrier {
  enum class Scope : uint8_t {
    Block,
    Warp,
    Cluster,
    Named,  // the next `threads` threads, in whole warps, to reach a barrier of this `number` (bar.sync)
  };

  Scope scope = Scope::Block;
  Expr number;  // from 1 to 15
  int threads = 0;
  bool waits = true;                 // if not, the thread is counted and goes on (bar.arrive)
  bool shows_remote_stores = false;  // of a cluster: also those that have a `rank`
};

/// Starts copying `source`, a Load of 4, 8 or 16 bytes of global memory, to a shared buffer (cp.async).
/// The thread sees the data after an AsyncWait that covers it; other threads also need a Barrier after that.
struct AsyncCopy {
  std::string buffer;
  std::vector<Expr> subscripts;
  Expr source;
  Expr lane_count;  // if present, between 0 and the lanes: the others are not read, and are filled with 0
  std::string statement;
  Position origin;
};

/// Each has groups of its own.
enum class Engine : uint8_t {
  Copy,         // AsyncCopy
  TensorStore,  // a group counts as finished once it has read shared memory (cp.async.bulk.wait_group.read)
  Matrix,       // a MatrixMultiply by a warp group; whole warps commit and wait
};

/// Closes a group, which may be empty, of what this thread has started.
struct AsyncCommit {
  Engine engine = Engine::Copy;
};

/// Waits until at most the newest `pending` groups of this thread are unfinished.
struct AsyncWait {
  int pending = 0;
  Engine engine = Engine::Copy;
  /// Private buffers of the finished groups, whose uses the CUDA compiler must not move above the wait.
  std::vector<std::string> registers;
};

struct Fence {
  enum class Kind : uint8_t {
    Proxy,    // fence.proxy.async.shared::cta
    Signals,  // fence.mbarrier_init.release.cluster: after SignalInits, before the barrier that shows them
    Matrix,   // wgmma.fence: between a thread's own use of registers and a warp group's MatrixMultiply
    Kernels,  // griddepcontrol: waits until earlier kernels have finished, and lets the next one start
  };

  Kind kind = Kind::Proxy;
  /// Matrix: private buffers whose stores the CUDA compiler must not move below the fence.
  std::vector<std::string> registers;
};

/// A signal (mbarrier) is a cell of a shared U64 buffer. It goes through phases 0, 1, 2 and so on; one ends
/// when `arrivals` have been made and all the bytes that they expected are in.
struct SignalInit {
  Expr signal;
  int arrivals = 1;
};

/// mbarrier.arrive. Those who wait for the phase see what this thread had seen and done.
struct SignalArrive {
  Expr signal;
  int64_t bytes = 0;  // of TensorLoads that the phase also waits for (.expect_tx); not with `rank`
  Expr rank;          // if present, it is the signal of this block of the cluster (mapa)
};

/// Holds the phase until all of this thread's AsyncCopies so far have finished, and then makes one of its
/// arrivals (cp.async.mbarrier.arrive.noinc). It passes on nothing else that the thread has done.
struct SignalHold {
  Expr signal;
};

/// Waits until the current phase's number has another parity than `parity`, which is 0 or 1.
struct SignalWait {
  Expr signal;
  Expr parity;
};

/// How TMA sees an Argument or Workspace buffer (cuTensorMapEncodeTiled). Strides are the buffer's own.
struct TensorMap {
  struct Dimension {
    size_t axis = 0;  // of the buffer
    Expr extent;      // over sizes, positive, and no more than the axis' length
    int64_t box = 1;
  };

  std::string name;  // unique among the module's buffers and variables
  std::string buffer;
  std::vector<Dimension> dimensions;  // each axis once, innermost first; the first is the buffer's last axis
  int swizzle = 0;                    // 0, 32, 64 or 128 bytes
};

/// Starts copying the box at `coordinates` to shared memory from the cell `target` on, with zeros beyond the
/// extents (cp.async.bulk.tensor). The whole box counts towards `signal`.
struct TensorLoad {
  std::string map;
  std::vector<Expr> coordinates;
  Expr target;
  Expr signal;
  Expr ranks;  // if present, a bit for each block of the cluster that gets the data and the count (multicast)
  std::string statement;
  Position origin;
};

/// The reverse. It skips the 16-byte pieces that lie beyond the extents, and has to finish before its block
/// does.
struct TensorStore {
  std::string map;
  std::vector<Expr> coordinates;
  Expr source;
  std::string statement;
  Position origin;
};

/// A warp reads 1, 2 or 4 matrices of 8 rows of 16 bytes (ldmatrix). Thread t names, by the shared cell
/// `row`, row t % 8 of matrix t / 8. It gets word t % 4 of row t / 4 of each, or of each one's transpose.
struct MatrixLoad {
  std::vector<Expr> targets;  // private words
  Expr row;
  bool transposed = false;  // of 16-bit elements
  std::string statement;
  Position origin;
};

/// D = A B + D, with f32 sums and a depth of 32 bytes: 16 x 8 by one warp (mma.sync), or 64 x `columns` by
/// four (wgmma.mma_async), which is finished only after an AsyncWait that covers it. One warp also takes f64,
/// with f64 sums and half as many words.
///
/// Thread t of warp w holds rows 16 w + t / 4 and 8 more, and of each 8 columns 2 (t % 4) and the next. Each
/// of its two rows is `columns` / 4 consecutive elements of a private buffer.
struct MatrixMultiply {
  bool by_warp_group = false;
  Type operand_type = Type::BF16;  // F32 is read as tf32: its last 13 bits are ignored
  int columns = 8;
  Expr upper;  // the first cell of each row
  Expr lower;
  std::vector<Expr> a;  // four words in the ISA's order, or for a warp group one U64 matrix descriptor
  std::vector<Expr> b;  // two words, or for a warp group a descriptor
  bool a_transposed =
      false;  // of a descriptor: the operand is dense along its rows or columns, not the depth
  bool b_transposed = false;
  Expr accumulates;  // if false, D is not read; always true for one warp
  std::string statement;
  Position origin;
};

/// A warp group gives registers back, or waits to get more (setmaxnreg).
struct SetRegisters {
  int count = 0;  // for each thread
  bool grows = false;
};

}  // namespace tw
