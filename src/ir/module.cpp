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
    all(store->value, store->lane_count, store->rank);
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
  } else if (auto* barrier = instruction.template as<Barrier>()) {
    all(barrier->number);
  } else if (auto* init = instruction.template as<SignalInit>()) {
    all(init->signal);
  } else if (auto* arrive = instruction.template as<SignalArrive>()) {
    all(arrive->signal, arrive->rank);
  } else if (auto* hold = instruction.template as<SignalHold>()) {
    all(hold->signal);
  } else if (auto* wait = instruction.template as<SignalWait>()) {
    all(wait->signal, wait->parity);
  } else if (auto* fill = instruction.template as<TensorLoad>()) {
    each(fill->coordinates);
    all(fill->target, fill->signal, fill->ranks);
  } else if (auto* drain = instruction.template as<TensorStore>()) {
    each(drain->coordinates);
    all(drain->source);
  } else if (auto* fragments = instruction.template as<MatrixLoad>()) {
    each(fragments->targets);
    all(fragments->row);
  } else if (auto* product = instruction.template as<MatrixMultiply>()) {
    each(product->a);
    each(product->b);
    all(product->upper, product->lower, product->accumulates);
  } else if (auto* variable = instruction.template as<simt::Variable>()) {
    all(variable->value);
  } else if (auto* assign = instruction.template as<simt::Assign>()) {
    all(assign->value);
  } else if (auto* atomic = instruction.template as<simt::Atomic>()) {
    all(atomic->cell, atomic->value, atomic->expected);
  } else if (auto* collective = instruction.template as<simt::Collective>()) {
    all(collective->mask, collective->value, collective->lane);
  } else if (auto* message = instruction.template as<simt::Message>()) {
    each(message->values);
  }
}

}  // namespace

void visit(const Block& block, const std::function<void(const Instruction&)>& visitor) {
  for (const Instruction& instruction : block) {
    visitor(instruction);
    if (const auto* loop = instruction.as<For>()) visit(loop->body, visitor);
    if (const auto* scope = instruction.as<simt::Scope>()) visit(scope->body, visitor);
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

Expr variable_defined_by(const Instruction& instruction) {
  if (const auto* let = instruction.as<Let>()) return var(let->name, let->value->type, let->value->lanes);
  if (const auto* variable = instruction.as<simt::Variable>())
    return var(variable->name, variable->value->type);
  if (const auto* atomic = instruction.as<simt::Atomic>()) return var(atomic->name, atomic->cell->type);
  const auto* collective = instruction.as<simt::Collective>();
  return collective != nullptr && !collective->name.empty() ? var(collective->name, collective->type())
                                                            : Expr();
}

bool synchronises_grid(const Kernel& kernel) {
  bool found = false;
  visit(kernel.body, [&](const Instruction& instruction) {
    const auto* collective = instruction.as<simt::Collective>();
    found = found || (collective != nullptr && collective->kind == simt::Collective::Kind::SyncGrid);
  });
  return found;
}

}  // namespace tw
