#include "sim/census/translator.h"

#include "support/error.h"

namespace tw::census {
namespace {

/// Making up more would take seconds.
constexpr int64_t kMostElementsRead = 1 << 25;

}  // namespace

std::vector<int64_t> shape_of(const Buffer& buffer) {
  std::vector<int64_t> shape;
  for (const Expr& length : buffer.shape) shape.push_back(std::max<int64_t>(evaluate(length, {}), 0));
  return shape;
}

std::vector<Expr> subscripts_of(const Expr& access) {
  return {access->operands.begin(), access->operands.end() - (access->op == Op::LoadPart ? 1 : 0)};
}

Translator::Translator(const Module& module, const Inputs& inputs, Formulas& formulas)
    : module_(module), inputs_(inputs), formulas_(formulas) {
  const Signature& signature = module.signature;
  for (const Size& size : signature.sizes) {
    if (!size.fixed) fail("counting what {} does needs a value for its size {}", signature.name, size.name);
    define(size.name, formulas_.constant(*size.fixed));
  }
  ensure(inputs.scalars.size() == signature.scalars.size(), "each scalar has a value");
  for (size_t i = 0; i < inputs.scalars.size(); ++i) {
    const ScalarArgument& scalar = signature.scalars[i];
    define(scalar.name, formulas_.constant(value_of(inputs.scalars[i], scalar.type).integer));
  }
}

void Translator::define(const std::string& name, Formula value) {
  values_[{name, 0}] = value;
}

void Translator::define(const Let& let) {
  lets_[let.name] = let.value;
  for (int lane = 0; lane < let.value->lanes; ++lane) values_.erase({let.name, lane});
}

void Translator::note(const Store& store) {
  if (module_.buffers.at(store.buffer).space != Space::Private || !store.subscripts.empty()) return;
  if (!is_float(store.value->type)) variables_[store.buffer] = formulas_.carried(translate(store.value));
}

void Translator::enter_kernel(Formula block, Formula blocks, Formula thread) {
  block_ = block;
  blocks_ = blocks;
  thread_ = thread;
}

Formula Translator::translate(const Expr& expr, int lane) {
  if (expr->lanes == 1) lane = 0;
  switch (expr->op) {
    case Op::Integer:
    case Op::Real: return formulas_.constant(value_of(expr).integer);
    case Op::Var: {
      if (const auto known = values_.find({expr->name, lane}); known != values_.end()) return known->second;
      const Formula value = translate(lets_.at(expr->name), lane);
      return values_[{expr->name, lane}] = value;
    }
    case Op::ThreadIndex: return thread_;
    case Op::BlockIndex: return block_;
    case Op::BlockCount: return blocks_;
    case Op::WarpIndex: return translate(floor_div(thread_index(), module_.warp_size));
    case Op::Elected: return translate(equal(floor_mod(thread_index(), module_.warp_size), integer(0)));
    case Op::Load:
    case Op::LoadPart: return element(expr, lane);
    case Op::Broadcast: return translate(expr[0]);
    case Op::Pack: return translate(expr[lane]);
    case Op::Lane: return translate(expr[0], static_cast<int>(expr->integer));
    case Op::Address:
    case Op::Clock:
    case Op::AnyThread:
    case Op::Shuffle: return formulas_.unknown({});
    default: break;
  }
  std::vector<Formula> operands;
  for (const Expr& operand : expr->operands) operands.push_back(translate(operand, lane));
  return formulas_.operation(expr, operands);
}

Formula Translator::element(const Expr& access, int lane) {
  if (const auto known = variables_.find(access->name); known != variables_.end()) return known->second;
  const Buffer& buffer = module_.buffers.at(access->name);
  const std::vector<int64_t> shape = shape_of(buffer);
  Expr flat = integer(0);
  int64_t elements = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    flat = flat * shape[axis] + access[axis];
    elements *= shape[axis];
  }
  const Formula index = translate(flat + lane);
  const auto is_input = [&](const ArrayArgument& array) {
    return array.name == access->name && !array.written;
  };
  if (inputs_.elements_of && !is_float(buffer.type) && elements > 0 && elements <= kMostElementsRead &&
      std::ranges::any_of(module_.signature.arrays, is_input)) {
    return formulas_.element(buffer.type, std::bind_front(inputs_.elements_of, access->name), elements,
                             index);
  }
  // Threads have registers of their own, and each block its own shared memory.
  return formulas_.unknown({index, buffer.space == Space::Private ? thread_ : block_});
}

}  // namespace tw::census
