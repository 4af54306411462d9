#include "frontend/syntax.h"

namespace tw::frontend {

void Syntax::add_operand(Syntax operand) {
  height = std::max(height, operand.height + 1);
  size += operand.size;
  if (height > kLongestChain) {
    refuse(at, "this expression chains more than {} operations. Compute a part of it in a temporary.",
           kLongestChain);
  }
  if (size > kLargestExpansion) refuse(at, "this expression has more than {} operations", kLargestExpansion);
  operands.push_back(std::move(operand));
}

Syntax Syntax::without_operands() const {
  return {.kind = kind,
          .at = at,
          .text = text,
          .constant = constant,
          .op = op,
          .function = function,
          .reducer = reducer,
          .needs_floats = needs_floats,
          .typing = typing};
}

std::vector<std::string> Syntax::reduced_inames() const {
  std::vector<std::string> inames;
  for (size_t i = 0; i + 1 < operands.size(); ++i) inames.push_back(operands[i].text);
  return inames;
}

Syntax variable(const Word& name) {
  return {.kind = Syntax::Kind::Variable, .at = name.at, .text = name.text};
}

void visit(const Syntax& node, const std::function<void(const Syntax&)>& visitor) {
  visitor(node);
  for (const Syntax& operand : node.operands) visit(operand, visitor);
}

bool needs_integers(const Syntax& node) {
  if (node.kind != Syntax::Kind::Operation) return false;
  return node.op == Op::FloorDiv || node.op == Op::Mod || node.op == Op::BitNot ||
         (node.op >= Op::ShiftLeft && node.op <= Op::BitXor);
}

void visit_integer_sources(const Syntax& node, const std::function<void(const Syntax&)>& visitor) {
  if (node.kind == Syntax::Kind::Variable) {
    visitor(node);
    return;
  }
  const bool gives_bool = node.is(Op::Not) || node.is(Op::And) || node.is(Op::Or) || is_comparison(node.op) ||
                          node.reducer == Reducer::Any || node.reducer == Reducer::All;
  if (gives_bool || node.needs_floats) return;
  for (size_t i = node.is(Op::Select) ? 1 : 0; i < node.operands.size(); ++i) {
    visit_integer_sources(node.operands[i], visitor);
  }
}

}  // namespace tw::frontend
