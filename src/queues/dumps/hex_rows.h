// The rows of hexadecimal words that every debugfs file is made of.
#pragma once

#include "queues/dumps/lines.h"
#include "queues/dumps/registers.h"

namespace tw::queues::dumps {

/// "0000c914: 017ba000 00000000 ...".
struct HexRow {
  uint32_t index = 0;  // of its first word: the byte address over 4
  std::vector<uint32_t> words;
  std::string stub;  // the start of a further word, where a terminal wrapped the row
};

/// Whether a line that is no row could be the start of one.
bool starts_a_row(const Line& line);

/// Rows in rising order: one slot, one image of a queue, or one runlist.
class HexRows {
 public:
  /// Also takes the rest of a row that was wrapped onto a line of its own.
  [[nodiscard]] std::optional<HexRow> parse(const Line& line) const;
  [[nodiscard]] bool goes_on_with(const HexRow& row) const { return empty() || row.index >= end(); }
  void add(const HexRow& row, const Line& line);

  [[nodiscard]] bool empty() const { return words_.empty(); }
  [[nodiscard]] uint32_t first() const { return words_.begin()->first; }
  [[nodiscard]] uint32_t end() const { return words_.rbegin()->first + 1; }
  [[nodiscard]] bool are_exactly(uint32_t first, uint32_t count) const;
  /// The first line that follows a gap, or else the last line.
  [[nodiscard]] int64_t line_of_damage(uint32_t first) const;
  /// Whether a cut between lines, or at the end of the file, could have ended them.
  [[nodiscard]] bool may_go_on() const { return last_row_words_ == kRowWords || is_unfinished_; }
  [[nodiscard]] const Words& words() const { return words_; }
  [[nodiscard]] const std::map<uint32_t, int64_t>& lines() const { return lines_; }

 private:
  static constexpr size_t kRowWords = 8;

  Words words_;
  std::map<uint32_t, int64_t> lines_;
  size_t last_row_words_ = 0;
  std::string stub_;
  bool is_unfinished_ = false;
};

}  // namespace tw::queues::dumps
