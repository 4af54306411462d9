#include "support/source.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/source_limit.h"

namespace tw {
namespace {

constexpr size_t kLongestExcerpt = 200;
constexpr size_t kLongestMessage = 4000;
constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool continues_character(char byte) {
  return (byte & 0xC0) == 0x80;
}

/// The start of the character that holds the byte at `offset`.
size_t character_at(std::string_view text, size_t offset) {
  offset = std::min(offset, text.size());
  while (offset > 0 && offset < text.size() && continues_character(text[offset])) --offset;
  return offset;
}

/// A message that quotes a very long word or step loses its middle.
std::string abridged_message(std::string_view message) {
  if (message.size() <= kLongestMessage) return std::string(message);
  return fmt::format("{}{}{}", message.substr(0, character_at(message, kLongestExcerpt)), kEllipsis,
                     message.substr(character_at(message, message.size() - 2 * kLongestExcerpt)));
}

/// Other control codes would act on the terminal, and a NUL would end the message.
bool is_unprintable(char byte) {
  return static_cast<unsigned char>(byte) < ' ' && byte != '\n' && byte != '\t';
}

}  // namespace

Source::Source(std::string file_name, std::string_view raw_text) : name(std::move(file_name)) {
  if (raw_text.size() > kLargestSourceBytes)
    throw Error(describe({}, "error", fmt::format("this is longer than {} MiB", kLargestSourceBytes >> 20)));
  if (raw_text.starts_with("\xFF\xFE") || raw_text.starts_with("\xFE\xFF"))
    throw Error(describe({}, "error", "this is UTF-16 text: save it as UTF-8"));
  if (raw_text.starts_with("\xEF\xBB\xBF")) raw_text.remove_prefix(3);
  for (size_t i = 0; i < raw_text.size(); ++i) {
    const std::string_view pair = raw_text.substr(i, 2);
    if (pair == "\r\n" || pair == kNoBreakSpace) ++i;
    text += pair == kNoBreakSpace ? ' ' : pair.front() == '\r' ? '\n' : pair.front();
  }
}

std::string Source::describe(Position where, std::string_view severity, std::string_view message) const {
  if (where.line == 0) return fmt::format("{}: {}: {}", name, severity, abridged_message(message));
  std::string_view line = text;
  for (int skipped = 1; skipped < where.line; ++skipped) {
    const size_t end = line.find('\n');
    line = end == std::string_view::npos ? "" : line.substr(end + 1);
  }
  line = line.substr(0, line.find('\n'));
  const size_t column = std::min<size_t>(where.column - 1, line.size());
  const size_t first = column > kLongestExcerpt ? character_at(line, column - kLongestExcerpt / 2) : 0;
  const size_t end = character_at(line, column + kLongestExcerpt);
  const std::string before = std::string(first > 0 ? kEllipsis : "").append(line, first, column - first);
  std::string indent;
  for (const char byte : before) {
    if (!continues_character(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  std::string shown =
      fmt::format("{}\n  {}{}{}\n  {}^", abridged_message(message), before, line.substr(column, end - column),
                  end < line.size() ? kEllipsis : "", indent);
  std::ranges::replace_if(shown, is_unprintable, '?');
  return fmt::format("{}:{}:{}: {}: {}", name, where.line, where.column, severity, shown);
}

}  // namespace tw
