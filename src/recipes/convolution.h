// Groundwork that turns a convolution into a product, with no array of windows in memory:
//
//   out[n,k,y,x] = sum((c,r,s), image[n,c,y+r,x+s] * filter[k,c,r,s])
//
// The loops n, y and x become one loop over pixels, whose tiles are full however small the image is. Filling
// a tile in shared memory then gathers the windows. Any contraction with several short loops on a side gains
// alike.
#pragma once

#include "recipes/contraction.h"

namespace tw {

/// On each side and along the depth, makes one loop of several if none is long enough for a tile. Changes
/// `layout`, the subscripts of the result, to match.
void collapse_short_loops(Scheduler& scheduler, const Contraction& contraction, std::vector<Expr>& layout);

/// Copies beforehand an operand that is dense along neither of its tiled loops, as filters are, if that takes
/// no more room than its array and each element is used often.
void pack_scattered_operands(Scheduler& scheduler, ContractionNest& nest);

}  // namespace tw
