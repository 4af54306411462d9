// Runs one kernel on a long series of chunks, of which only one or two are in memory at a time.
//
// On a GPU two lanes take turns, each with its own stream and pinned buffers. While the device copies and
// computes for one, the host saves the other's results and, at the same time, loads its next inputs:
//
//   host     load 0 | load 1 | save 0, load 2 | save 1, load 3 | ...
//   lane 0          | in, compute, out        | in, compute, out
//   lane 1                   | in, compute, out                | in, ...
#pragma once

#include <functional>

#include "runtime/executable.h"
#include "session/call.h"

namespace tw {

/// Gets a chunk's number, and its arrays in the Signature's order, in host memory.
using ChunkVisitor = std::function<void(int64_t chunk, const std::vector<void*>& arrays)>;

struct Chunks {
  int64_t count = 0;
  /// Fills the arrays that the kernel reads.
  ChunkVisitor load;
  /// Takes those that it writes. It runs on another thread, beside a `load`. Both get the chunks in order.
  ChunkVisitor save;
};

/// `binding` has the sizes of one chunk. No array is both read and written, and the kernel writes every
/// element of its outputs.
void run_chunks(Executable& executable, const Signature& signature, const Binding& binding, bool is_on_gpu,
                const Chunks& chunks);

}  // namespace tw
