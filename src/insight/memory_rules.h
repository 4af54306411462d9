// What one request costs the memory system. The GPU's rules are NVIDIA's, from sm_70 on.
//
// Global memory is read and written in aligned sectors of 32 bytes, and a request costs as many as its lanes
// touch. A CPU's unit is the cache line.
//
// Shared memory has 32 banks, each of which serves one 4-byte word in a pass; word w lies in bank w % 32.
// Lanes that read or write the same word share it. A pass moves 128 bytes, so the warp goes together if each
// lane has up to 4 bytes, in halves if it has 8, and in quarters if it has 16. Only lanes that go together
// can conflict. A load's groups are twice as large if each lane has the address of its neighbour (lane ^ 1),
// or each that of the next but one (lane ^ 2).
#pragma once

#include "sim/census/requests.h"

namespace tw::insight {

constexpr int64_t kSectorBytes = 32;
constexpr int64_t kCacheLineBytes = 64;

struct Sectors {
  int64_t bytes = kSectorBytes;
  int64_t touched = 0;
  int64_t fewest = 0;  // that would hold the same bytes
};

/// Arrays start at a multiple of `sector_bytes`.
Sectors sectors_of(const std::vector<census::Lane>& lanes, int64_t sector_bytes);

struct Banks {
  int64_t passes = 0;  // Nsight Compute calls them wavefronts
  int64_t fewest = 0;  // without conflicts
  int64_t ways = 0;    // the most words that one bank serves to one group
  int group = 0;       // how many consecutive lanes go together
};

Banks banks_of(const std::vector<census::Lane>& lanes, const census::Access& access);

}  // namespace tw::insight
