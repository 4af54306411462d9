// The passes of lowering, and what they hand to one another. lower.cpp gives their order.
#pragma once

#include "analysis/box_copy.h"
#include "ir/tree.h"
#include "lower/lower.h"

namespace tw::lowering {

/// The variable of the loop over a vector's lanes. No name of a user's has a quote.
inline const std::string kLane = "lane'";

struct TensorCopy {
  std::string statement;
  BoxCopy box;
  int64_t row_warps = 0;  // if not 0, each warp stores the rows that it has in a tile of so many warps
};

struct Context {
  Program program;
  Target target;
  LowerOptions options;
  /// Temporaries whose every element is written, so that a whole vector of them may always be read.
  std::set<std::string> padded;
  /// By the buffer that TMA fills or empties.
  std::map<std::string, TensorCopy> tensor_copies;
  /// The sizes for which the kernel around a statement is launched, if it has a twin for the others.
  std::map<std::string, Expr> launch_conditions;
  /// Tensorized statements whose first term overwrites the sums, and the loops that they reduce over.
  std::map<std::string, std::vector<std::string>> overwriting;
  /// Statements that may make the loads of both branches of their conditionals.
  std::set<std::string> loads_safely;
  /// Temporaries of which each thread has its part already, with the elements that they keep in each
  /// register.
  std::map<std::string, int> tiles;
  /// The shared temporaries through which threads merge their results.
  std::set<std::string> merge_cells;
  /// Where each shared temporary starts, in bytes.
  std::map<std::string, int64_t> shared_offsets;
  /// The nodes that a barrier precedes. The tree keeps its shape once this is filled.
  std::set<const Node*> after_barrier;
  /// For each buffer of signals, the rings that it hands over.
  std::map<std::string, std::vector<std::string>> signalled;
  Module module;
};

// On the loop tree.
void map_loops(Context& context);
void settle_gpu_marks(Context& context);
void choose_tensor_copies(Context& context);
void pad_products(Context& context);
void cheapen_scores(Context& context);
void pad_tails(Context& context);
void find_safe_loads(Context& context);
void merge_threads(Context& context);
void start_reductions(Context& context);
void distribute_tiles(Context& context);
void spread_over_threads(Context& context);
void align_streams(Context& context);
void split_vectors(Context& context);
void clip_loops(Context& context);
void flatten_ring_loops(Context& context);
void choose_memory(Context& context);
void allocate_shared(Context& context);
void place_barriers(Context& context);

void make_module(Context& context);

// On the thread-level IR.
void carry_fragments(Context& context);
void expand_rings(Context& context);
void pace_stores(Context& context);
void split_roles(Context& context);
void overlap_products(Context& context);
void wait_for_products(Context& context);
void hoist_guards(Context& context);
void expand_powers(Context& context);
void fuse_multiply_adds(Context& context);
void vectorize_statements(Context& context);
void specialise_on_alignment(Context& context);
void start_copies_early(Context& context);
void swizzle_buffers(Context& context);
void spread_over_clusters(Context& context);
void tidy(Context& context);
void hoist_arrays(Context& context);

}  // namespace tw::lowering
