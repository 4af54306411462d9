// Where a new read is safe. Steps that copy or precompute read cells earlier, and under fewer conditions,
// than the kernel does; such a read has to stay inside its array and find a temporary's cell written.
#pragma once

#include "analysis/conflicts.h"

namespace tw {

/// A read that happens just before the node at `depth` on the way to `next`.
struct EarlyRead {
  Site next;
  size_t depth = 0;
  std::vector<Expr> facts;  // hold at the read
};

/// Where `writer` writes `cell` in one iteration of its `fixed` outer loops. Nothing if that depends on data
/// that a condition outside its other loops cannot test.
std::optional<std::vector<Expr>> where_written(const Program& program, const Site& writer, size_t fixed,
                                               const Expr& cell);

/// The conditions, beyond the facts, under which `cell` has been written. They fail only for cells that the
/// kernel cannot read there either. Nothing if that cannot be told.
std::optional<std::vector<Expr>> missing_writes(const Program& program, const Expr& cell,
                                                const EarlyRead& read);

/// The same for all the loads of `expr`, together with their bounds, in an order in which they can be tested.
std::optional<std::vector<Expr>> conditions_to_read(const Program& program, const Expr& expr, EarlyRead read);

}  // namespace tw
