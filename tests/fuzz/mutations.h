// Damages a valid input a little at a time, so that most of what comes out gets deep into its parser.
#pragma once

#include <gtest/gtest.h>

#include <cctype>
#include <functional>
#include <string>

#include "fuzz/dice.h"
#include "fuzz/setting.h"

namespace tw {

class Mutator {
 public:
  /// Pieces of any of `seeds` may be spliced into another.
  Mutator(const std::vector<std::string>& seeds, Dice& dice) : seeds_(seeds), dice_(dice) {}

  std::string mutate(std::string text) {
    for (size_t changes = dice_.pick({1, 1, 1, 2, 2, 3, 8}); changes > 0 && !text.empty(); --changes)
      change(text);
    return text;
  }

 private:
  struct Span {
    size_t start = 0;
    size_t size = 0;
  };

  void change(std::string& text) {
    const std::string& other = seeds_[dice_.below(seeds_.size())];
    const auto piece = [](const std::string& from, Span span) { return from.substr(span.start, span.size); };
    const auto put = [&](Span span, const std::string& with) { text.replace(span.start, span.size, with); };
    const Span word = word_in(text);
    const Span line = line_in(text);
    switch (dice_.below(12)) {
      case 0: return put({dice_.below(text.size()), 1}, std::string(1, static_cast<char>(dice_.below(256))));
      case 1: return text.resize(dice_.below(text.size()));
      case 2: return put(word, "");
      case 3: return put(line, "");
      case 4: return put({line.start, 0}, piece(text, line_in(text)));
      case 5: return put({line.start, 0}, piece(other, line_in(other)));
      case 6: return put({word.start, 0}, repeated(piece(text, {word.start, word.size + dice_.below(3)})));
      case 7: return put(word, piece(other, word_in(other)));
      case 8:
      case 9: return put(word, piece(text, word_in(text)));
      default: return put(number_in(text), awkward_number());
    }
  }

  /// A name or a number, or else one character.
  static Span word_at(const std::string& text, size_t at) {
    const auto is_in_word = [&](size_t index) {
      return std::isalnum(static_cast<unsigned char>(text[index])) != 0 || text[index] == '_';
    };
    Span span{at, 1};
    if (!is_in_word(at)) return span;
    while (span.start > 0 && is_in_word(span.start - 1)) span = {span.start - 1, span.size + 1};
    while (span.start + span.size < text.size() && is_in_word(span.start + span.size)) ++span.size;
    return span;
  }

  Span word_in(const std::string& text) { return word_at(text, dice_.below(text.size())); }

  Span number_in(const std::string& text) {
    const size_t digit = text.find_first_of("0123456789", dice_.below(text.size()));
    return digit == std::string::npos ? word_in(text) : word_at(text, digit);
  }

  Span line_in(const std::string& text) {
    const size_t at = dice_.below(text.size());
    const size_t start = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
    return {start, std::min(text.find('\n', at), text.size() - 1) + 1 - start};
  }

  std::string awkward_number() {
    return dice_.pick<const char*>({"0",
                                    "1",
                                    "2",
                                    "3",
                                    "-1",
                                    "63",
                                    "64",
                                    "255",
                                    "65536",
                                    "2147483647",
                                    "2147483648",
                                    "4294967296",
                                    "4611686018427387904",
                                    "9223372036854775807",
                                    "-9223372036854775808",
                                    "18446744073709551615",
                                    "99999999999999999999",
                                    "0.5",
                                    "1e999",
                                    "00000000",
                                    "ffffffff"});
  }

  std::string repeated(const std::string& piece) {
    constexpr size_t kEnough = 100'000;  // since the piece may itself be a repetition
    std::string text;
    for (size_t times = dice_.pick({1, 2, 40, 3000}); times > 0 && text.size() < kEnough; --times)
      text += piece;
    return text;
  }

  const std::vector<std::string>& seeds_;
  Dice& dice_;
};

/// Gives `attempt` so many damaged seeds. It returns whether it took the input, and fails the test by
/// throwing. A fair share has to be taken and a fair share refused, or the mutations are not reaching the
/// parser's edge. TILEWRIGHT_FUZZ_ROUNDS multiplies the cases, and TILEWRIGHT_FUZZ_SEED starts from another.
inline void mutate_each(uint64_t cases, const std::vector<std::string>& seeds,
                        const std::function<bool(size_t seed_index, const std::string& input)>& attempt) {
  const uint64_t first = setting("TILEWRIGHT_FUZZ_SEED", 1);
  cases *= setting("TILEWRIGHT_FUZZ_ROUNDS", 1);
  uint64_t taken = 0;
  for (uint64_t seed = first; seed < first + cases; ++seed) {
    Dice dice(seed);
    const size_t index = dice.below(seeds.size());
    const std::string input = Mutator(seeds, dice).mutate(seeds[index]);
    // A crash or a hang leaves no other trace of its input.
    if (const auto path = environment("TILEWRIGHT_FUZZ_KEEP")) write_file(*path, input);
    try {
      taken += attempt(index, input) ? 1 : 0;
    } catch (const std::exception& fault) {
      ADD_FAILURE() << "seed " << seed << ": " << fault.what() << "\n" << input.substr(0, 2000);
    }
  }
  EXPECT_GT(taken, cases / 50);
  EXPECT_GT(cases - taken, cases / 50);
}

}  // namespace tw
