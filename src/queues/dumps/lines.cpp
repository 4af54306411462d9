#include "queues/dumps/lines.h"

#include <charconv>
#include <limits>
#include <utility>

#include "support/trimmed.h"

namespace tw::queues::dumps {
namespace {

constexpr size_t kLongestLine = 4096;
constexpr unsigned char kEscape = 0x1b;

bool is_word_character(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
}

std::optional<uint64_t> take_number(std::string_view& text, char conversion) {
  const bool has_prefix = conversion != 'd' && text.starts_with("0x");
  if (has_prefix) text.remove_prefix(2);
  uint64_t value = 0;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789abcdef"));
  const bool has_letters = conversion == 'n' && digits.find_first_of("abcdef") != text.npos;
  const int base = has_prefix || has_letters || conversion == 'x' ? 16 : 10;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || (conversion != 'x' && value > std::numeric_limits<int>::max())) return {};
  text.remove_prefix(end - text.data());
  return value;
}

std::optional<Match> match_at_start(std::string_view text, std::string_view format) {
  Match match;
  size_t count = 0;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] == '%') {
      const std::optional<uint64_t> number = take_number(text, format[++at]);
      if (!number) return std::nullopt;
      match.numbers.at(count++) = *number;
    } else if (text.starts_with(format[at])) {
      text.remove_prefix(1);
    } else if (format[at] != ' ') {
      return std::nullopt;
    }
  }
  match.rest = text;
  return match;
}

}  // namespace

LineSplitter::LineSplitter(std::string_view file, std::function<void(const Line&)> take)
    : file_(file), take_(std::move(take)) {}

void LineSplitter::feed(std::string_view bytes) {
  if (offset_ == 0 && bytes.starts_with("\xff\xfe")) low_byte_ = 0;
  if (offset_ == 0 && bytes.starts_with("\xfe\xff")) low_byte_ = 1;
  for (const char byte : bytes) {
    if (!low_byte_ || offset_ % 2 == *low_byte_) add(byte);
    ++offset_;
  }
}

void LineSplitter::finish() {
  end_line(true);
}

void LineSplitter::add(unsigned char byte) {
  const bool followed_return = std::exchange(follows_return_, byte == '\r');
  if (byte == '\r' || byte == '\n') {
    if (!followed_return) end_line(false);
  } else if (byte == kEscape) {
    escape_ = Escape::Begun;
  } else if (escape_ != Escape::None) {
    const bool goes_on = escape_ == Escape::Begun ? byte == '[' : byte >= ' ' && byte < '@';
    escape_ = goes_on ? Escape::Parameters : Escape::None;
  } else if (text_.size() < kLongestLine) {
    if (byte > ' ' && byte < 0x7f) {
      text_ += static_cast<char>(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
    } else if (!text_.empty() && text_.back() != ' ') {
      text_ += ' ';
    }
  }
}

void LineSplitter::end_line(bool is_unfinished) {
  if (!text_.empty()) take_({trimmed(text_), file_, number_, is_unfinished});
  text_.clear();
  escape_ = Escape::None;
  ++number_;
}

std::optional<Match> scan(std::string_view text, std::string_view format) {
  size_t plain = 0;
  while (plain < format.size() && format[plain] != ' ' && format[plain] != '%') ++plain;
  const std::string_view start = format.substr(0, plain);
  for (size_t at = text.find(start); at != std::string_view::npos; at = text.find(start, at + 1)) {
    if (at > 0 && is_word_character(start.front()) && is_word_character(text[at - 1])) continue;
    if (std::optional<Match> match = match_at_start(text.substr(at), format)) return match;
  }
  return std::nullopt;
}

std::optional<uint64_t> whole_number(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const size_t end = text.find(separator);
    parts.push_back(trimmed(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

}  // namespace tw::queues::dumps
