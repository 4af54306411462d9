// Copies an array to another whose elements lie in any other way, for callers whose own library cannot.
#pragma once

#include <span>

#include "runtime/executable.h"

namespace tw {

struct StridedMemory {
  void* first = nullptr;             // the element whose subscripts are all 0
  std::span<const int64_t> strides;  // in bytes, of any sign and alignment
};

/// Both are in the memory of `target`, where a GPU's copy is only enqueued. No byte of `to` may belong to two
/// of its elements, or to `from`.
void copy_strided(StridedMemory to, StridedMemory from, std::span<const int64_t> shape, int element_bytes,
                  const Target& target, StreamHandle stream = nullptr);

}  // namespace tw
