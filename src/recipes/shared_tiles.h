// Steps that put tiles into shared memory for tensor cores, and feed them as well as the machine and the
// array allow.
#pragma once

#include "recipes/scheduler.h"

namespace tw {

/// Puts a buffer into shared memory, with the widest swizzle that suits.
void swizzle(Scheduler& scheduler, const std::string& name);

/// Stages `array` at `loop` around `statement`, dense along the same axis as the array, and with the widest
/// swizzle that suits. With `only`, for that statement alone. Gives the buffer's name.
std::string stage_swizzled(Scheduler& scheduler, const std::string& statement, const std::string& array,
                           const std::string& loop, bool only = false);

/// A half warp reads 4 elements from each of 4 rows of f64. With this many more in a row, they meet in no
/// bank.
constexpr int64_t kF64Padding = 4;

/// Like `stage_swizzled` for one statement, but padded for tensor cores that take f64.
std::string stage_padded(Scheduler& scheduler, const std::string& statement, const std::string& array,
                         const std::string& loop);

/// Gives a staged input to TMA if it is a box, else to the loading role's threads, in a ring of `depth`.
/// False if neither is legal.
bool feed_by_role(Scheduler& scheduler, const std::string& buffer, int64_t depth);

}  // namespace tw
