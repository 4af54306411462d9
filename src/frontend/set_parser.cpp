#include "frontend/set_parser.h"

#include <array>
#include <limits>

#include "analysis/projection.h"
#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/npy.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

// In the order of ArrayLayout::Kind.
constexpr auto kLayouts = std::to_array<std::string_view>({"row_major", "column_major", "order", "strides"});

constexpr size_t kMostConditions = 10'000;
constexpr auto kRelations = std::to_array<std::string_view>({"<", "<=", ">", ">=", "=", "==", "!="});
constexpr auto kInfixWords = std::to_array<std::string_view>({"and", "or", "mod"});

/// Either a fraction, since `i < n/2` means `2i < n`, or conditions that all hold.
struct Value {
  Position at;
  Expr numerator;
  int64_t denominator = 1;
  std::vector<Expr> conditions;
};

int64_t times(int64_t a, int64_t b) {
  return simplify(integer(a) * b)->integer;  // refuses an overflow
}

class SetParser {
 public:
  SetParser(Tokens& tokens, bool is_domain) : tokens_(tokens), is_domain_(is_domain) {}

  void bind(const std::vector<Word>& names) {
    for (const Word& name : names) bound_.insert(name.text);
  }

  Formulas parse_conditions() {
    Formulas formulas;
    for (const Expr& condition : conditions_of(parse_disjunction())) {
      append(formulas.exprs, conjuncts(simplify(condition)));
    }
    formulas.parameters = std::move(parameters_);
    return formulas;
  }

  Formulas parse_lengths() {
    Formulas formulas;
    tokens_.expect("[");
    while (!tokens_.accept("]")) {
      if (formulas.exprs.size() == kMostAxes)
        refuse(tokens_.peek().at, "an array has at most {} axes", kMostAxes);
      formulas.exprs.push_back(simplify(whole(parse_sum())));
      if (!tokens_.sees("]")) tokens_.expect(",");
    }
    formulas.parameters = std::move(parameters_);
    return formulas;
  }

 private:
  static Value number(Value value) {
    if (!value.numerator) refuse(value.at, "expected a number here, not a condition");
    return value;
  }

  static Expr whole(const Value& value) {
    if (number(value).denominator != 1) refuse(value.at, "this may not be a whole number. `//` rounds down.");
    return value.numerator;
  }

  static std::vector<Expr> conditions_of(Value value) {
    if (value.numerator) refuse(value.at, "expected a condition here, such as `0 <= i < n`");
    return std::move(value.conditions);
  }

  static std::optional<int64_t> constant_of(const Value& value) {
    return value.denominator == 1 ? as_integer(simplify(number(value).numerator)) : std::nullopt;
  }

  void count_operations(size_t count) {
    operations_ += count;
    if (operations_ > kLongestChain) {
      refuse(tokens_.peek().at, "this declaration has more than {} operations", kLongestChain);
    }
  }

  Expr as_one_condition(Value value) {
    count_operations(value.conditions.size());
    return conjunction(conditions_of(std::move(value)));
  }

  void refuse_in_domain(const Token& token) const {
    if (!is_domain_) return;
    refuse(token.at,
           "a domain is one convex set, but `{}` makes a union. Put the condition in an `if` block.",
           token.text);
  }

  void require_affine(const Token& token, bool is_affine) const {
    if (is_affine || !is_domain_) return;
    refuse(token.at, "a domain must be affine, so this `{}` needs a constant", token.text);
  }

  Value parse_disjunction() {
    Value value = parse_conjunction();
    while (tokens_.sees("or") || tokens_.sees("||")) {
      refuse_in_domain(tokens_.take());
      const Expr left = as_one_condition(value);
      value.conditions = {binary(Op::Or, left, as_one_condition(parse_conjunction()))};
    }
    return value;
  }

  Value parse_conjunction() {
    Value value = parse_condition();
    while (tokens_.accept("and") || tokens_.accept("&&") || tokens_.accept("&")) {
      const Position at = value.at;
      std::vector<Expr> earlier = conditions_of(std::move(value));
      value = {.at = at, .conditions = concat(std::move(earlier), conditions_of(parse_condition()))};
    }
    return value;
  }

  Value parse_condition() {
    const Tokens::Descent descent(tokens_);
    const Token& first = tokens_.peek();
    if (tokens_.accept("exists")) return {.at = first.at, .conditions = parse_exists()};
    if (!tokens_.accept("not")) return parse_chain();
    const Expr opposite = simplify(negation(as_one_condition(parse_condition())));
    if (opposite->op == Op::Not || opposite->op == Op::NotEqual) refuse_in_domain(first);
    return {.at = first.at, .conditions = {opposite}};
  }

