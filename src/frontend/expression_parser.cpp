#include "frontend/expression_parser.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "support/algorithm.h"
#include "support/npy.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

// Loosest first.
enum Level : uint8_t {
  Conditional,
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Prefix,
  Power
};

struct Infix {
  std::string_view text;
  Level level;
  Op op;
};

constexpr auto kInfixes = std::to_array<Infix>({
    {"if", Conditional, Op::Select},
    {"or", Or, Op::Or},
    {"and", And, Op::And},
    {"<", Comparison, Op::Less},
    {"<=", Comparison, Op::LessEqual},
    {">", Comparison, Op::Less},
    {">=", Comparison, Op::LessEqual},
    {"==", Comparison, Op::Equal},
    {"!=", Comparison, Op::NotEqual},
    {"|", BitOr, Op::BitOr},
    {"^", BitXor, Op::BitXor},
    {"&", BitAnd, Op::BitAnd},
    {"<<", Shift, Op::ShiftLeft},
    {">>", Shift, Op::ShiftRight},
    {"+", Sum, Op::Add},
    {"-", Sum, Op::Sub},
    {"*", Product, Op::Mul},
    {"/", Product, Op::Div},
    {"//", Product, Op::FloorDiv},
    {"%", Product, Op::Mod},
    {"**", Power, Op::Call},
});

const Infix* infix_spelled(std::string_view text) {
  const auto* found = std::ranges::find(kInfixes, text, &Infix::text);
  return found == kInfixes.end() ? nullptr : found;
}

/// Whether `node` is an infix operation of these levels with no parentheses around it.
bool is_bare(const Syntax& node, Level loosest, Level tightest) {
  if (node.kind != Syntax::Kind::Operation || node.parenthesized || node.operands.size() < 2) return false;
  const Level level = infix_spelled(node.text)->level;
  return level >= loosest && level <= tightest;
}

constexpr std::array kReducers{Reducer::Sum, Reducer::Product, Reducer::Max,
                               Reducer::Min, Reducer::Any,     Reducer::All};

Reducer reducer_named(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kReducers, [&](Reducer reducer) { return name_of(reducer) == name; });
  return found == kReducers.end() ? Reducer::None : *found;
}

Syntax literal(Position at, const Expr& value) {
  return {.at = at, .constant = value, .typing = {value->type}};
}

Syntax whole_literal(Position at, uint64_t value) {
  Type type = Type::Index;
  if (value > std::numeric_limits<int32_t>::max()) type = Type::I64;
  if (value > std::numeric_limits<int64_t>::max()) type = Type::U64;
  return literal(at, integer(static_cast<int64_t>(value), type));
}

Syntax weak_literal(Position at, double value) {
  return {.at = at, .constant = real(value, Type::F64), .typing = {.strength = Typing::Strength::Weak}};
}

class ExpressionParser {
 public:
  ExpressionParser(Tokens& tokens, Warnings& warnings) : tokens_(tokens), warnings_(warnings) {}

  /// An expression whose outermost operators are of `level` or tighter.
  Syntax parse(int level = Conditional) {
    const Tokens::Descent descent(tokens_);
    Syntax left = parse_prefix();
    for (const Infix* infix = next_infix(level); infix != nullptr; infix = next_infix(level)) {
      if (infix->level == Conditional) {
        left = parse_conditional(std::move(left));
      } else if (infix->level == Comparison) {
        left = parse_comparisons(std::move(left));
      } else {
        left = parse_binary(*infix, std::move(left));
      }
    }
    return left;
  }

  Syntax parse_variable(const Word& name) {
    Syntax node = variable(name);
    if (tokens_.accept("[")) parse_operands(node, "]");
    if (node.operands.size() > kMostAxes) refuse(name.at, "this array has more than {} axes", kMostAxes);
    return node;
  }

 private:
  [[nodiscard]] const Infix* next_infix(int level) const {
    const Token& token = tokens_.peek();
    if (token.text == "&&" || token.text == "||") {
      refuse(token.at, "`{}` is spelled `{}` here", token.text, token.text == "&&" ? "and" : "or");
    }
    const Infix* infix = infix_spelled(token.text);
    return infix != nullptr && infix->level >= level ? infix : nullptr;
  }

