#include "sim/census/operations.h"

namespace tw::census {
namespace {

struct Meaning {
  std::string_view name;
  int flops = 0;  // as analysis/counts.h counts them, if the type is a float
};

Meaning meaning_of(Function function) {
  switch (function) {
    case Function::Fma: return {"multiply-add", 2};
    case Function::Exp2Flushed: return {"exp2", 1};
    case Function::QuickDivide: return {"divide", 1};
    default: return {name_of(function), 1};
  }
}

Meaning meaning_of(const Expr& expr) {
  switch (expr->op) {
    case Op::Add:
    case Op::Sub: return {"add", 1};
    case Op::Mul: return {"multiply", 1};
    case Op::Div:
    case Op::FloorDiv:
    case Op::Mod: return {"divide", 1};
    case Op::Min: return {"minimum", 1};
    case Op::Max: return {"maximum", 1};
    case Op::Call: return meaning_of(expr->function);
    case Op::Neg: return {"negate"};
    case Op::Cast: return {"convert"};
    case Op::Select: return {"select"};
    case Op::Shuffle: return {"shuffle"};
    case Op::BitNot:
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor:
    case Op::ShiftLeft:
    case Op::ShiftRight: return {"bitwise"};
    default: return {is_comparison(expr->op) ? "compare" : ""};
  }
}

}  // namespace

std::optional<Action> action_of(const Expr& expr) {
  const Meaning meaning = meaning_of(expr);
  if (meaning.name.empty() || expr->type == Type::Index) return std::nullopt;
  if (expr[0]->type == Type::Index && !is_float(expr->type)) return std::nullopt;
  if (expr->op == Op::Select && expr[0]->lanes == 1 && loads_in(expr[0]).empty()) return std::nullopt;
  const Type type = is_comparison(expr->op) ? expr[0]->type : expr->type;
  return Action{.name = std::string(meaning.name),
                .type = type,
                .flops = is_float(type) ? meaning.flops : 0,
                .amount = static_cast<double>(expr->lanes)};
}

}  // namespace tw::census
