// The recipe for everything that is no contraction. It goes over a nest three times:
//
//   reshape    parts loops that only some of their statements hold back, nests independent loops in the order
//              of memory, cuts a long reduction into pieces if nothing else can occupy the machine, and gives
//              each reduction a scalar to sum in
//   share out  gives the outermost independent loops to threads; on a GPU, to blocks if the loops inside are
//              the dense ones
//   vectorize  on a CPU, takes the innermost loop along which the accesses are dense
#pragma once

#include "recipes/loops.h"

namespace tw {

/// Schedules the loop at `top`, and says what it did.
std::string schedule_plainly(Scheduler& scheduler, const Path& top);

namespace plain {

/// Below this many statement instances, waking a CPU's threads costs more than they save.
constexpr double kLeastParallelWork = 32768;
/// Enough iterations for each thread of a CPU that the last few do not matter.
constexpr double kTasksOfAThread = 16;
/// A tile of this many vectors has enough sums in flight to hide the latency of an addition.
constexpr int64_t kVectorsOfATile = 4;

struct Report {
  std::vector<std::string> parted, pieces, blocks, threads, vectors;  // loops
  std::string why_sequential;
};

/// The independent loops from `first` inward that nest directly. `first` is one.
std::vector<Path> independent_chain(const Scheduler& scheduler, const Path& first);
/// The likely number of iterations of all of them together.
double iterations_of(const Scheduler& scheduler, const std::vector<Path>& chain);
/// Of the loops from `first` inward that nest directly and that the same statements reduce over, the last
/// that is at least `least` long.
std::optional<Path> last_reduced_loop(const Scheduler& scheduler, const Path& first, int64_t least);

/// Gives the loops that now stand where `at` did.
std::vector<Path> reshape(Scheduler& scheduler, const Path& at, Report& report);
/// The part of `schedule_on_cpu` that adds vectors.
void vectorize_on_cpu(Scheduler& scheduler, const Path& at, Report& report);
void schedule_on_cpu(Scheduler& scheduler, const Path& at, Report& report);
void schedule_on_gpu(Scheduler& scheduler, const Path& at, Report& report);

}  // namespace plain
}  // namespace tw