  void warn(Position at, std::string_view ours, std::string_view loopy) {
    warnings_.push_back(
        {at,
         fmt::format("this reads as `{}`, as in Python, but Loopy reads `{}`. Add parentheses to say which.",
                     ours, loopy)});
  }

  Syntax parse_conditional(Syntax if_true) {
    const Position at = tokens_.take().at;
    Syntax condition = parse(Or);
    tokens_.expect("else");
    return operation(Op::Select, "if", at, std::move(condition), std::move(if_true), parse());
  }

  Syntax parse_comparisons(Syntax left) {
    std::optional<Syntax> chain;
    while (const Infix* infix = next_infix(Comparison)) {
      const Position at = tokens_.take().at;
      Syntax right = parse(BitOr);
      if (chain) warn(at, "a < b and b < c", "(a < b) < c");
      if (is_bare(left, BitOr, BitAnd) || is_bare(right, BitOr, BitAnd))
        warn(at, "(a & b) < c", "a & (b < c)");
      Syntax link = infix->text.starts_with('>')
                        ? operation(infix->op, infix->text, at, right, std::move(left))
                        : operation(infix->op, infix->text, at, std::move(left), right);
      chain = chain ? operation(Op::And, "and", at, std::move(*chain), std::move(link)) : std::move(link);
      left = std::move(right);
    }
    return std::move(chain).value();
  }

  Syntax parse_binary(const Infix& infix, Syntax left) {
    const Position at = tokens_.take().at;
    Syntax right = parse(infix.level == Power ? Prefix : infix.level + 1);
    if ((infix.op == Op::FloorDiv || infix.op == Op::Mod) && left.is(Op::Mul) && !left.parenthesized) {
      warn(at, fmt::format("(a*b){}c", infix.text), fmt::format("a*(b{}c)", infix.text));
    }
    if (infix.level == BitOr && is_bare(right, BitXor, BitXor)) warn(at, "a | (b ^ c)", "(a | b) ^ c");
    Syntax node = operation(infix.op, infix.text, at, std::move(left), std::move(right));
    if (infix.level == Power) node.function = Function::Pow;
    node.needs_floats = infix.op == Op::Div;
    return node;
  }

  Syntax parse_prefix() {
    const Position at = tokens_.peek().at;
    if (tokens_.accept("+")) return parse(Prefix);
    if (tokens_.accept("-")) return operation(Op::Neg, "-", at, parse(Prefix));
    if (tokens_.accept("~")) return operation(Op::BitNot, "~", at, parse(Prefix));
    if (!tokens_.accept("not")) return parse_primary();
    Syntax operand = parse(Not);
    if (is_bare(operand, And, Product)) warn(at, "not (a < b)", "(not a) < b");
    return operation(Op::Not, "not", at, std::move(operand));
  }

  Syntax parse_primary() {
    if (tokens_.sees(Token::Kind::Number)) return parse_number();
    if (tokens_.accept("(")) {
      Syntax inner = parse();
      tokens_.expect(")");
      inner.parenthesized = true;
      return inner;
    }
    if (tokens_.sees("if") && tokens_.sees("(", 1)) return parse_old_conditional();
    if (tokens_.sees("[") && tokens_.line_has(":")) {
      refuse(tokens_.peek().at,
             "slices such as `[i]: x[i]` are for calls to other kernels, which are not supported");
    }
    const Word name = tokens_.expect_name("a value");
    if (name.text == "inf") return weak_literal(name.at, std::numeric_limits<double>::infinity());
    if (name.text == "True" || name.text == "False") return literal(name.at, boolean(name.text == "True"));
    return tokens_.accept("(") ? parse_call(name) : parse_variable(name);
  }

