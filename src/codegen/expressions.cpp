// Printer: scalar expressions.
#include <bit>
#include <cmath>
#include <utility>

#include "codegen/printer.h"
#include "ir/simplify.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

std::string_view symbol_of(Op op) {
  static const std::map<Op, std::string_view> symbols{
      {Op::Neg, "-"},         {Op::BitNot, "~"}, {Op::Add, "+"},        {Op::Sub, "-"},
      {Op::Mul, "*"},         {Op::Div, "/"},    {Op::Quotient, "/"},   {Op::Remainder, "%"},
      {Op::BitAnd, "&"},      {Op::BitOr, "|"},  {Op::BitXor, "^"},     {Op::ShiftLeft, "<<"},
      {Op::ShiftRight, ">>"}, {Op::Less, "<"},   {Op::LessEqual, "<="}, {Op::Equal, "=="},
      {Op::NotEqual, "!="}};
  const auto found = symbols.find(op);
  return found == symbols.end() ? "" : found->second;
}

Expr without_broadcast(const Expr& expr) {
  return expr->op == Op::Broadcast ? expr[0] : expr;
}

bool is_plain_shift(const Expr& expr, Type type) {
  const std::optional<int64_t> count = as_integer(without_broadcast(expr[1]));
  return count && *count >= 0 && *count < int64_t{8} * bytes_of(type);
}

bool can_overflow(const Expr& expr, Type type) {
  switch (expr->op) {
    case Op::Neg:
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return true;
    case Op::ShiftLeft: return is_plain_shift(expr, type);

    default: return false;
  }
}

bool has_product(const Expr& index) {
  bool found = false;
  visit(index, [&](const Expr& node) { found = found || node->op == Op::Mul; });
  return found;
}

Code number(std::string text) {
  const Precedence precedence = text.starts_with('-') ? Precedence::Prefix : Precedence::Postfix;
  return {std::move(text), precedence};
}

}  // namespace

Code Printer::print(const Expr& expr) {
  if (std::optional<Code> code = print_special(expr)) return *code;
  switch (logical_form(expr)) {
    case Op::Integer: return print_integer(expr->integer, expr->type);
    case Op::Real: return print_real(expr->real, expr->type);
    case Op::Var: return print_variable(expr);
    case Op::Load: {
      const Code stored = access(SourceMark::Kind::Read, expr->name, expr->operands);
      return expr->type == Type::Bool ? infix(stored, "!=", {"0"}) : stored;
    }
    case Op::Cast: return print_cast(expr);
    case Op::Call: return print_call(expr);
    case Op::Clock: return print_clock();
    case Op::FloorDiv:
    case Op::Mod: return print_division(expr);
    case Op::Not: return prefix("!", print(expr[0]));
    case Op::And: return infix(print(expr[0]), "&&", print(expr[1]));
    case Op::Or: return infix(print(expr[0]), "||", print(expr[1]));
    case Op::Select: {
      const std::vector<Code> parts = print_operands(expr);
      const Code choice = conditional(parts[0], parts[1], parts[2]);
      // Index constants are printed as plain ints, which may be narrower.
      const bool is_narrow = expr->type == Type::Index && index_type_ == Type::I64 && as_integer(expr[1]);
      return is_narrow ? converted(type_name(Type::Index), choice) : choice;
    }
    default: break;
  }
  if (std::optional<Code> code = print_operator(expr)) return *code;
  return print_helper_call(expr);
}

std::vector<Code> Printer::print_operands(const Expr& expr) {
  std::vector<Code> codes;
  for (const Expr& operand : expr->operands) codes.push_back(print(operand));
  return codes;
}

Code Printer::print_wide(const Expr& index) {
  const Type before = std::exchange(index_type_, Type::I64);
  Code code = print(index);
  index_type_ = before;
  return code;
}

