// CPrinter: types, vectors and masks.
#include <bit>
#include <cmath>

#include "codegen/c_printer.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

/// Of a mask that a Let names.
constexpr int kNamedMaskBytes = 4;

/// Higher ones lose more than a few ulp to the roundings of their products.
constexpr double kHighestPower = 4;

/// Memory holds Bool as bytes of 0 or 1.
Type stored(Type type) {
  return type == Type::Bool ? Type::U8 : type;
}

}  // namespace

std::string CPrinter::spell_type(Type type, int lanes) {
  if (lanes > 1) {
    ensure(std::has_single_bit(static_cast<unsigned>(lanes)), "a vector's lane count is a power of two");
    if (type == Type::Bool) type = integer_type(kNamedMaskBytes, true);
    std::string name = short_name(type, lanes);
    const int bytes = bytes_of(type) * lanes;
    has_oversized_vectors_ = has_oversized_vectors_ || bytes > target_.cpu.vector_bytes;
    define_type(name,
                fmt::format("typedef {} {} __attribute__((vector_size({})));", type_name(type), name, bytes));
    return name;
  }
  if (is_integer(type)) return fmt::format("{}int{}_t", is_unsigned(type) ? "u" : "", 8 * bytes_of(type));
  return type == Type::Bool ? "bool" : type == Type::F32 ? "float" : "double";
}

Code CPrinter::non_finite(double value, Type type) {
  include("math.h");
  Code magnitude{std::isnan(value) ? "NAN" : "INFINITY"};
  if (type == Type::F64) magnitude = converted("double", magnitude);
  return value < 0 ? prefix("-", magnitude) : magnitude;
}

std::optional<Code> CPrinter::print_special(const Expr& expr) {
  if (expr->op == Op::Lane) {
    const Code value = postfix(print(expr[0]), fmt::format("[{}]", expr->integer));
    return expr->type == Type::Bool ? infix(value, "!=", {"0"}) : value;
  }
  if (expr->lanes == 1 || expr->op == Op::Var) return std::nullopt;
  return expr->type == Type::Bool ? print_mask(expr, kNamedMaskBytes) : print_vector(expr);
}

Code CPrinter::print_vector(const Expr& expr) {
  const Type type = concrete(expr->type);
  switch (expr->op) {
    case Op::Load:
    case Op::LoadPart: return print_vector_load(expr);
    case Op::Broadcast: return invocation(helper("broadcast", type, expr->lanes), print_operands(expr));
    case Op::Pack:
      return {fmt::format("({}){{{}}}", type_name(type, expr->lanes), comma_separated(print_operands(expr)))};
    case Op::Cast: return print_vector_cast(expr);
    case Op::Select:
      if (expr[0]->lanes == 1) return conditional(print(expr[0]), print(expr[1]), print(expr[2]));
      return invocation(helper("select", type, expr->lanes),
                        {print_mask(expr[0], bytes_of(type)), print(expr[1]), print(expr[2])});
    default: break;
  }
  if (std::optional<Code> code = print_operator(expr)) return *code;
  if (expr->op == Op::Call && expr->function == Function::Rsqrt) {
    return print(
        binary(Op::Div, broadcast(real(1, type), expr->lanes), call(Function::Sqrt, expr->operands)));
  }
  if (std::optional<Code> code = print_constant_power(expr)) return *code;
  if (std::optional<Code> code = print_product_by_scalar(expr)) return *code;
  return print_vector_call(expr);
}

/// As products and a square root, if the exponent is a small multiple of 1/2.
std::optional<Code> CPrinter::print_constant_power(const Expr& expr) {
  if (expr->op != Op::Call || expr->function != Function::Pow || expr[1]->op != Op::Broadcast)
    return std::nullopt;
  const Type type = concrete(expr->type);
  const Expr& exponent = expr[1][0];
  if (exponent->op != Op::Real && exponent->op != Op::Integer) return std::nullopt;
  const double power = is_float(type) ? exponent->real : static_cast<double>(exponent->integer);
  const double size = std::abs(power);
  if (size == 0 || size > kHighestPower || 2 * size != std::floor(2 * size) || (power < 0 && !is_float(type)))
    return std::nullopt;
  const std::string name =
      fmt::format("{}{}_power", power < 0 ? "inverse_" : "", size == std::floor(size) ? "whole" : "half");
  return invocation(helper(name, type, expr->lanes),
                    {print(expr[0]), {std::to_string(static_cast<int>(size))}});
}