  Syntax parse_number() {
    const Token& number = tokens_.take();
    const bool has_suffix = tokens_.sees(Token::Kind::Name) && tokens_.peek().attached;
    const std::string_view suffix = has_suffix ? tokens_.take().text : "";
    if (suffix == "j" || suffix == "J") refuse(number.at, "complex numbers are not supported");
    if (has_suffix && suffix != "f" && suffix != "d") {
      refuse(number.at, "`{0}{1}` is no number. For a product, write `{0}*{1}`.", number.text, suffix);
    }
    if (const auto whole = has_suffix ? std::nullopt : whole_value(number))
      return whole_literal(number.at, *whole);
    double value = 0;
    const bool fits = std::from_chars(number.text.begin(), number.text.end(), value).ec == std::errc();
    const Expr rounded = real(value, suffix == "f" ? Type::F32 : Type::F64);
    if (!fits || std::isinf(rounded->real)) {
      refuse(number.at, "this number is out of the range of {}", name_of(rounded->type));
    }
    return has_suffix ? literal(number.at, rounded) : weak_literal(number.at, value);
  }

  void parse_operands(Syntax& node, std::string_view closer) {
    while (!tokens_.accept(closer)) {
      node.add_operand(parse());
      if (tokens_.sees(closer)) continue;
      if (is_bare(node.operands.back(), Conditional, Conditional)) {
        warn(tokens_.peek().at, "(a if c else b), d", "a if c else (b, d)");
      }
      if (!tokens_.accept(",")) tokens_.refuse_here(fmt::format("`,` or `{}`", closer));
    }
  }

  Syntax parse_old_conditional() {
    Syntax node = operation(Op::Select, "if", tokens_.take().at);
    node.parenthesized = true;
    tokens_.expect("(");
    parse_operands(node, ")");
    if (node.operands.size() != 3) refuse(node.at, "`if(...)` takes a condition and two values");
    return node;
  }

  Syntax parse_call(const Word& name) {
    if (name.text == "reduce" || name.text == "simul_reduce") {
      const Word reducer = tokens_.expect_name("a reduction, such as `sum`");
      if (tokens_.sees("(")) refuse(reducer.at, "the reduction `{}` is not supported", reducer.text);
      tokens_.expect(",");
      return parse_reduction(reducer);
    }
    if (reducer_named(name.text) != Reducer::None) return parse_reduction(name);
    Syntax node{.kind = Syntax::Kind::Call, .at = name.at, .text = name.text};
    parse_operands(node, ")");
    return node;
  }

  Syntax parse_reduction(const Word& name) {
    Syntax node{.kind = Syntax::Kind::Reduction,
                .at = name.at,
                .text = name.text,
                .reducer = reducer_named(name.text)};
    if (node.reducer == Reducer::None) {
      std::vector<std::string> known;
      for (const Reducer reducer : kReducers) append_unique(known, std::string(name_of(reducer)));
      refuse(name.at, "`{}` is no reduction; there are {}", name.text, listing(known, "and"));
    }
    const bool has_list = (tokens_.sees("(") || tokens_.sees("[")) && tokens_.sees(Token::Kind::Name, 1) &&
                          (tokens_.sees(",", 2) || tokens_.sees(")", 2) || tokens_.sees("]", 2));
    if (has_list) {
      parse_operands(node, tokens_.take().text == "(" ? ")" : "]");
    } else {
      node.add_operand(parse());
    }
    if (!tokens_.accept(",")) {
      refuse(name.at, "`{0}` takes an iname and a term, as in `{0}(k, x[k])`", name.text);
    }
    node.add_operand(parse());
    if (tokens_.sees(",")) {
      refuse(tokens_.peek().at, "`{0}` takes one term. Several inames go in a list: `{0}((j,k), x[j,k])`.",
             name.text);
    }
    tokens_.expect(")");
    return node;
  }

  Tokens& tokens_;
  Warnings& warnings_;
};

}  // namespace

Syntax parse_expression(Tokens& tokens, Warnings& warnings) {
  return ExpressionParser(tokens, warnings).parse();
}

bool is_constant_name(std::string_view name) {
  return name == "inf" || name == "True" || name == "False";
}

Syntax parse_target(Tokens& tokens, Warnings& warnings) {
  const Word name = tokens.expect_name("a statement");
  if (is_constant_name(name.text)) refuse(name.at, "`{}` is a constant and cannot be assigned", name.text);
  return ExpressionParser(tokens, warnings).parse_variable(name);
}

}  // namespace tw::frontend
