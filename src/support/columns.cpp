#include "support/columns.h"

#include <algorithm>

namespace tw {

std::string aligned_table(const std::vector<TableRow>& rows, size_t text_columns, std::string_view indent) {
  std::vector<size_t> widths(rows.empty() ? 0 : rows.front().size());
  const auto runs_on = [&](const TableRow& row, size_t column) {
    return row.size() < widths.size() && column + 1 == row.size();
  };
  for (const TableRow& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      if (!runs_on(row, column)) widths.at(column) = std::max(widths.at(column), row[column].size());
    }
  }
  std::string text;
  for (const TableRow& row : rows) {
    std::string line(indent);
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(runs_on(row, column) ? 0 : widths[column] - row[column].size(), ' ');
      line += (column < text_columns ? row[column] + padding : padding + row[column]) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string wrapped(std::string_view label, std::string_view text) {
  constexpr size_t kColumns = 110;
  std::string result(label);
  size_t column = label.size();
  for (bool is_first = true; !text.empty(); is_first = false) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!is_first) {
      const bool fits = column + 1 + word.size() <= kColumns;
      result += fits ? " " : '\n' + std::string(label.size(), ' ');
      column = fits ? column + 1 : label.size();
    }
    result += word;
    column += word.size();
  }
  return result + '\n';
}

}  // namespace tw