std::optional<Code> Printer::print_operator(const Expr& expr) {
  const Op op = logical_form(expr);
  const std::string_view symbol = symbol_of(op);
  const Type type = concrete(expr->type);
  if (symbol.empty()) return std::nullopt;
  if ((op == Op::ShiftLeft || op == Op::ShiftRight) && !is_plain_shift(expr, type)) return std::nullopt;

  // Signed overflow is undefined in C, so integers that wrap are computed as unsigned.
  const bool wraps = is_integer(type) && (expr->type != Type::Index || op == Op::ShiftLeft);
  if (wraps && can_overflow(expr, type) && type != wrapping_type(type, expr->lanes)) {
    return converted(type_name(type, expr->lanes), print_unsigned(expr));
  }
  Code first = print(expr[0]);
  // C widens a narrow operand first, so `~` would set bits above it.
  if (op == Op::BitNot && expr->lanes == 1 && (type == Type::U8 || type == Type::U16)) {
    return infix({type == Type::U8 ? "0xff" : "0xffff"}, "-", first);
  }
  if (expr->operands.size() == 1) return prefix(symbol, first);
  const bool would_be_int = expr->type == Type::Index && as_integer(expr[0]) && as_integer(expr[1]);
  if (would_be_int) first = converted(type_name(type), first);
  return infix(first, symbol, print(expr[1]));
}

Code Printer::print_unsigned(const Expr& expr) {
  const Type type = concrete(expr->type);
  const Type wrapping = wrapping_type(type, expr->lanes);
  if (expr->op == Op::Integer && expr->integer >= 0) return print_integer(expr->integer, wrapping);
  if (!can_overflow(expr, type)) return converted(type_name(wrapping, expr->lanes), print(expr));
  const Code first = print_unsigned(expr[0]);
  if (expr->operands.size() == 1) return prefix(symbol_of(expr->op), first);
  return infix(first, symbol_of(expr->op), print_unsigned(expr[1]));
}

Type Printer::wrapping_type(Type type, int lanes) const {
  const int bytes = bytes_of(concrete(type));
  return integer_type(lanes > 1 ? bytes : std::max(bytes, 4), false);
}

Op Printer::logical_form(const Expr& expr) {
  if (expr->type != Type::Bool) return expr->op;
  switch (expr->op) {
    case Op::BitNot: return Op::Not;
    case Op::BitAnd:
    case Op::Mul:
    case Op::Min: return Op::And;
    case Op::BitOr:
    case Op::Add:
    case Op::Max: return Op::Or;
    case Op::BitXor: return Op::NotEqual;
    default: return expr->op;
  }
}

std::pair<std::string_view, std::vector<Expr>> Printer::helper_form(const Expr& expr) {
  const auto is_number = [](const Expr& operand) {
    return without_broadcast(operand)->op == Op::Real && !std::isnan(without_broadcast(operand)->real);
  };
  switch (expr->op) {
    case Op::Min:
    case Op::Max: {
      const std::string_view clamp = expr->op == Op::Min ? "at_most" : "at_least";
      if (is_number(expr[1])) return {clamp, expr->operands};
      if (is_number(expr[0])) return {clamp, {expr[1], expr[0]}};
      return {expr->op == Op::Min ? "min" : "max", expr->operands};
    }
    case Op::FloorDiv: return {"floor_div", expr->operands};
    case Op::Mod: return {"mod", expr->operands};
    case Op::ShiftLeft: return {"shift_left", expr->operands};
    case Op::ShiftRight: return {"shift_right", expr->operands};
    case Op::Call: return {name_of(expr->function), expr->operands};
    case Op::Cast: return {"cast", expr->operands};
    default: bug("this printer has no form for " + to_string(expr));
  }
}

Code Printer::print_helper_call(const Expr& expr) {
  const auto [name, operands] = helper_form(expr);
  std::vector<Code> arguments;
  for (const Expr& operand : operands) arguments.push_back(print(operand));
  return invocation(helper(name, concrete(expr->type)), arguments);
}

Code Printer::print_variable(const Expr& expr) {
  if (!names_.has(expr->name)) return {expr->name};  // one of the printer's own
  uses_.variables.emplace(expr->name, expr);
  const Code name{names_[expr->name]};
  const bool widens = expr->type == Type::Index && index_type_ != index_variable_type_;
  return widens ? converted(type_name(Type::Index), name) : name;
}

