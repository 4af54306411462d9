#include "frontend/parser.h"

#include <array>

#include "frontend/expression_parser.h"
#include "frontend/options.h"
#include "frontend/set_parser.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

constexpr auto kNumpyTypes = std::to_array<std::pair<std::string_view, Type>>({
    {"float64", Type::F64},  {"float32", Type::F32}, {"float16", Type::F16}, {"bfloat16", Type::BF16},
    {"int64", Type::I64},    {"int32", Type::I32},   {"int16", Type::I16},   {"int8", Type::I8},
    {"uint64", Type::U64},   {"uint32", Type::U32},  {"uint16", Type::U16},  {"uint8", Type::U8},
    {"double", Type::F64},   {"float", Type::F64},   {"single", Type::F32},  {"half", Type::F16},
    {"int", Type::I64},      {"int_", Type::I64},    {"intp", Type::I64},    {"long", Type::I64},
    {"longlong", Type::I64}, {"intc", Type::I32},    {"short", Type::I16},   {"byte", Type::I8},
    {"uint", Type::U64},     {"uintp", Type::U64},   {"ulong", Type::U64},   {"ulonglong", Type::U64},
    {"uintc", Type::U32},    {"ushort", Type::U16},  {"ubyte", Type::U8},    {"bool_", Type::Bool},
});

constexpr auto kUpdates = std::to_array<std::pair<std::string_view, Op>>(
    {{"+=", Op::Add}, {"-=", Op::Sub}, {"*=", Op::Mul}, {"/=", Op::Div}});

Type parse_type(Tokens& tokens) {
  const Word name = tokens.expect_name("a type");
  if (const std::optional<Type> type = type_named(name.text)) return *type;
  std::vector<std::string> known;
  for (const auto& [spelling, type] : kNumpyTypes) {
    if (spelling == name.text) return type;
    append(known, {std::string(name_of(type)), std::string(spelling)});
  }
  if (name.text.starts_with("complex") || name.text == "c64" || name.text == "c128") {
    refuse(name.at, "complex numbers are not supported");
  }
  refuse(name.at, "there is no type `{}`.{}", name.text, did_you_mean(name.text, known));
}

class Parser {
 public:
  Parser(std::string_view text, Warnings& warnings) : tokens_(text), warnings_(warnings) {}

  Kernel parse() {
    for (const Token& token : tokens_.all()) {
      if (token.kind == Token::Kind::Name) kernel_.names.reserve(std::string(token.text));
    }
    while (!tokens_.sees(Token::Kind::EndOfFile)) {
      blaming(tokens_.peek().at, [&] { parse_line(); });
      tokens_.expect_end_of_line();
    }
    if (!blocks_.empty())
      refuse(blocks_.back().opener.at, "this `{}` has no `end`", blocks_.back().opener.text);
    if (kernel_.instructions.empty()) refuse({}, "the kernel has no statements");
    return std::move(kernel_);
  }

 private:
  struct Block {
    Token opener;     // for a conditional, its latest branch
    Options options;  // with those of the enclosing blocks
  };

  /// Most keywords are free as names: `arg[i] = 0` and `end = 1` are statements.
  [[nodiscard]] bool sees_keyword(std::string_view keyword) const {
    const std::string_view next = tokens_.peek(1).text;
    const bool assigns = next.ends_with('=') || (next == "[" && !tokens_.line_has("->"));
    return tokens_.sees(keyword) && !assigns;
  }

  void parse_line() {
    if (tokens_.line_has(":=")) {
      parse_rule();
    } else if (sees_keyword("domain")) {
      tokens_.take();
      kernel_.domains.push_back(parse_domain(tokens_));
    } else if (sees_keyword("assume")) {
      const Position at = tokens_.take().at;
      Formulas assumption = parse_assumption(tokens_);
      append(kernel_.assumptions.exprs, std::move(assumption.exprs));
      if (kernel_.assumptions.exprs.size() > kMostAssumptions)
        refuse(at, "the kernel assumes more than {} conditions", kMostAssumptions);
      append(kernel_.assumptions.parameters, std::move(assumption.parameters));
    } else if (sees_keyword("arg")) {
      parse_arguments();
    } else if (tokens_.sees("for") || tokens_.sees("if") || sees_keyword("with")) {
      open_block();
    } else if (tokens_.sees("elif") || tokens_.sees("else")) {
      parse_branch();
    } else if (sees_keyword("end")) {
      if (blocks_.empty()) refuse(tokens_.peek().at, "this `end` closes no block");
      tokens_.take();
      blocks_.pop_back();
    } else {
      parse_instruction();
    }
  }

  void parse_arguments() {
    tokens_.take();
    const std::vector<Word> names = tokens_.expect_names("the name of an argument");
    tokens_.expect(":");
    ArgumentDeclaration declaration;
    if (!tokens_.sees("[") && !sees_layout(tokens_)) declaration.type = parse_type(tokens_);
    if (tokens_.sees("[")) declaration.shape = parse_shape(tokens_);
    if (tokens_.sees(Token::Kind::Name)) declaration.layout = parse_layout(tokens_);
    for (const Word& name : names) {
      declaration.name = name;
      kernel_.declarations.push_back(declaration);
    }
  }

