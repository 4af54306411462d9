// Quick passes over a whole output, which find the elements that are worth the reference's time.
#pragma once

#include "measure/resolved.h"

namespace tw {

/// Whether the element still holds the bytes of `poison_of`.
bool is_poison(Type type, const void* data, int64_t index);

/// Calls `visitor(index, is_poison)` for each element that is poison or not finite, while it returns true.
void for_each_poisoned_or_infinite(const ResolvedArray& array, const void* data,
                                   const std::function<bool(int64_t, bool)>& visitor);

/// From each of a few stretches of a float array, the element on which the two versions differ most.
std::vector<int64_t> disputed_elements(const ResolvedArray& array, const void* data, const void* other);

}  // namespace tw
