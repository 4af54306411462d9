// Whether two accesses to an array can touch one element. Conditions other than the domains' are ignored.
#pragma once

#include "frontend/tasks.h"

namespace tw::frontend {

/// Groups such that accesses of different groups never overlap, judged by constant offsets alone: `x[2*i]`
/// and `x[2*j + 1]`, or `x[i,0]` and `x[j,1]`. This keeps long lists of such statements from being compared
/// in pairs.
std::vector<Uses> separate(const Uses& uses);

/// The subscripts of an element that both may touch, in any iterations.
std::optional<std::vector<Expr>> shared_element(const Use& a, const Use& b);

/// Whether they may touch one element while the `depth` outermost loops of both are in the same iteration,
/// and `early` has a smaller value of `iname` than `late` has.
bool overlaps_across(const Use& early, const Use& late, size_t depth, const std::string& iname);

/// Whether different iterations of the task's loops never write one element.
bool writes_each_element_once(const Task& task);

/// The name of a variable in a second, independent iteration. It is no identifier, so it is new.
std::string primed(const std::string& name);

}  // namespace tw::frontend
