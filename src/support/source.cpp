#include "support/source.h"

#include <fmt/core.h>

#include <utility>

namespace tw {

Source::Source(std::string file_name, std::string_view raw_text) : name(std::move(file_name)) {
  if (raw_text.starts_with("\xEF\xBB\xBF")) raw_text.remove_prefix(3);
  for (size_t i = 0; i < raw_text.size(); ++i) {
    if (raw_text.substr(i, 2) != "\r\n") text += raw_text[i] == '\r' ? '\n' : raw_text[i];
  }
}

std::string Source::describe(Position where, std::string_view severity, std::string_view message) const {
  if (where.line == 0) return fmt::format("{}: {}: {}", name, severity, message);
  std::string_view line = text;
  for (int skipped = 1; skipped < where.line; ++skipped) {
    const size_t end = line.find('\n');
    line = end == std::string_view::npos ? "" : line.substr(end + 1);
  }
  line = line.substr(0, line.find('\n'));
  std::string indent;
  for (const char byte : line.substr(0, where.column - 1)) {
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (!continues_character) indent += byte == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}:{}:{}: {}: {}\n  {}\n  {}^", name, where.line, where.column, severity, message, line,
                     indent);
}

}  // namespace tw
