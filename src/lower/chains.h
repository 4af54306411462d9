// Numbering the iterations of a chain of loops (see `chain_of`) as one range, the last loop fastest.
// This arithmetic is not affine, which is why it is done here and not by a step.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

Expr iterations_of(const Nest& chain);

/// Lets that give each loop its value in iteration `number`, which is an Index or an i64. `values` stand for
/// the loops around the chain, and new names avoid `taken`.
Block define_variables(const Nest& chain, const Expr& number, const Substitution& values,
                       const std::set<std::string>& taken);

/// The body of a kernel in which each block runs `iteration` for its own number and, if the chain is
/// persistent, for every later one that it gets by adding the number of blocks.
Block run_iterations_of_a_block(const Nest& chain, const Substitution& values,
                                const std::set<std::string>& taken, Block iteration);

/// The body of a kernel in which each thread of blocks of `threads` runs `iteration` for one number.
Block run_one_iteration_a_thread(const Nest& chain, int threads, const Substitution& values,
                                 const std::set<std::string>& taken, Block iteration);

}  // namespace tw::lowering
