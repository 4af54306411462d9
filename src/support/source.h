// Text that a user wrote, and messages that point into it.
#pragma once

#include <string>
#include <string_view>

namespace tw {

/// Both count from 1; line 0 means that there is no place to point at. Columns count bytes.
struct Position {
  int line = 0;
  int column = 0;
};

struct Source {
  /// Drops a byte-order mark and turns CRLF and CR into LF.
  Source(std::string file_name, std::string_view raw_text);

  /// "name:line:column: severity: message", then the line with a caret under the column.
  [[nodiscard]] std::string describe(Position where, std::string_view severity,
                                     std::string_view message) const;

  std::string name;
  std::string text;
};

}  // namespace tw
