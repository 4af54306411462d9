// Work that two passes over one range both do, as the sum and the quotient of a softmax do their exponential.
#pragma once

#include "ir/tree.h"

namespace tw {

/// Whether the statements' innermost loops are two of one body, with equal bounds that no data decides.
bool are_passes_over_one_range(const Site& first, const Site& later);

/// The largest part of the first value that every iteration works out, that changes with the loop, and that
/// the later value holds too. Empty if there is none but plain elements.
Expr common_part(const Site& first, const Site& later);

}  // namespace tw
