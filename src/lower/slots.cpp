#include "lower/slots.h"

#include "lower/blocks.h"
#include "support/algorithm.h"

namespace tw::lowering {

Counter::Counter(Context& context, const std::string& wanted, int64_t period, Block& prologue)
    : period_(period) {
  if (period == 1) return;
  name_ = add_buffer(context, wanted, {.type = Type::I32, .space = Space::Private});
  append(prologue, {Declare{name_}, Store{.buffer = name_, .value = integer(0, Type::I32)}});
}

Expr Counter::value() const {
  return period_ == 1 ? integer(0) : cast(Type::Index, load(name_, Type::I32, {}));
}

Block Counter::advance(const Expr& condition) const {
  if (period_ == 1) return {};
  const Expr next = period_ == 2 ? integer(1) - value()
                                 : select(equal(value(), integer(period_ - 1)), integer(0), value() + 1);
  return {Store{.buffer = name_, .value = cast(Type::I32, simplify(select(condition, next, value())))}};
}

std::string add_buffer(Context& context, const std::string& wanted, Buffer buffer) {
  std::string name = fresh_name(wanted, names_in(context.program));
  context.program.temporaries[name] = {buffer.type, buffer.shape,
                                       buffer.space == Space::Shared ? Memory::Shared : Memory::Register};
  context.module.buffers[name] = std::move(buffer);
  return name;
}

void add_slot(Block& block, const std::string& buffer, const Expr& slot) {
  change_expressions(block, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      const bool is_access = node->op == Op::Load && node->name == buffer;
      return is_access ? load(buffer, node->type, concat({slot}, node->operands), node->lanes) : node;
    });
  });
  rewrite(block, [&](Instruction instruction) {
    auto* store = instruction.as<Store>();
    if (store != nullptr && store->buffer == buffer)
      store->subscripts.insert(store->subscripts.begin(), slot);
    return Block{std::move(instruction)};
  });
}

std::vector<std::string> take_declared(Block& block, const std::function<bool(const std::string&)>& wanted) {
  std::vector<std::string> names;
  std::erase_if(block, [&](const Instruction& instruction) {
    const auto* declare = instruction.as<Declare>();
    if (declare == nullptr || !wanted(declare->buffer)) return false;
    names.push_back(declare->buffer);
    return true;
  });
  return names;
}

}  // namespace tw::lowering