  std::vector<Expr> parse_exists() {
    const bool parenthesized = tokens_.accept("(");
    std::set<std::string> hidden;
    std::vector<Expr> conditions;
    do {
      const Word name = tokens_.expect_name("a name");
      if (hidden.insert(name.text).second) bound_.insert(name.text);
      if (tokens_.accept("=")) conditions.push_back(equal(var(name.text), whole(parse_sum())));
    } while (tokens_.accept(","));
    tokens_.expect(":");
    append(conditions, conditions_of(parse_disjunction()));
    if (parenthesized) tokens_.expect(")");
    for (const std::string& name : hidden) bound_.erase(bound_.find(name));
    for (const Expr& condition : conditions) {
      if (!is_understood(simplify(condition)))
        refuse(tokens_.peek().at, "the conditions under `exists` must be affine");
    }
    return project(conditions, hidden);
  }

  /// `0 <= i,j < n`, or a lone value.
  Value parse_chain() {
    std::vector<Value> left = parse_list();
    if (left.size() == 1 && !contains(kRelations, tokens_.peek().text)) return std::move(left.front());
    Value chain{.at = left.front().at};
    do {
      if (!contains(kRelations, tokens_.peek().text)) tokens_.refuse_here("a comparison");
      const Token& relation = tokens_.take();
      std::vector<Value> right = parse_list();
      condition_count_ += left.size() * right.size();
      if (condition_count_ > kMostConditions) {
        refuse(relation.at, "this declaration has more than {} conditions", kMostConditions);
      }
      for (const Value& a : left) {
        for (const Value& b : right) chain.conditions.push_back(compare(relation, number(a), number(b)));
      }
      left = std::move(right);
    } while (contains(kRelations, tokens_.peek().text));
    return chain;
  }

  [[nodiscard]] Expr compare(const Token& relation, const Value& a, const Value& b) const {
    Expr left = a.numerator * b.denominator;
    Expr right = b.numerator * a.denominator;
    if (relation.text == "!=") {
      refuse_in_domain(relation);
      return binary(Op::NotEqual, left, right);
    }
    if (relation.text.starts_with('=')) return equal(left, right);
    if (relation.text.starts_with('>')) std::swap(left, right);
    return relation.text.ends_with('=') ? less_equal(left, right) : less(left, right);
  }

  std::vector<Value> parse_list() {
    std::vector<Value> values{parse_sum()};
    while (tokens_.accept(",")) values.push_back(parse_sum());
    return values;
  }

  Value parse_sum() {
    Value sum = parse_product();
    while (tokens_.sees("+") || tokens_.sees("-")) {
      const Op op = tokens_.take().text == "+" ? Op::Add : Op::Sub;
      count_operations(1);
      const Value term = number(parse_product());
      const Expr left = number(sum).numerator;
      sum.numerator = binary(op, term.denominator == 1 ? left : left * term.denominator,
                             term.numerator * sum.denominator);
      sum.denominator = times(sum.denominator, term.denominator);
    }
    return sum;
  }

  Value parse_product() {
    Value value = parse_factor();
    while (tokens_.sees("*") || tokens_.sees("/") || tokens_.sees("//") || tokens_.sees("%") ||
           tokens_.sees("mod")) {
      const Token& sign = tokens_.take();
      count_operations(1);
      value = apply(sign, number(value), number(parse_factor()));
    }
    return value;
  }

  [[nodiscard]] Value apply(const Token& sign, const Value& a, const Value& b) const {
    if (sign.text == "*") {
      require_affine(sign, as_integer(simplify(a.numerator)) || as_integer(simplify(b.numerator)));
      return {a.at, a.numerator * b.numerator, times(a.denominator, b.denominator)};
    }
    const std::optional<int64_t> divisor = constant_of(b);
    if (divisor ? *divisor <= 0 : sign.text == "/") refuse(b.at, "the divisor must be a positive constant");
    if (sign.text == "/") return {a.at, a.numerator, times(a.denominator, divisor.value())};
    require_affine(sign, divisor.has_value());
    return {a.at, binary(sign.text == "//" ? Op::FloorDiv : Op::Mod, whole(a), whole(b))};
  }

  Value parse_factor() {
    const Tokens::Descent descent(tokens_);
    const Position at = tokens_.peek().at;
    if (tokens_.accept("-")) return scaled(parse_factor(), -1, at);
    if (tokens_.sees(Token::Kind::Number)) return parse_number();
    if (tokens_.accept("(")) {
      Value inner = parse_disjunction();
      tokens_.expect(")");
      return inner;
    }
    if (tokens_.accept("true")) return {.at = at};
    const Word name = tokens_.expect_name("a number or a name");
    if (tokens_.accept("(")) return {at, parse_call(name)};
    if (tokens_.sees("[")) {
      refuse(
          at,
          "a declaration cannot read an array. For a bound, assign `{}[...]` to a temporary and name that.",
          name.text);
    }
    if (!bound_.contains(name.text) && seen_.insert(name.text).second) parameters_.push_back(name);
    return {at, var(name.text)};
  }

