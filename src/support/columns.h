// Tables and paragraphs for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tw {

using TableRow = std::vector<std::string>;

/// Each line starts with `indent`. The first `text_columns` are aligned to the left, and the others to the
/// right. A row that is shorter than the first lets its last cell run on.
std::string aligned_table(const std::vector<TableRow>& rows, size_t text_columns = 1,
                          std::string_view indent = "  ");

/// `text` after `label`, broken at blanks into lines of 110 columns that are indented as far as the label is
/// long.
std::string wrapped(std::string_view label, std::string_view text);

}  // namespace tw
