// What each mark promises. A mark is proved when it is set, and again after every rewrite: `parallel i`
// followed by `fuse` can make a race that neither step has on its own.
#pragma once

#include "steps/edit.h"

namespace tw {

/// The most iterations that `unroll` expands, counting nested unrolled loops together.
constexpr int64_t kMostUnrolled = 8192;

/// Refuses if two iterations of the loop would race with this mapping; lanes count as Parallel.
void require_independent(const Program& program, const Loop& loop, const Nest& outer,
                         Mapping mapping = Mapping::Parallel);

/// Refuses unless the loop's length is a constant; `mark` is what needs it.
int64_t require_constant_extent(const Loop& loop, std::string_view mark);

/// Refuses if unrolled loops multiply to more than kMostUnrolled.
void require_bounded_unrolling(const Program& program);

/// Refuses unless a local of the loop is filled by one nest that may run iterations ahead.
void require_ring(const Program& program, const Loop& loop, const Nest& outer, const std::string& local);

/// The loops of one nest that a step names, in the step's order, for each nest that has them all.
std::vector<std::vector<Place>> named_nests(Program& program, StepArguments& arguments);

/// Gives the loop to threads or blocks, after checking that it is free and independent.
void set_mapping(const Program& program, const Place& place, Mapping mapping);

/// Checks all marks, and the rules of ir/program.h that a rewrite could break. Both concern one nest alone,
/// so the nests that are as they were `before` the rewrite are skipped.
void recheck_marks(const Program& program, const Body& before);

}  // namespace tw