  static Value scaled(const Value& value, int64_t factor, Position at) {
    return {at, number(value).numerator * factor, value.denominator};
  }

  Value parse_number() {
    const Token& token = tokens_.take();
    const std::optional<uint64_t> value = whole_value(token);
    if (!value || *value > std::numeric_limits<int64_t>::max()) {
      refuse(token.at, "domains, assumptions and shapes take 64-bit integers only");
    }
    const bool multiplies =
        tokens_.sees("(") || (tokens_.sees(Token::Kind::Name) && !contains(kInfixWords, tokens_.peek().text));
    const auto factor = static_cast<int64_t>(*value);
    return multiplies ? scaled(parse_factor(), factor, token.at) : Value{token.at, integer(factor)};
  }

  Expr parse_call(const Word& function) {
    const std::string& name = function.text;
    std::vector<Value> operands = parse_list();
    tokens_.expect(")");
    count_operations(operands.size());
    if (name == "min" || name == "max" || name == "minimum" || name == "maximum") {
      Expr extreme = whole(operands.front());
      for (size_t i = 1; i < operands.size(); ++i) {
        extreme = binary(name.starts_with("min") ? Op::Min : Op::Max, extreme, whole(operands[i]));
      }
      return extreme;
    }
    const std::vector<std::string> known{"floor", "ceil", "floord", "ceild", "min", "max"};
    if (!contains(known, name)) {
      refuse(function.at, "declarations have no function `{}`.{}", name, did_you_mean(name, known));
    }
    const size_t arity = name.ends_with('d') ? 2 : 1;
    if (operands.size() != arity)
      refuse(function.at, "`{}` takes {}", name, arity == 1 ? "one value" : "two values");
    Value fraction = number(operands.front());
    if (arity == 2) fraction = apply({.text = "/"}, fraction, number(operands.back()));
    return name.starts_with("floor") ? floor_div(fraction.numerator, fraction.denominator)
                                     : ceil_div(fraction.numerator, fraction.denominator);
  }

  Tokens& tokens_;
  bool is_domain_;
  std::multiset<std::string> bound_;
  std::set<std::string> seen_;
  std::vector<Word> parameters_;
  size_t operations_ = 0;
  size_t condition_count_ = 0;
};

std::vector<Word> parse_tuple(Tokens& tokens, std::string_view what) {
  tokens.expect("[");
  std::vector<Word> names = tokens.sees("]") ? std::vector<Word>() : tokens.expect_names(what);
  tokens.expect("]");
  return names;
}

void require_listed(const std::vector<Word>& used, const std::vector<Word>& listed) {
  std::vector<std::string> names;
  names.reserve(listed.size());
  for (const Word& name : listed) names.push_back(name.text);
  for (const Word& name : used) {
    if (contains(names, name.text)) continue;
    refuse(name.at, "`{}` is not among the parameters listed before `->`.{}", name.text,
           did_you_mean(name.text, names));
  }
}

}  // namespace

Domain parse_domain(Tokens& tokens) {
  std::optional<std::vector<Word>> listed;
  if (tokens.sees("[")) {
    listed = parse_tuple(tokens, "a parameter");
    tokens.expect("->");
  }
  Domain domain;
  tokens.expect("{");
  if (!tokens.sees(":")) domain.inames = parse_tuple(tokens, "an iname");
  if (tokens.accept(":") && !tokens.sees("}")) {
    SetParser parser(tokens, true);
    parser.bind(domain.inames);
    domain.constraints = parser.parse_conditions();
  }
  if (tokens.sees(";"))
    refuse(tokens.peek().at, "a domain is one convex set. Give each set a `domain` line.");
  tokens.expect("}");
  if (listed) {
    require_listed(domain.constraints.parameters, *listed);
    domain.constraints.parameters = std::move(*listed);
  }
  return domain;
}

Formulas parse_assumption(Tokens& tokens) {
  return SetParser(tokens, false).parse_conditions();
}

Formulas parse_shape(Tokens& tokens) {
  return SetParser(tokens, false).parse_lengths();
}

bool sees_layout(const Tokens& tokens) {
  return contains(kLayouts, tokens.peek().text);
}

WrittenLayout parse_layout(Tokens& tokens) {
  if (!sees_layout(tokens)) tokens.refuse_here("`row_major`, `column_major`, `order[...]` or `strides[...]`");
  const Token& keyword = tokens.take();
  WrittenLayout layout{
      .kind = static_cast<ArrayLayout::Kind>(std::ranges::find(kLayouts, keyword.text) - kLayouts.begin()),
      .at = keyword.at};
  if (layout.kind >= ArrayLayout::Kind::Order) layout.values = parse_shape(tokens);
  return layout;
}

}  // namespace tw::frontend
