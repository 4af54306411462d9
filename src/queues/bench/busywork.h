// The benchmark's own kernel. Each thread works through one chain of multiply-adds, so it needs no memory
// bandwidth, and its time is in proportion to its steps.
#pragma once

#include "ir/module.h"
#include "targets/target.h"

namespace tw::queues::bench {

struct Grid {
  int blocks = 1;
  int threads = 1;  // of each
};

/// A thirty-second of the multiprocessors, with a warp for each of their schedulers; on a CPU, one thread.
Grid small_grid(const Target& target);
/// Every thread that the device holds, several times over, so that blocks wait to start as in a large
/// product.
Grid filling_grid(const Target& target);

/// Takes the size `steps`, two f32 scalars, and an f32 array with an element for each thread.
Module busywork_module(const Target& target, const Grid& grid);

/// The share of the device's units that the module's widest launch takes, at most 1. Its grids depend on no
/// size.
double device_share(const Module& module, const Target& target);

}  // namespace tw::queues::bench