Code Printer::print_integer(int64_t value, Type type) {
  if (type == Type::Bool) return {value != 0 ? "true" : "false"};
  if (type == Type::U64) {
    // One that needs the upper half is most likely made of bit fields, as a matrix descriptor is.
    const auto bits = static_cast<uint64_t>(value);
    const std::string digits = bits >> 32 != 0 ? fmt::format("{:#x}", bits) : std::to_string(bits);
    return {digits + (has_long_long() ? "ull" : "ul")};
  }
  if (type == Type::U32) return {fmt::format("{}u", value)};
  const std::string_view suffix = type != Type::I64 ? "" : has_long_long() ? "LL" : "L";
  // C has no literal for the most negative number of a type.
  if (value == std::numeric_limits<int64_t>::min() || value == std::numeric_limits<int32_t>::min()) {
    return {fmt::format("{}{} - 1", value + 1, suffix), Precedence::Sum};
  }
  return number(fmt::format("{}{}", value, suffix));
}

Code Printer::print_real(double value, Type type) {
  if (is_half(type)) return invocation(helper("from_f32", type), {print_real(value, Type::F32)});
  if (!std::isfinite(value)) return non_finite(value, type);
  // The shortest digits that read back as the same number.
  std::string digits =
      type == Type::F32 ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return number(type == Type::F32 ? digits + "f" : digits);
}

Code Printer::print_cast(const Expr& expr) {
  const Type to = concrete(expr->type);
  const Expr& operand = expr[0];
  Type from = operand->type;
  const bool may_outgrow_int =
      from == Type::Index && (is_float(to) || bytes_of(to) == 8) && has_product(operand);
  Code value = may_outgrow_int ? print_wide(operand) : print(operand);
  if (is_half(from)) {
    value = invocation(helper("to_f32", from), {value});
    from = Type::F32;
  }
  if (from == to) return value;
  if (to == Type::Bool) return infix(value, "!=", print(constant(0, from)));
  if (is_half(to)) {
    if (from == Type::I64 || from == Type::U64) value = invocation(helper("to_odd_f64", from), {value});
    return invocation(helper(from == Type::F32 ? "from_f32" : "from_f64", to), {value});
  }
  if (is_float(from) && is_integer(to))
    value = invocation(helper(to == Type::U64 ? "to_u64" : "to_i64", from), {value});
  return converted(type_name(to), value);
}

Code Printer::print_call(const Expr& expr) {
  const Function function = expr->function;
  if (is_unsigned(expr->type) && function == Function::Abs) return print(expr[0]);
  if (is_integer(expr->type)) return print_helper_call(expr);
  if (function == Function::Rsqrt) {
    return infix(print_real(1, expr->type), "/", print(call(Function::Sqrt, expr->operands)));
  }
  if (function == Function::Exp2Flushed) return print(call(Function::Exp2, expr->operands));
  if (function == Function::QuickDivide) return print(binary(Op::Div, expr[0], expr[1]));
  if (!target_.is_gpu) include("math.h");
  return invocation(math_function(function == Function::Abs ? "fabs" : name_of(function), expr->type),
                    print_operands(expr));
}

std::string Printer::math_function(std::string_view name, Type type) const {
  return fmt::format("{}{}", name, type == Type::F32 ? "f" : "");
}

Code Printer::print_division(const Expr& expr) {
  const int64_t divisor = as_integer(expr[1]).value_or(0);
  const bool fits = divisor > 0 && divisor <= std::numeric_limits<int32_t>::max();
  if (!fits || !std::has_single_bit(static_cast<uint64_t>(divisor))) return print_helper_call(expr);
  // In two's complement these round down, whatever the sign.
  if (expr->op == Op::Mod) return infix(print(expr[0]), "&", print_integer(divisor - 1, expr->type));
  return infix(print(expr[0]), ">>", {std::to_string(std::countr_zero(static_cast<uint64_t>(divisor)))});
}

Code Printer::access(SourceMark::Kind kind, const std::string& buffer, const std::vector<Expr>& subscripts) {
  (kind == SourceMark::Kind::Write ? uses_.written : uses_.read).insert(buffer);
  mark(kind, buffer);
  const Type before = std::exchange(index_type_, index_variable_type_);
  Code code = element(buffer, subscripts);
  index_type_ = before;
  return code;
}

void Printer::mark(SourceMark::Kind kind, const std::string& buffer) {
  pending_marks_.push_back({.kind = kind, .name = buffer});
}

Expr Printer::flat_index(const std::string& buffer, const std::vector<Expr>& subscripts) const {
  const std::vector<Expr>& shape = module_.buffers.at(buffer).shape;
  Expr index = integer(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) index = index * shape[axis] + subscripts.at(axis);
  return simplify(index);
}

}  // namespace tw::codegen
