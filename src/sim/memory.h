// The memories of one call, and where each buffer lies in them.
//
// What the checks remember belongs to the memory and not to the buffer, so buffers that overlap share it. It
// is kept for each cell: as many bytes as the smallest element that the memory holds.
#pragma once

#include <array>
#include <deque>

#include "ir/module.h"
#include "sim/clock.h"

namespace tw::sim {

/// Stands for one buffer, from one Declare to the next. Never 0.
using Life = uint64_t;

struct History {
  Event write;
  /// Two that are not ordered with each other are enough: no thread can be ordered after both, short of the
  /// barrier or launch that also orders it after the reads that were dropped.
  std::array<Event, 2> reads;
};

struct Memory {
  std::string name;
  std::byte* data = nullptr;
  int64_t size = 0;
  int64_t alignment = kBufferAlignment;  // that the code may count on
  bool is_per_block = false;
  int cell_shift = 0;  // a cell has 1 << cell_shift bytes

  std::vector<std::byte> storage;  // unless the memory is the caller's
  std::vector<Life> written_in;    // empty if the caller has initialised it
  std::vector<History> history;    // empty if no race is possible
};

struct Region {
  std::string name;
  const Buffer* buffer = nullptr;
  int element_bytes = 0;
  std::vector<int64_t> shape;
  Memory* memory = nullptr;
  int64_t offset = 0;
  int64_t thread_stride = 0;  // a Private buffer has a copy for each thread of a block

  /// "a[1,2]".
  [[nodiscard]] std::string element(const std::vector<int64_t>& subscripts) const;
  /// The element that holds a byte of the memory.
  [[nodiscard]] std::string element_at(int64_t address) const;
};

class Memories {
 public:
  /// Of the Private buffers, only those in `contended` are watched for races.
  Memories(const Module& module, const Arguments& arguments, const std::set<std::string>& contended);

  /// In the order of Module::buffers.
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }

  /// Gives each block as much shared memory as `kernel` asks for.
  void prepare(const Kernel& kernel) { shared_->size = kernel.shared_bytes; }

 private:
  Memory* allocate(std::string name, int64_t size, int cell_bytes, bool watch_races);
  Memory* borrow(const Region& region, const Module& module, const Arguments& arguments);

  std::deque<Memory> memories_;  // a deque, since the regions point into it
  std::vector<Region> regions_;
  Memory* shared_ = nullptr;
};

}  // namespace tw::sim