  void parse_rule() {
    Rule rule{tokens_.expect_name("the name of a rule")};
    if (tokens_.accept("(")) {
      if (!tokens_.sees(")")) rule.parameters = tokens_.expect_names("a parameter");
      tokens_.expect(")");
    }
    tokens_.expect(":=");
    rule.body = parse_expression(tokens_, warnings_);
    const Word name = rule.name;
    if (const auto [earlier, is_new] = kernel_.rules.emplace(name.text, std::move(rule)); !is_new) {
      refuse(name.at, "the rule `{}` is already defined on line {}", name.text, earlier->second.name.at.line);
    }
  }

  [[nodiscard]] Options inherited_options() const {
    return blocks_.empty() ? Options() : blocks_.back().options;
  }

  void open_block() {
    Block block{tokens_.take(), inherited_options()};
    if (std::ssize(blocks_) >= kDeepestNesting)
      refuse(block.opener.at, "blocks nest more than {} deep", kDeepestNesting);
    if (block.opener.text == "for") {
      append(block.options.blocks, tokens_.expect_names("an iname"));
      if (tokens_.sees("in"))
        refuse(tokens_.peek().at, "a `for` block only names inames; a `domain` line gives their range");
      block.options.only_listed_inames = true;
    } else if (block.opener.text == "if") {
      block.options.conditions.push_back(parse_expression(tokens_, warnings_));
    } else {
      parse_options(tokens_, warnings_, block.options);
      if (const auto& id = block.options.id)
        refuse(id->at, "an id names one statement. For a block, use `id_prefix`.");
    }
    tokens_.accept(":");
    blocks_.push_back(std::move(block));
  }

  void parse_branch() {
    const Token& keyword = tokens_.take();
    if (blocks_.empty() || !blocks_.back().opener.text.ends_with("if")) {
      refuse(keyword.at, "this `{}` follows no `if` or `elif`", keyword.text);
    }
    blocks_.back().opener = keyword;
    std::vector<Syntax>& conditions = blocks_.back().options.conditions;
    if (std::ssize(conditions) >= kDeepestNesting)
      refuse(keyword.at, "branches nest more than {} deep", kDeepestNesting);
    conditions.back() = operation(Op::Not, "not", keyword.at, std::move(conditions.back()));
    if (keyword.text == "elif") conditions.push_back(parse_expression(tokens_, warnings_));
    tokens_.accept(":");
  }

  void refuse_other_forms() const {
    const Token& first = tokens_.peek();
    if (first.text == ".") {
      refuse(first.at,
             "`... {}` and other `...` instructions are not supported. Order the statements with `dep`; the "
             "compiler places all barriers.",
             tokens_.peek(3).text);
    }
    if (first.text == "{") refuse(first.at, "a set is declared by a line that starts with `domain`");
    if (first.text == "[" || tokens_.sees("(", 1)) {
      refuse(first.at,
             "calls to other kernels are not supported. Subscripts go in square brackets, and rules "
             "are defined with `:=`.");
    }
    if (first.kind == Token::Kind::Name && (tokens_.sees(Token::Kind::Name, 1) || tokens_.sees("{", 1))) {
      refuse(first.at, "no kind of line starts with `{}`.{}", first.text,
             did_you_mean(first.text, {"domain", "assume", "arg", "for", "if", "elif", "with"}));
    }
  }

  void parse_instruction() {
    refuse_other_forms();
    if (kernel_.instructions.size() == kMostStatements) {
      refuse(tokens_.peek().at, "the kernel has more than {} statements", kMostStatements);
    }
    Instruction instruction{.options = inherited_options()};
    if (tokens_.accept("<")) {
      instruction.declares_temporary = true;
      if (!tokens_.sees(">")) instruction.temporary_type = parse_type(tokens_);
      tokens_.expect(">");
    }
    instruction.target = parse_target(tokens_, warnings_);
    instruction.value = parse_right_side(instruction);
    if (tokens_.sees("{")) parse_options(tokens_, warnings_, instruction.options);
    kernel_.instructions.push_back(std::move(instruction));
  }

  Syntax parse_right_side(const Instruction& instruction) {
    const Position at = tokens_.peek().at;
    if (tokens_.sees(",")) {
      refuse(at,
             "a statement has one target: calls to other kernels, `argmax`, `argmin` and `make_tuple` are "
             "not supported");
    }
    for (const auto& [spelling, op] : kUpdates) {
      if (instruction.declares_temporary || !tokens_.accept(spelling)) continue;
      Syntax value = operation(op, spelling, at, instruction.target, parse_expression(tokens_, warnings_));
      value.needs_floats = op == Op::Div;
      return value;
    }
    tokens_.expect("=");
    return parse_expression(tokens_, warnings_);
  }

  Tokens tokens_;
  Warnings& warnings_;
  Kernel kernel_;
  std::vector<Block> blocks_;
};

}  // namespace

Kernel parse_text(std::string_view text, Warnings& warnings) {
  return Parser(text, warnings).parse();
}

}  // namespace tw::frontend
