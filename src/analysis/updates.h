// Assignments that accumulate, such as `x[s] = x[s] + e`. As updates, their terms may come in any order,
// which is what lets a scatter-add or a histogram run in parallel.
#pragma once

#include "ir/program.h"

namespace tw {

/// Makes an update of the statement where that changes no result. It takes `+`, `-`, `*`, `maximum`,
/// `minimum`, `and` and `or` with the element on either side, `x + e if c else x`, chains of integers, and
/// integers that are computed in a wider type.
void recognise_update(Statement& statement);

/// Also turns `x = x + a + b` on floats into `x += a + b`, which rounds differently. A schedule may do so,
/// but not the front end.
void regroup_updates(Body& body);

}  // namespace tw
