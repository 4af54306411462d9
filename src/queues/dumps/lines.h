// Bytes to tidy lines, and the matching of printf formats against them.
//
// Dumps arrive pasted from terminals, mail and chat. So a line is first reduced to lower-case ASCII with
// single blanks, and a format may then match anywhere in it, after whatever timestamp, host name or quoting
// came first.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "queues/dumps/capture.h"

namespace tw::queues::dumps {

struct Line {
  std::string_view text;
  std::string_view file;
  int64_t number = 0;
  bool is_unfinished = false;  // the file ends within it

  [[nodiscard]] Place place() const { return {std::string(file), number}; }
  [[nodiscard]] bool has(std::string_view part) const { return text.find(part) != std::string_view::npos; }
};

/// Takes UTF-8 or UTF-16 with any line ends, a piece at a time. Drops colour codes, makes a blank of any
/// other byte that is not printable ASCII, and skips empty lines and the ends of very long ones.
class LineSplitter {
 public:
  LineSplitter(std::string_view file, std::function<void(const Line&)> take);

  void feed(std::string_view bytes);
  void finish();

 private:
  enum class Escape { None, Begun, Parameters };

  void add(unsigned char byte);
  void end_line(bool is_unfinished);

  std::string_view file_;
  std::function<void(const Line&)> take_;
  std::string text_;
  int64_t number_ = 1;
  uint64_t offset_ = 0;
  std::optional<uint64_t> low_byte_;  // of each pair, in UTF-16
  Escape escape_ = Escape::None;
  bool follows_return_ = false;
};

struct Match {
  std::array<uint64_t, 4> numbers{};
  std::string_view rest;

  uint64_t operator[](size_t index) const { return numbers.at(index); }
  /// Exact for %d and %n.
  [[nodiscard]] int integer(size_t index) const { return static_cast<int>(numbers.at(index)); }
};

/// Finds `format`, which starts with plain text, at the start of a word. In it %d is a decimal that fits an
/// int, %x is hexadecimal with or without 0x, %n is a %d unless 0x or a letter shows otherwise, and a blank
/// may be absent.
std::optional<Match> scan(std::string_view text, std::string_view format);

/// The whole of `text` as a number.
std::optional<uint64_t> whole_number(std::string_view text, int base = 10);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Reads one family of formats from one file. Every reader is offered every line, so a file may mix them.
class Reader {
 public:
  virtual ~Reader() = default;
  /// The format's name, if the line is of this family.
  virtual std::optional<std::string_view> read(const Line& line) = 0;
  /// At the end of the file. It may name a format that only now became plain.
  virtual std::optional<std::string_view> finish() { return std::nullopt; }
};

}  // namespace tw::queues::dumps
