// Fragments of C-family text. An expression knows how tightly it binds, so it gets parentheses only where the
// grammar, or -Wparentheses, asks for them.
#pragma once

#include "codegen/codegen.h"

namespace tw::codegen {

constexpr size_t kLineWidth = 110;

enum class Precedence : uint8_t {
  Conditional,
  Or,
  And,
  BitOr,
  BitXor,
  BitAnd,
  Comparison,
  Shift,
  Sum,
  Product,
  Prefix,
  Postfix,
};

struct Code {
  std::string text;
  Precedence precedence = Precedence::Postfix;
};

Code infix(const Code& a, std::string_view symbol, const Code& b);
Code prefix(std::string_view symbol, const Code& operand);
Code postfix(const Code& operand, std::string_view suffix);
Code converted(std::string_view type, const Code& operand);
Code conditional(const Code& condition, const Code& if_true, const Code& if_false);
Code invocation(std::string_view function, const std::vector<Code>& arguments);
std::string comma_separated(const std::vector<Code>& items);

struct Line {
  std::string text;
  int depth = 0;
  std::vector<SourceMark> marks;
};
using Lines = std::vector<Line>;

Lines lines_of(std::string_view text);
Lines indented(Lines lines);
/// `head` with an opening brace after its last line, `body` indented, and a closing brace.
Lines braced(Lines head, Lines body);
/// "start(item, item)end", broken between items where it is too long.
Lines parenthesized(const std::string& start, const std::vector<std::string>& items,
                    std::string_view end = "");
/// With a blank line between those that are not empty.
Lines paragraphs(std::vector<Lines> parts);
SourceCode assemble(const Lines& lines);

}  // namespace tw::codegen
