// Makes a kernel show when it really executes.
//
// The start and end of a kernel that was preempted enclose other processes' work, so they cannot tell taking
// turns from overlap. A kernel with a heartbeat reads the device's clock as it goes, and marks that moment in
// an array of cells, each of which stands for a few microseconds:
//
//   for k0 in ...                for k0 in ...
//     BODY               =>        if thread == 0: beats[clamp((clock - origin) >> shift)] = 1
//                                  BODY
//
// It needs no state, no atomics and no barrier. A kernel that is off the device marks nothing. One that goes
// longer than a cell without a beat seems to pause, so overlap may be understated but is never made up.
#pragma once

#include <span>

#include "ir/module.h"
#include "targets/target.h"

namespace tw::queues::bench {

/// Of one byte each. The first and the last take the beats that fall outside the others.
constexpr int64_t kBeatCells = 1 << 16;

/// Beats at the start and end of each kernel and in each turn of its outer loops. The module gains two last
/// scalars, the origin and the shift, and a last array, the cells.
Module with_heartbeat(Module module, const Target& target);

/// A module whose one array, an i64, gets the device's clock.
Module clock_module(const Target& target);

/// The cells from `begin` up to `end`.
struct Run {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const Run&) const = default;
};

/// When the kernel executed. On average it starts and stops halfway through a marked cell, so a run counts
/// one cell fewer than it marked, and two clients that only pass the device on within a cell do not overlap.
std::vector<Run> runs_in(std::span<const uint8_t> cells);

}  // namespace tw::queues::bench
