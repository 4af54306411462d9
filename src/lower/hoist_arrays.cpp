// Declares a CPU thread's arrays once, at the top of the function or of its parallel loop's body.
//
// When GCC 12 unrolls a loop that declares arrays, it can give two that are live together one place on the
// stack. Arrays with no inner scope are never overlapped. The simulator keeps the inner declarations, which
// let it see a read of an earlier iteration's value.
#include "lower/blocks.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

void hoist_to_top(const Module& module, Block& top);

void take_arrays(const Module& module, Block& block, std::vector<std::string>& arrays) {
  std::erase_if(block, [&](const Instruction& instruction) {
    const auto* declare = instruction.as<Declare>();
    if (declare == nullptr) return false;
    const Buffer& buffer = module.buffers.at(declare->buffer);
    const bool is_array = buffer.space == Space::Private && !buffer.shape.empty();
    if (is_array) append_unique(arrays, declare->buffer);
    return is_array;
  });
  for (Instruction& instruction : block) {
    if (auto* loop = instruction.as<For>()) {
      loop->sharing == For::Sharing::None ? take_arrays(module, loop->body, arrays)
                                          : hoist_to_top(module, loop->body);
    } else if (auto* branch = instruction.as<If>()) {
      take_arrays(module, branch->then, arrays);
      take_arrays(module, branch->otherwise, arrays);
    }
  }
}

void hoist_to_top(const Module& module, Block& top) {
  std::vector<std::string> arrays;
  take_arrays(module, top, arrays);
  Block declarations;
  for (std::string& array : arrays) declarations.emplace_back(Declare{std::move(array)});
  top = concat(std::move(declarations), std::move(top));
}

}  // namespace

void hoist_arrays(Context& context) {
  if (context.target.backend == Backend::Cpu) hoist_to_top(context.module, context.module.host);
}

}  // namespace tw::lowering
