#include "queues/dumps/hex_rows.h"

#include "support/trimmed.h"

namespace tw::queues::dumps {
namespace {

constexpr size_t kDigits = 8;

/// Stops at anything but a whole word, such as one that was cut short.
std::vector<uint32_t> take_words(std::string_view& text, size_t most) {
  std::vector<uint32_t> words;
  while (words.size() < most) {
    text = trimmed(text);
    const std::string_view digits = text.substr(0, text.find(' '));
    const std::optional<uint64_t> word = digits.size() == kDigits ? whole_number(digits, 16) : std::nullopt;
    if (!word) break;
    words.push_back(static_cast<uint32_t>(*word));
    text.remove_prefix(kDigits);
  }
  return words;
}

}  // namespace

bool starts_a_row(const Line& line) {
  const std::string_view last = line.text.substr(line.text.rfind(' ') + 1);
  return whole_number(last.substr(0, kDigits), 16).has_value();
}

std::optional<HexRow> HexRows::parse(const Line& line) const {
  const std::string_view text = line.text;
  for (size_t colon = text.find(':', kDigits); colon != text.npos; colon = text.find(':', colon + 1)) {
    const std::optional<uint64_t> address = whole_number(text.substr(colon - kDigits, kDigits), 16);
    if (!address || *address % 4 != 0) continue;
    std::string_view rest = text.substr(colon + 1);
    HexRow row{static_cast<uint32_t>(*address / 4), take_words(rest, kRowWords)};
    if (whole_number(rest, 16)) row.stub = rest;
    if (!row.words.empty()) return row;
  }
  if (empty() || lines_.rbegin()->second + 1 != line.number) return std::nullopt;
  const std::string rejoined = stub_ + std::string(text);
  std::string_view rest = rejoined;
  HexRow row{end(), take_words(rest, kRowWords - last_row_words_)};
  return rest.empty() ? std::optional(row) : std::nullopt;
}

void HexRows::add(const HexRow& row, const Line& line) {
  const bool is_wrapped = !line.has(":");
  last_row_words_ = (is_wrapped ? last_row_words_ : 0) + row.words.size();
  is_unfinished_ = line.is_unfinished;
  stub_ = row.stub;
  lines_.emplace_hint(lines_.end(), row.index, line.number);
  uint32_t index = row.index;
  for (const uint32_t word : row.words) words_.emplace_hint(words_.end(), index++, word);
}

bool HexRows::are_exactly(uint32_t first, uint32_t count) const {
  return words_.size() == count && this->first() == first && end() == first + count;
}

int64_t HexRows::line_of_damage(uint32_t first) const {
  for (const auto& [index, line] : lines_) {
    if (index != first && !words_.contains(index - 1)) return line;
  }
  return lines_.rbegin()->second;
}

}  // namespace tw::queues::dumps
