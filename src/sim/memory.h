// The memories of one call, and where each buffer lies in them.
//
// What the checks remember belongs to the memory and not to the buffer, so buffers that overlap share it. It
// is kept for each cell: as many bytes as the smallest element that the memory holds.
#pragma once

#include <array>
#include <deque>

#include "sim/bytecode.h"
#include "sim/clock.h"
#include "sim/zeroed.h"

namespace tw::sim {

/// Stands for one buffer, from one Declare to the next. Never 0.
using Life = uint64_t;

/// The shared address of a block's first byte. The hardware keeps what lies below for itself.
constexpr int64_t kSharedBase = 1024;
/// TMA, ldmatrix and wgmma move shared memory in pieces of this many bytes, which swizzles keep whole.
constexpr int64_t kPieceBytes = 16;

/// Where the hardware puts a shared address under a swizzle of 32, 64 or 128 bytes, or of 0 for none.
constexpr int64_t swizzled(int64_t address, int64_t swizzle) {
  return swizzle == 0 ? address : address ^ ((address >> 3) & (swizzle - kPieceBytes));
}

/// The bytes of its memory that an access covers.
struct Span {
  int64_t begin = 0;
  int64_t end = 0;
};

struct PieceRead {
  Event event;
  uint32_t bytes = 0;  // a bit for each byte of the piece that has not been overwritten since
};

/// Of a register that wgmmas use.
struct Loan {
  Time touched = 0;  // by its thread
  Time lent = 0;     // to the wgmma at `site`
  int site = 0;
  bool is_sum = false;
};

struct Memory {
  std::string name;
  std::byte* data = nullptr;
  int64_t size = 0;
  int64_t block_stride = 0;  // shared memory has a copy, of `size` bytes, for each block of a cluster
  int64_t alignment = kBufferAlignment;  // that the code may count on
  bool is_per_block = false;
  bool is_callers = false;  // and so initialised
  bool is_watched = false;  // for races
  bool is_lent = false;     // it is a Private buffer that wgmmas use
  int cell_shift = 0;       // a cell has 1 << cell_shift bytes

  std::vector<std::byte> storage;  // unless the memory is the caller's
  std::vector<Life> written_in;    // empty if the caller has initialised it
  Zeroed<Event> writes;            // the last one; empty if no race is possible
  /// Outside shared memory, two reads that are not ordered with each other. They stand for the rest, since
  /// the block barrier or launch that orders a thread after both does the same for all.
  Zeroed<std::array<Event, 2>> reads;
  /// In shared memory, where signals order some readers and not others, all the reads of each piece.
  std::vector<std::vector<PieceRead>> piece_reads;
  /// Atomic stores, kept as `reads` are. Empty until the memory meets one.
  Zeroed<std::array<Event, 2>> updates;
  Time released = 0;  // just after the last atomic store that followed a memory fence
  std::vector<Loan> loans;

  void watch_updates();
};

struct Region {
  std::string name;
  const Buffer* buffer = nullptr;
  int element_bytes = 0;
  std::vector<int64_t> shape;
  int64_t bytes = 0;
  Memory* memory = nullptr;
  int64_t offset = 0;
  int64_t thread_stride = 0;     // a Private buffer has a copy for each thread of a cluster
  std::vector<int64_t> strides;  // in bytes

  /// "a[1,2]".
  [[nodiscard]] std::string element(const std::vector<int64_t>& subscripts) const;
  /// The element that holds a byte of the memory.
  [[nodiscard]] std::string element_at(int64_t address) const;
};

class Memories {
 public:
  Memories(const Module& module, const Arguments& arguments, const Bytecode& bytecode);

  /// Of an expression over sizes.
  [[nodiscard]] int64_t evaluate(const Expr& expr) const;

  /// In the order of Module::buffers, and then all of shared memory as bytes.
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }

  /// Gives each block as much shared memory as `kernel` asks for.
  void prepare(const Kernel& kernel) { shared_->size = kernel.shared_bytes; }

 private:
  Memory* allocate(std::string name, int64_t size, int cell_bytes);
  Memory* borrow(const Region& region, const Module& module, const Arguments& arguments);
  /// Gives arguments that overlap one memory, so that races between them show.
  void join_arguments();

  std::map<std::string, int64_t> sizes_;
  std::deque<Memory> memories_;  // a deque, since the regions point into it
  std::vector<Region> regions_;
  Memory* shared_ = nullptr;
};

}  // namespace tw::sim
