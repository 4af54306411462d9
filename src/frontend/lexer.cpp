#include "frontend/lexer.h"

#include <array>
#include <charconv>

#include "support/algorithm.h"

namespace tw::frontend {
namespace {

constexpr auto kPairs = std::to_array<std::string_view>(
    {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", ":=", "+=", "-=", "*=", "/=", "->", "&&", "||"});
constexpr std::string_view kSingles = "+-*/%<>=&|^~!?@.,:;()[]{}";
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
constexpr std::string_view kWordCharacters =
    "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::string_view kSpaces = " \t\f\v";
constexpr auto kReserved = std::to_array<std::string_view>({"and", "or", "not", "if", "elif", "else", "for"});

bool has_at(std::string_view text, size_t position, std::string_view characters) {
  return position < text.size() && characters.find(text[position]) != std::string_view::npos;
}

size_t skip(std::string_view text, size_t position, std::string_view characters) {
  return std::min(text.find_first_not_of(characters, position), text.size());
}

bool is_hexadecimal(std::string_view text) {
  return text.starts_with('0') && has_at(text, 1, "xX") && has_at(text, 2, kHexDigits);
}

size_t number_length(std::string_view text) {
  if (is_hexadecimal(text)) return skip(text, 2, kHexDigits);
  size_t end = skip(text, 0, kDigits);
  if (has_at(text, end, ".")) end = skip(text, end + 1, kDigits);
  const size_t exponent = end + (has_at(text, end + 1, "+-") ? 2 : 1);
  return has_at(text, end, "eE") && has_at(text, exponent, kDigits) ? skip(text, exponent, kDigits) : end;
}

Token first_token(std::string_view text, Position at) {
  using Kind = Token::Kind;
  if (has_at(text, text.starts_with('.') ? 1 : 0, kDigits)) {
    return {Kind::Number, text.substr(0, number_length(text)), at};
  }
  if (has_at(text, 0, kWordCharacters))
    return {Kind::Name, text.substr(0, skip(text, 0, kWordCharacters)), at};
  if (contains(kPairs, text.substr(0, 2))) return {Kind::Symbol, text.substr(0, 2), at};
  if (has_at(text, 0, kSingles)) return {Kind::Symbol, text.substr(0, 1), at};
  const auto byte = static_cast<unsigned char>(text.front());
  if (byte > ' ' && byte < 127) refuse(at, "unexpected character `{}`", text.front());
  refuse(at, "unexpected byte 0x{:02X}: outside comments, a kernel is plain ASCII text", byte);
}

void match_bracket(const Token& token, std::vector<Token>& open) {
  if (has_at(token.text, 0, kOpeners)) open.push_back(token);
  const size_t shape = kClosers.find(token.text.front());
  if (shape == std::string_view::npos) return;
  if (open.empty()) refuse(token.at, "this `{}` closes nothing", token.text);
  if (open.back().text.front() != kOpeners[shape]) {
    refuse(token.at, "this `{}` does not match the `{}` at {}:{}", token.text, open.back().text,
           open.back().at.line, open.back().at.column);
  }
  open.pop_back();
}

}  // namespace

Tokens::Tokens(std::string_view text) {
  std::vector<Token> open;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line = line.substr(0, line.find('#'));
    line = line.substr(0, line.find_last_not_of(kSpaces) + 1);
    const bool continues = line.ends_with('\\');
    if (continues) line.remove_suffix(1);

    size_t end = 0;
    for (size_t start = skip(line, 0, kSpaces); start < line.size(); start = skip(line, end, kSpaces)) {
      Token token = first_token(line.substr(start), {number, static_cast<int>(start) + 1});
      token.attached = start == end && start > 0;
      match_bracket(token, open);
      tokens_.push_back(token);
      end = start + token.text.size();
      // Loopy's tag on an access, as in `x$left[i]`, only serves to name it in a transformation.
      if (token.kind == Token::Kind::Name && has_at(line, end, "$") && has_at(line, end + 1, kWordCharacters))
        end = skip(line, end + 1, kWordCharacters);
    }
    const bool has_tokens = !tokens_.empty() && tokens_.back().kind != Token::Kind::EndOfLine;
    if (has_tokens && open.empty() && (!continues || text.empty())) {
      tokens_.push_back({.kind = Token::Kind::EndOfLine, .at = {number, static_cast<int>(end) + 1}});
    }
  }
  if (!open.empty()) refuse(open.back().at, "this `{}` is never closed", open.back().text);
  tokens_.emplace_back();
}

const Token& Tokens::peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

bool Tokens::line_has(std::string_view text) const {
  for (size_t ahead = 0; !peek(ahead).text.empty(); ++ahead) {
    if (sees(text, ahead)) return true;
  }
  return false;
}

const Token& Tokens::take() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool Tokens::accept(std::string_view text) {
  if (!sees(text)) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) refuse_here(fmt::format("`{}`", text));
}

void Tokens::expect_end_of_line() {
  if (!sees(Token::Kind::EndOfLine)) refuse_here("the end of the line");
  take();
}

Word Tokens::expect_name(std::string_view what) {
  if (!sees(Token::Kind::Name) || contains(kReserved, peek().text)) refuse_here(what);
  const Token& token = take();
  return {std::string(token.text), token.at};
}

std::vector<Word> Tokens::expect_names(std::string_view what, std::string_view separator) {
  std::vector<Word> names{expect_name(what)};
  while (accept(separator)) names.push_back(expect_name(what));
  return names;
}

void Tokens::refuse_here(std::string_view expected) const {
  const Token& token = peek();
  if (token.text.empty()) refuse(token.at, "expected {}, but the line ends", expected);
  refuse(token.at, "expected {}, but found `{}`", expected, token.text);
}

Tokens::Descent::Descent(Tokens& tokens) : tokens_(tokens) {
  if (++tokens.depth_ > kDeepestNesting) {
    refuse(tokens.peek().at, "this expression nests more than {} deep", kDeepestNesting);
  }
}

std::optional<uint64_t> whole_value(const Token& number) {
  const bool hexadecimal = is_hexadecimal(number.text);
  const std::string_view digits = number.text.substr(hexadecimal ? 2 : 0);
  uint64_t value = 0;
  const std::from_chars_result result =
      std::from_chars(digits.begin(), digits.end(), value, hexadecimal ? 16 : 10);
  if (result.ptr != digits.end()) return std::nullopt;
  if (result.ec != std::errc()) refuse(number.at, "this integer does not fit in 64 bits");
  return value;
}

}  // namespace tw::frontend
