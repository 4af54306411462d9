// Makes mma.sync run one step behind the loads that feed it, in a loop that only adds to one tile.
//
//   for k0: barrier; for k1: load; multiply     to     fragments = 0
//                                                      for k0: barrier; for k1: multiply; load
//                                                      multiply
//
// The tensor cores then have work right after each barrier, while the first fragments of the new stage are
// read.
#include "lower/blocks.h"
#include "lower/slots.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// The sums of the instruction, if it is the steps of one product whose operands both come from shared memory.
std::string sums_of(const Instruction& instruction) {
  const For* steps = instruction.as<For>();
  if (steps == nullptr || std::ranges::count_if(steps->body, [](const Instruction& it) {
                            return it.as<Declare>() != nullptr;
                          }) != 2)
    return "";
  const MatrixMultiply* product = nullptr;
  visit(steps->body, [&](const Instruction& inner) {
    if (inner.as<MatrixMultiply>() != nullptr) product = inner.as<MatrixMultiply>();
  });
  const auto is_of_another = [&](const Instruction& inner) {
    return inner.as<Store>() != nullptr && inner.as<Store>()->statement != product->statement;
  };
  const bool is_product =
      product != nullptr && !product->by_warp_group && !has_instruction(steps->body, is_of_another);
  return is_product ? product->upper->name : "";
}

Block zeros(const Module& module, const std::string& fragments, const std::set<std::string>& taken) {
  const Buffer& buffer = module.buffers.at(fragments);
  const Expr tile = var(fresh_name("fragment", taken));
  const Expr element = var(fresh_name("element", taken));
  const Store clear{.buffer = fragments,
                    .subscripts = {tile, element * buffer.lanes},
                    .value = broadcast(constant(0, buffer.type), buffer.lanes)};
  return {Declare{fragments},
          unrolled(tile->name, buffer.shape[0]->integer,
                   {unrolled(element->name, buffer.shape[1]->integer / buffer.lanes, {clear})})};
}

Block carried(const Context& context, Instruction instruction) {
  For* loop = instruction.as<For>();
  if (loop == nullptr || is_unrolled_whole(*loop)) return {std::move(instruction)};
  const auto product =
      std::ranges::find_if(loop->body, [](const Instruction& it) { return !sums_of(it).empty(); });
  if (product == loop->body.end()) return {std::move(instruction)};
  const std::string sums = sums_of(*product);
  Block& step = product->as<For>()->body;
  const Block multiply{step.back()};
  const bool is_fixed = !has_instruction(multiply, [&](const Instruction& it) {
    return it.as<MatrixMultiply>() != nullptr && mentions(it.as<MatrixMultiply>()->upper, loop->name);
  });
  if (!is_fixed || std::ranges::count_if(
                       loop->body, [&](const Instruction& it) { return buffers_of(it).contains(sums); }) != 1)
    return {std::move(instruction)};

  Block block;
  for (const std::string& fragments : take_declared(step, [](const std::string&) { return true; }))
    append(block, zeros(context.module, fragments, names_in(context.program)));
  std::rotate(step.begin(), step.end() - 1, step.end());
  block.push_back(std::move(instruction));
  return concat(std::move(block), multiply);
}

}  // namespace

void carry_fragments(Context& context) {
  for (Kernel& kernel : context.module.kernels)
    rewrite(kernel.body, [&](Instruction instruction) { return carried(context, std::move(instruction)); });
}

}  // namespace tw::lowering
