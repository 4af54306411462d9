#pragma once

#include <cstddef>

namespace tw {

/// Of a kernel, a schedule or any other Source. Its tokens and syntax take up to a hundred times as much.
constexpr size_t kLargestSourceBytes = 4 << 20;

}  // namespace tw
