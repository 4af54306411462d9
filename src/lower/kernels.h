// What the passes ask about loops that are shared out, once `map_loops` has run.
#pragma once

#include "analysis/footprint.h"
#include "lower/passes.h"

namespace tw::lowering {

/// In bytes (PTX ISA, "cp.async").
constexpr int kNarrowestAsyncCopy = 4;

inline bool is_shared_out(const Loop& loop) {
  return loop.marks.mapping == Mapping::Parallel || loop.marks.mapping == Mapping::Grid;
}

inline bool is_thread(const Loop& loop) {
  return loop.marks.mapping == Mapping::Thread;
}

/// `first` and the loops directly inside it that can be numbered with it as one range: they have its
/// mapping and bounds that do not depend on one another.
Nest chain_of(const Loop& first);

/// Calls `visitor` on the outermost loop of each kernel or CPU parallel region, with the loops around it.
void for_each_kernel(Body& body, const std::function<void(Loop&, const Nest&)>& visitor);

/// The threads that the loops under `kernel` are bound or tensorized to; 1 if there are none.
int64_t bound_threads(const Loop& kernel);

/// Those of `loops` that are bound to threads.
Nest thread_loops(const Nest& loops);

/// Whether the temporary is a ring that its own users fill, iterations ahead.
bool runs_ahead(const Program& program, const std::string& temporary);

/// Whether the loop owns such a ring that several threads use, and so has a barrier in each iteration.
bool has_shared_ring(const Context& context, const Loop& loop);

/// The condition on sizes under which `cell` and the `lanes` - 1 elements after it are one aligned vector in
/// GPU memory, in an array of this shape. The cell is that of lane 0.
Expr alignment_condition(const Expr& cell, const std::vector<Expr>& shape, int lanes);

/// The shape of an array as it is stored, with the padding of its rows, or in whole panels.
std::vector<Expr> stored_shape(const Program& program, const std::string& array);

}  // namespace tw::lowering
