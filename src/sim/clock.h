// Which accesses happen before which.
//
// Time advances at each launch, block and barrier, and never between the threads of a block. An access is
// ordered before the present one if it is of an earlier launch, or of this block and either an earlier time
// or the same thread. The order in which the simulator runs threads and blocks thus plays no part. The
// iterations of a shared loop count as the blocks of a launch, with one thread each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/error.h"

namespace tw::sim {

using Time = uint32_t;

/// One access. It is small because every element of memory remembers three.
struct Event {
  static constexpr Time kNever = 0;
  static constexpr Time kPending = std::numeric_limits<Time>::max();  // an asynchronous one, until its wait
  static constexpr int kThreadBits = 11;
  static constexpr int kSiteBits = 21;

  Time time = kNever;
  uint32_t thread : kThreadBits = 0;
  uint32_t site : kSiteBits = 0;

  bool operator==(const Event&) const = default;
};

class Clock {
 public:
  void pass_barrier() {
    if (++now_ == Event::kPending) fail("The simulator cannot run more than {} blocks and barriers.", now_);
  }

  void start_block() {
    pass_barrier();
    block_start_ = now_;
    block_starts_.push_back(now_);
  }

  /// Orders everything so far before everything to come, as each end of a launch does.
  void synchronise() {
    pass_barrier();
    launch_start_ = block_start_ = now_;
    block_starts_.clear();
  }

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] Time block_start() const { return block_start_; }

  /// Whether `event` happens before what `thread` does now. Where each block has its own memory, the events
  /// of other blocks are only left-overs.
  [[nodiscard]] bool precedes(Event event, int thread, bool memory_is_per_block) const {
    if (event.time < block_start_) return memory_is_per_block || event.time < launch_start_;
    return event.time < now_ || (event.time == now_ && event.thread == thread);
  }

  /// How many blocks of this launch ran before that of `event`.
  [[nodiscard]] int64_t blocks_before(Event event) const {
    return std::upper_bound(block_starts_.begin(), block_starts_.end(), event.time) - block_starts_.begin() -
           1;
  }

 private:
  Time now_ = 1;
  Time block_start_ = 1;
  Time launch_start_ = 1;
  std::vector<Time> block_starts_;
};

}  // namespace tw::sim
