// Names for content.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tw {

constexpr size_t kDigestLength = 32;

/// Hexadecimal digits that depend on every part, and on where one ends and the next begins. It is 128-bit
/// FNV-1a, which guards against accidents, not against an adversary.
std::string digest(const std::vector<std::string_view>& parts);

}  // namespace tw
