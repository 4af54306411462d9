#include "ir/module.h"

#include "support/algorithm.h"

namespace tw {
namespace {

// Serves both const and mutable instructions.
template <typename AnyInstruction, typename Visitor>
void for_each_expression(AnyInstruction& instruction, const Visitor& visitor) {
  const auto all = [&](auto&... exprs) { ((exprs ? visitor(exprs) : void()), ...); };
  const auto each = [&](auto& exprs) { std::ranges::for_each(exprs, visitor); };
  if (auto* let = instruction.template as<Let>()) {
    all(let->value);
  } else if (auto* store = instruction.template as<Store>()) {
    each(store->subscripts);
    all(store->value, store->lane_count);
  } else if (auto* loop = instruction.template as<For>()) {
    all(loop->begin, loop->end);
  } else if (auto* branch = instruction.template as<If>()) {
    all(branch->condition);
  } else if (auto* copy = instruction.template as<AsyncCopy>()) {
    each(copy->subscripts);
    all(copy->source, copy->lane_count);
  } else if (auto* touch = instruction.template as<Touch>()) {
    each(touch->subscripts);
  } else if (auto* launch = instruction.template as<Launch>()) {
    all(launch->blocks);
  }
}

}  // namespace

void visit(const Block& block, const std::function<void(const Instruction&)>& visitor) {
  for (const Instruction& instruction : block) {
    visitor(instruction);
    if (const auto* loop = instruction.as<For>()) visit(loop->body, visitor);
    if (const auto* branch = instruction.as<If>()) {
      visit(branch->then, visitor);
      visit(branch->otherwise, visitor);
    }
  }
}

void change_expressions(Instruction& instruction, const std::function<Expr(const Expr&)>& change) {
  for_each_expression(instruction, [&](Expr& expr) { expr = change(expr); });
}

std::vector<Expr> expressions_of(const Instruction& instruction) {
  std::vector<Expr> exprs;
  for_each_expression(instruction, [&](const Expr& expr) { exprs.push_back(expr); });
  return exprs;
}

}  // namespace tw