/// Where the machine has a multiply-add that takes one factor as a scalar.
std::optional<Code> CPrinter::print_product_by_scalar(const Expr& expr) {
  if (expr->op != Op::Call || expr->function != Function::Fma) return std::nullopt;
  const size_t shared = expr[0]->op == Op::Broadcast ? 0 : 1;
  if (expr[shared]->op != Op::Broadcast || find_helper("fma_by_scalar", expr->type, expr->lanes) == nullptr)
    return std::nullopt;
  return invocation(helper("fma_by_scalar", expr->type, expr->lanes),
                    {print(expr[shared][0]), print(expr[1 - shared]), print(expr[2])});
}

Code CPrinter::print_vector_call(const Expr& expr) {
  const Type type = concrete(expr->type);
  const auto [name, operands] = helper_form(expr);
  std::vector<Code> arguments;
  for (const Expr& operand : operands) arguments.push_back(print(operand));
  const bool in_table = find_helper(name, type, expr->lanes) != nullptr;
  return invocation(in_table ? helper(name, type, expr->lanes) : lane_loop(expr), arguments);
}

/// Defines a function that applies the scalar form of `expr` to each lane, unless the statements in
/// `shortcut` return first.
std::string CPrinter::lane_loop(const Expr& expr, const std::string& shortcut) {
  const Type type = concrete(expr->type);
  ExprNode scalar = *expr;
  scalar.lanes = 1;
  std::vector<std::string> parameters;
  for (Expr& operand : scalar.operands) {
    const char name = static_cast<char>('a' + parameters.size());
    parameters.push_back(fmt::format("{} {}", type_name(operand->type, expr->lanes), name));
    operand = var(fmt::format("{}[lane]", name), operand->type);
  }
  const std::string operation = expr->op == Op::Cast
                                    ? fmt::format("from_{}", name_of(concrete(expr[0]->type)))
                                    : std::string(helper_form(expr).first);
  std::string name = fmt::format("tw_{}_{}", short_name(type, expr->lanes), operation);
  const std::string vector = type_name(type, expr->lanes);
  define_function(
      name, fmt::format("{} {}({})", vector, name, join(parameters, ", ")),
      shortcut +
          fmt::format(
              "{} result = {{0}};\nfor (int lane = 0; lane < {}; ++lane) result[lane] = {};\nreturn result;",
              vector, expr->lanes, print(Expr(std::move(scalar))).text));
  return name;
}

Code CPrinter::print_vector_cast(const Expr& expr) {
  const Type from = concrete(expr[0]->type);
  const Type to = concrete(expr->type);
  if (from == Type::Bool) {
    const auto every_lane = [&](double value) { return broadcast(constant(value, to), expr->lanes); };
    return print(select(expr[0], every_lane(1), every_lane(0)));
  }
  const int lanes = expr->lanes;
  if (is_half(from)) {
    return to == Type::F32 ? invocation(helper("to_f32", from, lanes), {print(expr[0])})
                           : print(cast(to, cast(Type::F32, expr[0])));
  }
  if (is_half(to)) {
    // From any other type, going by way of f32 could round twice.
    if (from != Type::F32 && bytes_of(from) > 2) return print_vector_call(expr);
    return invocation(helper("from_f32", to, lanes), {print(cast(Type::F32, expr[0]))});
  }
  if (is_float(from) && is_integer(to)) {
    // The builtin is undefined for a float that is out of range.
    const std::string shortcut =
        fmt::format("if ({}(a)) return __builtin_convertvector({}(a), {});\n",
                    helper("fits_i32", from, lanes), helper("truncated", from, lanes), type_name(to, lanes));
    return invocation(lane_loop(expr, shortcut), {print(expr[0])});
  }
  Code value = print(expr[0]);
  // GCC widens short integers lane by lane.
  if (bytes_of(from) <= 2 && bytes_of(to) >= 4) {
    value = invocation(helper("to_i32", from, lanes), {value});
    if (to == Type::I32) return value;
  }
  return invocation("__builtin_convertvector", {value, {type_name(to, lanes)}});
}

