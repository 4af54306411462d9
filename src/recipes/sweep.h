// A sweep is a chain of independent loops that nest directly. How it walks through memory decides its recipe:
//
//   a map        every access moves with the last loop, or not at all    y[i,j] = f(x[i,j], bias[j])
//   a stencil    an array is read at several offsets                     y[i,j] = x[i-1,j] + x[i+1,j]
//   a transpose  an array is dense along another loop                    y[i,j] = x[j,i]
//   rows         each iteration has long loops of its own                y[i] = sum(j, x[i,j])
#pragma once

#include "recipes/loops.h"

namespace tw {

/// It describes the tree as it stood when the sweep was found.
struct Sweep {
  std::string statement;  // one that is inside
  size_t depth = 0;       // of the first loop
  std::vector<Dimension> loops;
  /// The distinct accesses to arrays that outlive an iteration.
  std::vector<Expr> reads, writes;
  std::set<std::string> short_loops;  // inside, such as those over the taps of a filter
  bool has_long_loops = false;        // inside
  bool is_slanted = false;            // the bounds of one loop use another
  double work_of_iteration = 0;

  [[nodiscard]] Path path(size_t level) const { return {statement, depth + level}; }
  [[nodiscard]] Path last() const { return path(loops.size() - 1); }
  [[nodiscard]] std::vector<Expr> cells() const;
  [[nodiscard]] double iterations() const { return product_of(loops); }
};

/// `first` is independent.
Sweep sweep_at(const Scheduler& scheduler, const Path& first);

/// Sets the accesses and the work of the sweep that ends with the loop at `last`, as they are now.
void find_accesses(const Scheduler& scheduler, const Path& last, Sweep& sweep);

/// The levels of the loops along which one array is read at several offsets. None if it has long loops
/// inside.
std::vector<size_t> window_levels(const Sweep& sweep);

/// The most lanes with which all accesses along the loop, but for gathers, are likely to be aligned vectors
/// of a GPU.
int64_t aligned_lanes(const Scheduler& scheduler, const LoopView& view);

/// The lanes of a CPU's vector for the widest type in the loop.
int64_t cpu_lanes(const Scheduler& scheduler, const LoopView& view);

/// One level of a tile.
struct Level {
  std::string suffix;            // of the new loops' names
  std::vector<int64_t> lengths;  // for each loop of the sweep; with 1 it has no such level
};

/// Gives the loops over the tiles, and then the new loops of each level. The last level counts fastest. The
/// tiles of the last loop start `lead` iterations early.
std::vector<std::vector<std::string>> split_sweep(Scheduler& scheduler, const Sweep& sweep,
                                                  const std::vector<Level>& levels, int64_t lead = 0);

/// For each loop, its share of a block's `threads`: the last takes what it can use, and leaves the rest.
std::vector<int64_t> deal_out_threads(const std::vector<int64_t>& extents, int64_t threads);

}  // namespace tw
