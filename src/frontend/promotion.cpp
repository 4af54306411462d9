#include "frontend/promotion.h"

#include "ir/simplify.h"
#include "ir/value.h"

namespace tw::frontend {
namespace {

using Strength = Typing::Strength;

Type promote_integers(Type a, Type b) {
  if (is_unsigned(a) == is_unsigned(b)) return bytes_of(a) >= bytes_of(b) ? a : b;
  if (is_unsigned(a)) std::swap(a, b);
  if (bytes_of(a) > bytes_of(b)) return a;
  switch (b) {
    case Type::U8: return Type::I16;
    case Type::U16: return Type::I32;
    case Type::U32: return Type::I64;
    default: return Type::F64;
  }
}

bool is_strong_float(Typing typing) {
  return typing.strength == Strength::Strong && is_float(typing.type);
}

Typing meet(Typing a, Typing b) {
  if (a.strength > b.strength) std::swap(a, b);
  if (a.strength != Strength::Strong && is_strong_float(b)) return b;
  return {promote(a.type, b.type), a.strength};
}

/// The common type of the operands from `first` on.
Typing meet_operands(const Syntax& node, size_t first = 0) {
  // NumPy's f64 for u64 with a signed integer would ruin `hash*31 + 7`, so literals do not count there.
  const auto is_u64 = [](const Syntax& operand) { return operand.typing.type == Type::U64; };
  const bool has_u64 =
      std::any_of(node.operands.begin() + static_cast<ptrdiff_t>(first), node.operands.end(), is_u64);
  std::optional<Typing> common;
  for (size_t i = first; i < node.operands.size(); ++i) {
    const Syntax& operand = node.operands[i];
    const bool adapts = has_u64 && operand.kind == Syntax::Kind::Constant && is_integer(operand.typing.type);
    const Typing typing = adapts ? Typing{Type::U64} : operand.typing;
    common = common ? meet(*common, typing) : typing;
  }
  return common.value();
}

Typing counting_bools(Typing typing) {
  if (typing.type == Type::Bool) typing.type = Type::I32;
  return typing;
}

Typing type_of_operation(const Syntax& node) {
  const Op op = node.op;
  if (is_comparison(op) || op == Op::And || op == Op::Or || op == Op::Not) return {Type::Bool};
  if (op == Op::Select) return meet_operands(node, 1);
  Typing common = meet_operands(node);
  if (node.needs_floats && !is_float(common.type))
    return {op == Op::Div ? Type::F64 : Type::F32, common.strength};
  const bool shifts = op == Op::ShiftLeft || op == Op::ShiftRight;
  const bool is_bitwise = op == Op::BitNot || op == Op::BitAnd || op == Op::BitOr || op == Op::BitXor;
  if (shifts && is_float(common.type)) common = node.operands.front().typing;
  if (shifts || is_bitwise || op == Op::Call) common.type = storable(common.type);
  return is_bitwise ? common : counting_bools(common);
}

Typing type_of_reduction(const Syntax& node) {
  if (node.reducer == Reducer::Any || node.reducer == Reducer::All) return {Type::Bool};
  Typing term = node.operands.back().typing;
  term.type = storable(term.type);
  return node.reducer == Reducer::Sum || node.reducer == Reducer::Product ? counting_bools(term) : term;
}

void annotate_node(Syntax& node, const std::map<std::string, Symbol>& symbols,
                   std::optional<Type>& widest_float) {
  for (Syntax& operand : node.operands) annotate_node(operand, symbols, widest_float);
  if (node.kind == Syntax::Kind::Variable) {
    const std::optional<Type> type = symbols.at(node.text).type;
    node.typing = type ? Typing{widened(*type)} : Typing{.strength = Strength::Unknown};
  } else if (node.kind == Syntax::Kind::Operation) {
    node.typing = type_of_operation(node);
  } else if (node.kind == Syntax::Kind::Reduction) {
    node.typing = type_of_reduction(node);
  } else if (node.typing.is_weak()) {
    const double value = node.constant->real;
    node.typing.type = real(value, Type::F32)->real == value ? Type::F32 : Type::F64;
  }
  if (is_strong_float(node.typing))
    widest_float = promote(widest_float.value_or(Type::F32), node.typing.type);
}

void settle_weak_nodes(Syntax& node, Type type) {
  if (node.typing.is_weak()) node.typing.type = type;
  for (Syntax& operand : node.operands) settle_weak_nodes(operand, type);
}

}  // namespace

Type promote(Type a, Type b) {
  if (a == b) return widened(a);
  a = storable(a);
  b = storable(b);
  if (a == Type::Bool || b == Type::Bool) return a == Type::Bool ? b : a;
  if (!is_float(a) && !is_float(b)) return promote_integers(a, b);
  const auto fits_f32 = [](Type type) { return bytes_of(type) <= 4 && type != Type::U32; };
  return fits_f32(a) && fits_f32(b) ? Type::F32 : Type::F64;
}

Type storable(Type type) {
  return type == Type::Index ? Type::I32 : widened(type);
}

Type widened(Type type) {
  return type == Type::F16 || type == Type::BF16 ? Type::F32 : type;
}

void annotate(Syntax& root, const std::map<std::string, Symbol>& symbols) {
  std::optional<Type> widest_float;
  annotate_node(root, symbols, widest_float);
  if (widest_float) settle_weak_nodes(root, *widest_float);
}

Type comparison_type(const Syntax& comparison) {
  return counting_bools(meet_operands(comparison)).type;
}

Expr convert(const Expr& value, Type type) {
  if (value->type == type) return value;
  if (value->op == Op::Cast && value[0]->type == type && widened(type) == value->type) return value[0];
  if (widened(type) != type) return cast(type, is_float(value->type) ? value : convert(value, Type::F32));
  const Expr source = value->type == Type::Index ? simplify(value) : value;
  if (source->op == Op::Integer || source->op == Op::Real) {
    const Value folded = tw::convert(value_of(source), source->type, type);
    return is_float(type) ? real(folded.real(), type) : integer(folded.integer, type);
  }
  if (source->type != Type::Index) return cast(type, source);
  if (source->op == Op::Select) return select(source[0], convert(source[1], type), convert(source[2], type));
  return type == Type::Bool ? binary(Op::NotEqual, source, integer(0)) : cast(type, source);
}

}  // namespace tw::frontend