Code CPrinter::print_vector_load(const Expr& expr) {
  const bool is_part = expr->op == Op::LoadPart;
  const std::vector<Expr> subscripts(expr->operands.begin(), expr->operands.end() - (is_part ? 1 : 0));
  Code place = access(SourceMark::Kind::Read, expr->name, subscripts);
  if (module_.buffers.at(expr->name).lanes > 1) {
    ensure(!is_part, "a buffer of vectors is read whole");
    return place;
  }
  std::vector<Code> arguments{prefix("&", place)};
  if (is_part) arguments.push_back(print(expr->operands.back()));
  return invocation(helper(is_part ? "load_part" : "load", stored(expr->type), expr->lanes), arguments);
}

Lines CPrinter::vector_store(const Store& store) {
  const Type type = stored(store.value->type);
  const Code place = access(SourceMark::Kind::Write, store.buffer, store.subscripts);
  const Code value = store.value->type == Type::Bool ? converted(type_name(type, store.value->lanes),
                                                                 prefix("-", print_mask(store.value, 1)))
                                                     : print(store.value);
  if (module_.buffers.at(store.buffer).lanes > 1) {
    ensure(!store.lane_count, "a buffer of vectors is written whole");
    return {line(fmt::format("{} = {};", place.text, value.text), store.statement, store.origin)};
  }
  std::vector<Code> arguments{prefix("&", place), value};
  if (store.lane_count) arguments.push_back(print(store.lane_count));
  const std::string name =
      fmt::format("{}{}", store.streams ? "stream" : "store", store.lane_count ? "_part" : "");
  const std::string function = helper(name, type, store.value->lanes);
  return {line(invocation(function, arguments).text + ";", store.statement, store.origin)};
}

Code CPrinter::print_mask(const Expr& expr, int bytes) {
  const Type type = integer_type(bytes, true);
  const int lanes = expr->lanes;
  const auto operand = [&](size_t number) { return print_mask(expr[number], bytes); };
  switch (logical_form(expr)) {
    case Op::Var: return resized_mask(print(expr), kNamedMaskBytes, bytes, lanes);
    case Op::Load:
    case Op::LoadPart: return resized_mask(infix(print_vector_load(expr), "!=", {"0"}), 1, bytes, lanes);
    case Op::Not: return prefix("~", operand(0));
    case Op::And: return infix(operand(0), "&", operand(1));
    case Op::Or: return infix(operand(0), "|", operand(1));
    case Op::Broadcast:
    case Op::Pack: {
      ExprNode numbers = *expr;
      numbers.type = type;
      for (Expr& lane : numbers.operands) lane = cast(type, lane);
      return prefix("-", print(Expr(std::move(numbers))));
    }
    case Op::Cast: {
      const Expr number = is_half(expr[0]->type) ? cast(Type::F32, expr[0]) : expr[0];
      return print_mask(binary(Op::NotEqual, number, broadcast(constant(0, number->type), lanes)), bytes);
    }
    case Op::Select:
      if (expr[0]->lanes == 1) return conditional(print(expr[0]), operand(1), operand(2));
      return invocation(helper("select", type, lanes), {operand(0), operand(1), operand(2)});
    default: return print_comparison_mask(expr, bytes);
  }
}

Code CPrinter::print_comparison_mask(const Expr& expr, int bytes) {
  const Op op = logical_form(expr);
  ensure(is_comparison(op), "a mask is made by a comparison");
  if (expr[0]->type != Type::Bool) {
    return resized_mask(print_operator(expr).value(), bytes_of(expr[0]->type), bytes, expr->lanes);
  }
  const Code a = print_mask(expr[0], bytes);
  const Code b = print_mask(expr[1], bytes);
  if (op == Op::NotEqual) return infix(a, "^", b);
  return infix(prefix("~", a), op == Op::Equal ? "^" : op == Op::Less ? "&" : "|", b);
}

Code CPrinter::resized_mask(const Code& mask, int from_bytes, int to_bytes, int lanes) {
  if (from_bytes == to_bytes) return mask;
  // Clang compares bytes into plain chars, which have no sign on Arm and RISC-V.
  const Code with_sign = from_bytes == 1 ? converted(type_name(Type::I8, lanes), mask) : mask;
  return invocation("__builtin_convertvector", {with_sign, {type_name(integer_type(to_bytes, true), lanes)}});
}

}  // namespace tw::codegen
