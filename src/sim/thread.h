// The state of one simulated thread.
#pragma once

#include <span>

#include "sim/bytecode.h"
#include "sim/memory.h"

namespace tw::sim {

struct PendingCopy {
  int64_t group = 0;
  int source_site = 0;  // the destination's is the next
  Span source;
  Span destination;
  std::vector<Event> source_writes;  // the last write to each cell, at the issue
};

/// Asynchronous work that finishes in the order of its groups.
struct Queue {
  Agent agent = kNobody;      // until it is first needed
  std::vector<Time> commits;  // of the groups that no wait has covered, oldest first
};

/// What a thread has started and not yet waited for.
struct Unfinished {
  std::deque<PendingCopy> copies;
  int64_t open_group = 0;  // of copies
  /// Copies that a SignalHold has handed to an agent: their group, and the time by which they were done.
  std::deque<std::pair<int64_t, Time>> held_copies;
  Agent held_copies_agent = kNobody;
  Queue tensor_stores;
  Queue products;  // a warp's wgmmas are kept by its first thread
  Time products_finished_before = 0;
  Time matrix_fence = 0;  // the last one
};

struct Thread : Observer {
  int index = 0;  // in its block
  int rank = 0;   // of the block in its cluster
  int next_code = 0;
  const Code* stop = nullptr;  // at which it waits or has exited
  std::vector<Value> storage;
  Value* registers = nullptr;  // into `storage`, past the constants
  std::vector<Life> lives;     // of each buffer
  Unfinished unfinished;

  [[nodiscard]] int64_t integer(Register source) const { return registers[source].integer; }
};

/// A warp, a warp group, a block or a cluster.
using Team = std::span<Thread>;

}  // namespace tw::sim
