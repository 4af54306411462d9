// Kernel text to tokens. A line continues while a bracket is open, or after a backslash.
//
// Letters after a number are a token of their own, since `2f` is a product in a domain and a float elsewhere.
#pragma once

#include <optional>

#include "frontend/mistake.h"

namespace tw::frontend {

struct Token {
  enum class Kind : uint8_t { Name, Number, Symbol, EndOfLine, EndOfFile };

  Kind kind = Kind::EndOfFile;
  std::string_view text;
  Position at;
  bool attached = false;  // no space parts it from the token before
};

/// A name, and where it was written.
struct Word {
  std::string text;
  Position at;
};

/// The brackets are balanced, no line is empty, and every line has its end. Points into the text.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  [[nodiscard]] const std::vector<Token>& all() const { return tokens_; }
  [[nodiscard]] const Token& peek(size_t ahead = 0) const;
  [[nodiscard]] bool sees(std::string_view text, size_t ahead = 0) const { return peek(ahead).text == text; }
  [[nodiscard]] bool sees(Token::Kind kind, size_t ahead = 0) const { return peek(ahead).kind == kind; }
  /// Whether the rest of the line has this token.
  [[nodiscard]] bool line_has(std::string_view text) const;

  const Token& take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void expect_end_of_line();
  /// `what` says what the name is for.
  Word expect_name(std::string_view what);
  /// One or more, parted by `separator`.
  std::vector<Word> expect_names(std::string_view what, std::string_view separator = ",");
  [[noreturn]] void refuse_here(std::string_view expected) const;

  /// Counts one level of a parser's recursion while it lives.
  class Descent {
   public:
    explicit Descent(Tokens& tokens);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --tokens_.depth_; }

   private:
    Tokens& tokens_;
  };

 private:
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
};

/// The value of a Number token that has no fraction or exponent.
std::optional<uint64_t> whole_value(const Token& number);

}  // namespace tw::frontend
