// What the passes ask about tensor cores, TMA and roles, once `settle_gpu_marks` has run.
#pragma once

#include "lower/passes.h"
#include "targets/atoms.h"

namespace tw::lowering {

/// The loading role is one warp group, after all other threads.
constexpr int64_t kLoaderThreads = kWarpGroupThreads;

/// Null unless the statement is tensorized.
const Atom* atom_of(const Statement& statement);
int64_t threads_of(const Tensorized& mark);

bool has_statement(const Node& node, const std::function<bool(const Statement&)>& wanted);
bool is_tensorized(const Statement& statement);

/// Whether signals or TMA's own waits order the uses of an array, rather than barriers.
bool is_handed_over(const Program& program, const std::string& array);
/// Whether the loading role runs the statement.
bool is_loaded(const Program& program, const Statement& statement);
/// The buffer that TMA fills or empties in place of the statement. Empty if it does not.
std::string tensor_copy_buffer(const Context& context, const Statement& statement);

/// The shared memory that the signals of a ring take.
int64_t signal_bytes(int depth);

/// The loops among `loops` that make a cluster, and how many blocks that has.
Nest cluster_loops(const Nest& loops);
int64_t blocks_of(const Nest& cluster);

/// The bytes that an argument's address is known to be a multiple of.
int argument_alignment(const Context& context);

}  // namespace tw::lowering
