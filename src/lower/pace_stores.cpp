// Puts the waits and fences around a buffer that TMA empties. For a ring of 2:
//
//   write s; store s     becomes     wait until 1 store is pending; barrier
//                                    write s[slot]; proxy fence; barrier
//                                    one thread: store s[slot]; commit
//
// The barriers are a warp's own if each warp stores the rows that it wrote.
#include "lower/blocks.h"
#include "lower/slots.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

void pace(Context& context, Block& block, const std::string& buffer, Block& prologue) {
  const int depth = context.program.temporaries.at(buffer).ring;
  const bool by_warps = context.tensor_copies.at(buffer).row_warps > 0;
  const Barrier barrier{by_warps ? Barrier::Scope::Warp : Barrier::Scope::Block};
  prologue.emplace_back(Declare{buffer});
  const Counter slot(context, buffer + "_slot", depth, prologue);
  if (depth > 1) add_slot(block, buffer, slot.value());

  Block paced;
  for (Instruction& instruction : block) {
    if (!buffers_of(instruction).contains(buffer)) {
      paced.push_back(std::move(instruction));
    } else if (stores_to(instruction, buffer)) {
      append(paced, {AsyncWait{depth - 1, Engine::TensorStore}, barrier, std::move(instruction)});
    } else {
      append(paced, {Fence{}, barrier});
      append(paced, guarded(by_warps ? boolean(true) : equal(warp_index(), integer(0)),
                            {If{elected(), {std::move(instruction), AsyncCommit{Engine::TensorStore}}}}));
      append(paced, slot.advance());
    }
  }
  block = std::move(paced);
}

}  // namespace

void pace_stores(Context& context) {
  const auto is_emptied = [&](const std::string& buffer) {
    return context.tensor_copies.contains(buffer) && !context.tensor_copies.at(buffer).box.is_fill;
  };
  for (Kernel& kernel : context.module.kernels) {
    Block prologue;
    for_each_block(kernel.body, [&](Block& block) {
      for (const std::string& buffer : take_declared(block, is_emptied))
        pace(context, block, buffer, prologue);
    });
    if (prologue.empty()) continue;
    kernel.body = concat(std::move(prologue), std::move(kernel.body));
    kernel.body.emplace_back(AsyncWait{0, Engine::TensorStore});
  }
}

}  // namespace tw::lowering
