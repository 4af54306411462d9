#include "codegen/code.h"

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

Precedence precedence_of(std::string_view symbol) {
  using enum Precedence;
  static const std::map<std::string_view, Precedence> symbols{
      {"||", Or},         {"&&", And},        {"|", BitOr},      {"^", BitXor},
      {"&", BitAnd},      {"<<", Shift},      {"<", Comparison}, {"<=", Comparison},
      {"==", Comparison}, {"!=", Comparison}, {">>", Shift},     {"+", Sum},
      {"-", Sum},         {"*", Product},     {"/", Product},    {"%", Product}};
  return symbols.at(symbol);
}

/// Mixtures that parse as meant, but that compilers and readers doubt.
bool is_confusing(Precedence outer, const Code& operand) {
  switch (outer) {
    case Precedence::Or: return operand.precedence == Precedence::And;
    case Precedence::BitOr:
    case Precedence::BitXor:
    case Precedence::BitAnd: return operand.precedence != outer && operand.precedence < Precedence::Prefix;
    case Precedence::Shift: return operand.precedence < Precedence::Prefix;
    case Precedence::Comparison: return operand.precedence == outer || operand.text.starts_with('!');
    default: return false;
  }
}

std::string enclosed_if(bool needed, const Code& code) {
  return needed ? "(" + code.text + ")" : code.text;
}

}  // namespace

Code infix(const Code& a, std::string_view symbol, const Code& b) {
  const Precedence own = precedence_of(symbol);
  return {fmt::format("{} {} {}", enclosed_if(a.precedence < own || is_confusing(own, a), a), symbol,
                      enclosed_if(b.precedence <= own || is_confusing(own, b), b)),
          own};
}

Code prefix(std::string_view symbol, const Code& operand) {
  const bool would_merge = symbol == "-" && operand.text.starts_with('-');
  return {std::string(symbol) + enclosed_if(operand.precedence < Precedence::Prefix || would_merge, operand),
          Precedence::Prefix};
}

Code postfix(const Code& operand, std::string_view suffix) {
  return {enclosed_if(operand.precedence < Precedence::Postfix, operand) + std::string(suffix)};
}

Code converted(std::string_view type, const Code& operand) {
  return prefix(fmt::format("({})", type), operand);
}

Code conditional(const Code& condition, const Code& if_true, const Code& if_false) {
  const auto inner = [](const Code& code) {
    return enclosed_if(code.precedence == Precedence::Conditional, code);
  };
  return {fmt::format("{} ? {} : {}", inner(condition), inner(if_true), if_false.text),
          Precedence::Conditional};
}

Code invocation(std::string_view function, const std::vector<Code>& arguments) {
  return {fmt::format("{}({})", function, comma_separated(arguments))};
}

std::string comma_separated(const std::vector<Code>& items) {
  std::string text;
  for (const Code& item : items) text += (text.empty() ? "" : ", ") + item.text;
  return text;
}

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    lines.push_back({std::string(text.substr(0, end))});
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

Lines indented(Lines lines) {
  for (Line& line : lines) ++line.depth;
  return lines;
}

Lines braced(Lines head, Lines body) {
  if (head.empty()) {
    head.push_back({"{"});
  } else {
    head.back().text += " {";
  }
  append(head, indented(std::move(body)));
  head.push_back({"}"});
  return head;
}

Lines parenthesized(const std::string& start, const std::vector<std::string>& items, std::string_view end) {
  Lines lines{{start + "("}};
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) lines.back().text += ",";
    if (lines.back().text.size() + items[i].size() + 4 > kLineWidth) {
      lines.push_back({"    " + items[i]});
    } else {
      lines.back().text += (i > 0 ? " " : "") + items[i];
    }
  }
  lines.back().text += fmt::format("){}", end);
  return lines;
}

Lines paragraphs(std::vector<Lines> parts) {
  Lines lines;
  for (Lines& part : parts) {
    if (!lines.empty() && !part.empty()) lines.emplace_back();
    append(lines, std::move(part));
  }
  return lines;
}

SourceCode assemble(const Lines& lines) {
  SourceCode source;
  int number = 0;
  for (const Line& line : lines) {
    ++number;
    if (!line.text.empty()) source.text.append(2 * static_cast<size_t>(line.depth), ' ');
    source.text += line.text + '\n';
    for (const SourceMark& mark : line.marks) source.marks.emplace_back(mark).line = number;
  }
  return source;
}

}  // namespace tw::codegen
