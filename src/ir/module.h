// The thread-level IR: what one thread does, with every mark expanded and every decision made.
//
// Printers turn it into source line by line, and the simulator runs it. For a CPU, `Module::host` is the
// whole computation. For a GPU, it holds only loops, conditions and launches of the module's kernels.
#pragma once

#include "ir/gpu_instructions.h"
#include "ir/signature.h"
#include "ir/simt.h"
#include "support/source.h"

namespace tw {

enum class Space : uint8_t {
  Argument,   // the caller's array
  Workspace,  // at `offset` in the scratch memory of the call
  Worker,     // at `offset` in the part of that memory which belongs to this CPU thread
  Shared,     // at `offset` in the block's shared memory; buffers whose lives do not meet may overlap
  Private,    // a local array of the thread, of constant shape, meant for registers
};

/// Row-major; the shape includes padding. Offsets are multiples of kBufferAlignment.
struct Buffer {
  Type type = Type::F32;
  std::vector<Expr> shape;
  Space space = Space::Argument;
  Expr offset;  // in bytes
  /// Private: it is kept as vectors of this many lanes. On a CPU every access is a whole, aligned one. On a
  /// GPU they are pairs of f16 or bf16 in one register, and single elements may be used too.
  int lanes = 1;
  /// Of an Argument of a simt kernel that is not row-major: in elements, over sizes, and of any sign.
  std::vector<Expr> strides;
};

constexpr int64_t kBufferAlignment = 128;
/// Of a block's shared memory as a whole, and of the swizzled buffers in it.
constexpr int64_t kSharedAlignment = 1024;

/// Names a value for the rest of the enclosing Block. No name shadows another, except that a Kernel or
/// sibling Blocks may each define the same one.
struct Let {
  std::string name;
  Expr value;
};

/// Starts the life of a buffer that is no argument, uninitialised, for the rest of the enclosing Block.
/// Workspace buffers need none: they exist everywhere, for the whole call.
struct Declare {
  std::string buffer;
};

/// A value of several lanes goes to consecutive elements. On a GPU, a vector access is aligned to its size.
struct Store {
  std::string buffer;
  std::vector<Expr> subscripts;
  Expr value;
  Expr lane_count;  // if present, lanes from this one on are not written (any number)
  std::string statement;
  Position origin;
  /// If present, the cell becomes `cell OP value` in one indivisible step. One of Add, Min and Max, on a
  /// scalar of 4 or 8 bytes that is not Private.
  std::optional<Op> atomic;
  bool streams = false;  // a hint that the cells will not be read soon, and need not stay in the caches
  Expr rank;             // if present, the cell is in the shared memory of this block of the cluster (mapa)
};

struct For {
  enum class Sharing : uint8_t { None, Static, Dynamic };

  std::string name;
  Expr begin;
  Expr end;
  int64_t step = 1;
  int64_t unroll = 0;  // the factor to ask the compiler for; 0 leaves it free, 1 forbids unrolling
  Sharing sharing = Sharing::None;  // how CPU threads divide the iterations; such loops do not nest
  Block body;
};

struct If {
  Expr condition;
  Block then;
  Block otherwise;
};

/// Asks for the cache line of an element. The subscripts may be out of bounds.
struct Touch {
  std::string buffer;
  std::vector<Expr> subscripts;
};

/// Runs a kernel after all earlier ones have finished. Does nothing unless `blocks` is positive. A persistent
/// kernel gets fewer if the device cannot hold them all at once, but always whole clusters.
struct Launch {
  std::string kernel;
  Expr blocks;
};

struct Instruction {
  using Content = std::variant<Let, Declare, Store, For, If, Barrier, AsyncCopy, AsyncCommit, AsyncWait,
                               Touch, Launch, Fence, SignalInit, SignalArrive, SignalHold, SignalWait,
                               TensorLoad, TensorStore, MatrixLoad, MatrixMultiply, SetRegisters,
                               simt::Variable, simt::Assign, simt::Scope, simt::Jump, simt::Origin,
                               simt::Atomic, simt::Collective, simt::MemoryFence, simt::Message>;
  Content content;

  template <std::convertible_to<Content> Kind>
  // NOLINTNEXTLINE(google-explicit-constructor): blocks are written as lists of any kinds
  Instruction(Kind kind) : content(std::move(kind)) {}

  template <typename Kind>
  Kind* as() {
    return std::get_if<Kind>(&content);
  }
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&content);
  }
};

/// Sees the sizes, scalars, Argument and Workspace buffers, and the host variables that it captures.
struct Kernel {
  std::string name;
  int threads = 1;
  int64_t shared_bytes = 0;
  std::vector<std::string> captures;  // Index variables of the host loops around its Launch
  Block body;
  int cluster = 1;  // this many consecutive blocks run at once, and reach one another's shared memory
  bool persistent = false;
  /// It may start while the kernel before it runs, and so has a Kernels fence before it touches global
  /// memory.
  bool starts_early = false;
  std::vector<TensorMap> maps;  // made at each launch
  int resident_blocks = 1;      // the compiler is asked to leave registers for so many on a multiprocessor
};

struct Module {
  Signature signature;
  std::map<std::string, Buffer> buffers;  // the arguments too
  std::vector<Kernel> kernels;
  Block host;
  Expr workspace_bytes;  // over sizes; the scratch memory has these, then `worker_bytes` for each CPU thread
  Expr worker_bytes;     // both are multiples of kBufferAlignment
  int argument_alignment = 1;  // in bytes: what the code assumes of array arguments, beyond their type's own
  int warp_size = kWarpThreads;  // the threads that evaluate a Shuffle together
  bool is_simt = false;          // see simt.h
};

/// Calls `visitor` on every instruction, parents first.
void visit(const Block& block, const std::function<void(const Instruction&)>& visitor);
/// Replaces each expression that `instruction` itself holds, leaving nested Blocks alone.
void change_expressions(Instruction& instruction, const std::function<Expr(const Expr&)>& change);
/// The expressions that `instruction` itself holds.
std::vector<Expr> expressions_of(const Instruction& instruction);

/// The variable that `instruction` names for the rest of its Block, if any.
Expr variable_defined_by(const Instruction& instruction);
/// Whether all blocks of the kernel have to run at once, since they wait for one another.
bool synchronises_grid(const Kernel& kernel);

std::string to_string(const Module& module);

/// Throws an InternalError if the module breaks one of the rules above that can be seen without running it.
void verify(const Module& module);

}  // namespace tw
