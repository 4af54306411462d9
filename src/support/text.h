// Small helpers for messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tw {

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "a", "a or b", "a, b or c".
std::string listing(const std::vector<std::string>& parts, std::string_view conjunction);

/// " Did you mean `x`?" for the candidate nearest to `name`, or "" if none is near.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates);

/// Letters, digits and underscores, not starting with a digit.
bool is_identifier(std::string_view text);

}  // namespace tw
