#include "ir/expr.h"

#include <array>
#include <bit>
#include <tuple>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

// In the order of the enumeration.
constexpr std::array<std::string_view, 46> kFunctionNames{
    "abs",   "sqrt",      "rsqrt",         "exp",          "exp2",         "log",       "log2",
    "log10", "sin",       "cos",           "tan",          "asin",         "acos",      "atan",
    "atan2", "sinh",      "cosh",          "tanh",         "erf",          "erfc",      "floor",
    "ceil",  "pow",       "fma",           "exp2_flushed", "quick_divide", "asinh",     "acosh",
    "atanh", "cbrt",      "expm1",         "log1p",        "logb",         "tgamma",    "lgamma",
    "trunc", "rint",      "hypot",         "copysign",     "fmod",         "remainder", "nextafter",
    "ldexp", "pop_count", "leading_zeros", "reverse_bits"};

std::strong_ordering compare(const Expr& a, const Expr& b) {
  if (a.operator->() == b.operator->()) return std::strong_ordering::equal;
  if (!a || !b) return static_cast<bool>(a) <=> static_cast<bool>(b);
  const auto key = [](const ExprNode& node) {
    return std::make_tuple(node.op, std::string_view(node.name), node.integer, node.type, node.lanes,
                           node.function, std::bit_cast<int64_t>(node.real), node.operands.size());
  };
  if (const auto order = key(*a) <=> key(*b); std::is_neq(order)) return order;
  for (size_t i = 0; i < a->operands.size(); ++i) {
    if (const auto order = compare(a[i], b[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

Expr fold(Op op, const std::vector<Expr>& conditions, bool if_none) {
  Expr folded;
  for (const Expr& condition : conditions) folded = folded ? binary(op, folded, condition) : condition;
  return folded ? folded : boolean(if_none);
}

}  // namespace

std::string_view name_of(Function function) {
  return kFunctionNames.at(static_cast<size_t>(function));
}

std::optional<Function> function_named(std::string_view name) {
  const auto* found = std::ranges::find(kFunctionNames, name);
  if (found > kFunctionNames.begin() + static_cast<int>(Function::Fma)) return std::nullopt;
  return static_cast<Function>(found - kFunctionNames.begin());
}

int arity_of(Function function) {
  if (function == Function::Fma) return 3;
  if (function >= Function::Hypot && function <= Function::Ldexp) return 2;
  return function == Function::Atan2 || function == Function::Pow || function == Function::QuickDivide ? 2
                                                                                                       : 1;
}

Expr::Expr(ExprNode node) : node_(std::make_shared<const ExprNode>(std::move(node))) {}

const Expr& Expr::operator[](size_t operand) const {
  return node_->operands.at(operand);
}

bool operator==(const Expr& a, const Expr& b) {
  return std::is_eq(compare(a, b));
}

bool operator<(const Expr& a, const Expr& b) {
  return std::is_lt(compare(a, b));
}

Expr integer(int64_t value, Type type) {
  return Expr({.op = Op::Integer, .type = type, .integer = value});
}

Expr real(double value, Type type) {
  return Expr({.op = Op::Real, .type = type, .real = type == Type::F64 ? value : static_cast<float>(value)});
}

Expr boolean(bool value) {
  return integer(value ? 1 : 0, Type::Bool);
}

Expr constant(double value, Type type) {
  return is_float(type) ? real(value, type) : integer(static_cast<int64_t>(value), type);
}

Expr var(std::string name, Type type, int lanes) {
  return Expr({.op = Op::Var, .type = type, .lanes = lanes, .name = std::move(name)});
}

Expr load(std::string array, Type type, std::vector<Expr> subscripts, int lanes) {
  return Expr({.op = Op::Load,
               .type = type,
               .lanes = lanes,
               .name = std::move(array),
               .operands = std::move(subscripts)});
}

Expr cast(Type type, const Expr& value) {
  if (value->type == type) return value;
  return Expr({.op = Op::Cast, .type = type, .lanes = value->lanes, .operands = {value}});
}

Expr unary(Op op, const Expr& operand) {
  return Expr({.op = op, .type = operand->type, .lanes = operand->lanes, .operands = {operand}});
}

Expr binary(Op op, const Expr& a, const Expr& b) {
  if (a->type != b->type || a->lanes != b->lanes) {
    bug(fmt::format("the operands {} and {} differ in type", to_string(a), to_string(b)));
  }
  return Expr(
      {.op = op, .type = is_comparison(op) ? Type::Bool : a->type, .lanes = a->lanes, .operands = {a, b}});
}

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  ensure(condition->type == Type::Bool, "a condition is not Bool");
  ensure(if_true->type == if_false->type && if_true->lanes == if_false->lanes, "two branches differ in type");
  return Expr({.op = Op::Select,
               .type = if_true->type,
               .lanes = if_true->lanes,
               .operands = {condition, if_true, if_false}});
}

Expr call(Function function, std::vector<Expr> operands) {
  ensure(std::ssize(operands) == arity_of(function), "a call has the wrong number of operands");
  const Expr first = operands.front();
  return Expr({.op = Op::Call,
               .type = first->type,
               .lanes = first->lanes,
               .function = function,
               .operands = std::move(operands)});
}

Expr broadcast(const Expr& scalar, int lanes) {
  if (scalar->lanes == lanes) return scalar;
  return Expr({.op = Op::Broadcast, .type = scalar->type, .lanes = lanes, .operands = {scalar}});
}

Expr pack(std::vector<Expr> lanes) {
  const Type type = lanes.front()->type;
  const int count = static_cast<int>(lanes.size());
  return Expr({.op = Op::Pack, .type = type, .lanes = count, .operands = std::move(lanes)});
}

Expr lane(const Expr& vector, int number) {
  return Expr({.op = Op::Lane, .type = vector->type, .integer = number, .operands = {vector}});
}

Expr thread_index() {
  return Expr({.op = Op::ThreadIndex});
}

Expr block_index() {
  return Expr({.op = Op::BlockIndex});
}

Expr block_count() {
  return Expr({.op = Op::BlockCount});
}

Expr warp_index() {
  return Expr({.op = Op::WarpIndex});
}

Expr address_of(const Expr& cell) {
  return Expr({.op = Op::Address, .type = Type::U32, .operands = {cell}});
}

Expr elected() {
  return Expr({.op = Op::Elected, .type = Type::Bool});
}

Expr any_thread(const Expr& condition) {
  return unary(Op::AnyThread, condition);
}

Expr shuffle(const Expr& value, const Expr& mask) {
  return Expr({.op = Op::Shuffle, .type = value->type, .operands = {value, mask}});
}

Expr operator+(const Expr& a, const Expr& b) {
  return binary(Op::Add, a, b);
}
Expr operator-(const Expr& a, const Expr& b) {
  return binary(Op::Sub, a, b);
}
Expr operator*(const Expr& a, const Expr& b) {
  return binary(Op::Mul, a, b);
}
Expr operator+(const Expr& a, int64_t b) {
  return a + integer(b, a->type);
}
Expr operator-(const Expr& a, int64_t b) {
  return a - integer(b, a->type);
}
Expr operator*(const Expr& a, int64_t b) {
  return a * integer(b, a->type);
}
Expr floor_div(const Expr& a, int64_t b) {
  return binary(Op::FloorDiv, a, integer(b, a->type));
}
Expr floor_mod(const Expr& a, int64_t b) {
  return binary(Op::Mod, a, integer(b, a->type));
}
Expr ceil_div(const Expr& a, int64_t b) {
  return floor_div(a + (b - 1), b);
}
Expr minimum(const Expr& a, const Expr& b) {
  return binary(Op::Min, a, b);
}
Expr maximum(const Expr& a, const Expr& b) {
  return binary(Op::Max, a, b);
}
Expr less(const Expr& a, const Expr& b) {
  return binary(Op::Less, a, b);
}
Expr less_equal(const Expr& a, const Expr& b) {
  return binary(Op::LessEqual, a, b);
}
Expr equal(const Expr& a, const Expr& b) {
  return binary(Op::Equal, a, b);
}
Expr negation(const Expr& condition) {
  return unary(Op::Not, condition);
}
Expr conjunction(const std::vector<Expr>& conditions) {
  return fold(Op::And, conditions, true);
}
Expr disjunction(const std::vector<Expr>& conditions) {
  return fold(Op::Or, conditions, false);
}

std::vector<Expr> conjuncts(const Expr& condition) {
  if (is_integer(condition, 1)) return {};
  if (condition->op != Op::And) return {condition};
  return concat(conjuncts(condition[0]), conjuncts(condition[1]));
}

std::optional<int64_t> as_integer(const Expr& expr) {
  if (expr->op != Op::Integer) return std::nullopt;
  return expr->integer;
}

bool is_integer(const Expr& expr, int64_t value) {
  return as_integer(expr) == value;
}

bool is_comparison(Op op) {
  return op >= Op::Less && op <= Op::NotEqual;
}

void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor) {
  visitor(expr);
  for (const Expr& operand : expr->operands) visit(operand, visitor);
}

Expr map_operands(const Expr& expr, const std::function<Expr(const Expr&)>& change) {
  std::optional<ExprNode> changed;
  for (size_t i = 0; i < expr->operands.size(); ++i) {
    Expr operand = change(expr[i]);
    if (operand.operator->() == expr[i].operator->()) continue;
    if (!changed) changed = *expr;
    changed->operands[i] = std::move(operand);
  }
  return changed ? Expr(std::move(*changed)) : expr;
}

Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& change) {
  return change(map_operands(expr, [&](const Expr& operand) { return rewrite(operand, change); }));
}

Expr substitute(const Expr& expr, const Substitution& values) {
  return rewrite(expr, [&](const Expr& node) {
    const auto found = node->op == Op::Var ? values.find(node->name) : values.end();
    return found == values.end() ? node : found->second;
  });
}

std::set<std::string> variables_in(const Expr& expr) {
  std::set<std::string> names;
  visit(expr, [&](const Expr& node) {
    if (node->op == Op::Var) names.insert(node->name);
  });
  return names;
}

bool mentions(const Expr& expr, const std::string& variable) {
  if (expr->op == Op::Var) return expr->name == variable;
  return std::ranges::any_of(expr->operands,
                             [&](const Expr& operand) { return mentions(operand, variable); });
}

std::vector<Expr> loads_in(const Expr& expr) {
  std::vector<Expr> loads;
  visit(expr, [&](const Expr& node) {
    if (node->op == Op::Load || node->op == Op::LoadPart) loads.push_back(node);
  });
  return loads;
}

}  // namespace tw
