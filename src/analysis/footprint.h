// Which cells a piece of the tree touches, and which iteration touches a given cell.
#pragma once

#include "analysis/conflicts.h"

namespace tw {

/// One box that holds all cells touched in an iteration. For u[8*i0 + i1 - 1] and u[8*i0 + i1 + 1] in one
/// iteration of i0, the origin is 8*i0 - 1 and the extent is 10. It may overhang the array.
struct Box {
  std::vector<Expr> origin;  // over the outer loops
  std::vector<Expr> extent;  // over sizes

  /// The subscripts of `cell` relative to the origin.
  [[nodiscard]] std::vector<Expr> offsets(const Expr& cell) const;
};

/// The accesses are to one array and share their `depth` outer loops, which are held fixed. An axis on which
/// they stay within no constant range is taken whole.
Box footprint(const Program& program, const std::vector<Access>& accesses, size_t depth);

/// The most iterations that a loop ever has, over sizes alone. Empty if data decides.
Expr largest_extent(const Loop& loop, const Nest& outer);

/// The values of `loops` for which `subscripts` equal `wanted`. Only loops that stand alone on an axis, plus
/// an offset, are solved. Empty if one of the loops appears in another way.
std::optional<Substitution> solve_subscripts(const std::vector<Expr>& subscripts,
                                             const std::vector<Expr>& wanted, const Nest& loops);

/// The order of `loops` that walks through `cell`'s array most densely; as given if their bounds use one
/// another.
Nest in_memory_order(Nest loops, const Expr& cell);

/// Whether `cell` moves by one element of its last axis, and in no other way, as `loop` counts.
bool is_contiguous(const Expr& cell, const std::string& loop);

/// The conditions, beyond `facts`, under which evaluating `cell` stays inside every array.
std::vector<Expr> missing_bounds(const Program& program, const Expr& cell, const std::vector<Expr>& facts);

/// Those of `conditions` that do not follow from `facts` and the program's assumptions.
std::vector<Expr> not_implied(const Program& program, const std::vector<Expr>& conditions,
                              std::vector<Expr> facts);

}  // namespace tw
