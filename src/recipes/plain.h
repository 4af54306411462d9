// The recipes for everything that is no contraction, most of which waits for memory. They go over a nest
// twice:
//
//   reshape    parts loops that only some of their statements hold back, makes scattered updates atomic or
//              private, nests independent loops in the order of memory, cuts a long reduction into pieces if
//              nothing else can occupy the machine, and gives each reduction a scalar to sum in
//   share out  gives each sweep (see sweep.h) the tiles, threads and vectors that suit its accesses
#pragma once

#include "recipes/sweep.h"

namespace tw {

/// Schedules the loop at `top`, and says what it found and did.
std::string schedule_plainly(Scheduler& scheduler, const Path& top);

namespace plain {

/// Below this many statement instances, waking a CPU's threads costs more than they save.
constexpr double kLeastParallelWork = 32768;
/// Enough iterations for each thread of a CPU that the last few do not matter.
constexpr double kTasksOfAThread = 16;
/// A tile of this many vectors has enough sums in flight to hide the latency of an addition.
constexpr int64_t kVectorsOfATile = 4;

/// Down the columns of an array that outgrows L2, a thread takes this much of each row, so that the
/// prefetchers follow.
constexpr int64_t kWideTileBytes = 16 << 10;

struct Report {
  std::vector<std::string> kinds;                                     // "a stencil"
  std::vector<std::string> parted, pieces, blocks, threads, vectors;  // loops
  std::vector<std::string> atomics, copies;                           // arrays
  std::string why_sequential;
};

/// Whether the loop walks through an array that is larger than L2.
bool outgrows_cache(const Scheduler& scheduler, const LoopView& view);

/// Of a block of threads, where nothing speaks for another number.
int64_t block_threads(const GpuMachine& machine);
/// How many threads the device holds at once.
double resident_threads(const GpuMachine& machine);

/// Runs a recipe that may abandon, and then notes why and leaves the report as it was. Throws an Error if the
/// user's knobs may be why.
bool try_recipe(Scheduler& scheduler, const std::string& kind, Report& report,
                const std::function<void()>& recipe);

/// Gives the loops that now stand where `at` did.
std::vector<Path> reshape(Scheduler& scheduler, const Path& at, Report& report);

/// If only updates of the same elements hold the loop back, and that pays, frees it of them.
bool free_scatter(Scheduler& scheduler, const Path& at, Report& report);
/// Gives each block a copy in shared memory of the small arrays that the sweep updates atomically.
void privatize_in_blocks(Scheduler& scheduler, const Sweep& sweep, Report& report);

/// Tiles a sweep that reads and writes in different directions. Abandons for any other.
void tile_transpose(Scheduler& scheduler, const Sweep& sweep, Report& report);

/// Gives each thread a few elements of the sweep.
void schedule_map_on_gpu(Scheduler& scheduler, const Sweep& sweep, Report& report);
/// Gives each iteration of the sweep, which may have no loops, a group of threads that share the loops
/// inside. Abandons if one thread for each would do better.
void schedule_rows_on_gpu(Scheduler& scheduler, const Sweep& sweep, Report& report);
/// The most elements of a row that those threads can keep between two passes.
int64_t longest_kept_row(const GpuMachine& machine, Type type);
void schedule_on_gpu(Scheduler& scheduler, const Path& at, Report& report);

/// The part of `schedule_on_cpu` that adds vectors.
void vectorize_on_cpu(Scheduler& scheduler, const Path& at, Report& report);
/// Cuts a stencil's planes into strips, so that those which it has in hand stay in a cache. Abandons if they
/// do.
void block_stencil(Scheduler& scheduler, const Sweep& sweep, int64_t cache_bytes);
/// Where passes over a row that fits the cache repeat a function, lets the first keep its values.
void reuse_values(Scheduler& scheduler, const Sweep& rows);
/// Fetches the next row during the dearest pass over this one, when memory would otherwise be idle.
void prefetch_next_row(Scheduler& scheduler, const Path& at);
/// Marks the stores of results that are too large for the caches.
void stream_results(Scheduler& scheduler, const Path& at);
void schedule_on_cpu(Scheduler& scheduler, const Path& at, Report& report);

}  // namespace plain
}  // namespace tw
