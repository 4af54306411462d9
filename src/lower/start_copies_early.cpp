// A store that only moves global memory into a shared ring becomes an asynchronous copy, which needs no
// register and does not make its thread wait. `expand_rings` or `split_roles` has placed the waits for it.
#include "lower/blocks.h"
#include "lower/kernels.h"

namespace tw::lowering {
namespace {

std::optional<AsyncCopy> as_async_copy(const Context& context, const Store& store) {
  const Buffer& target = context.module.buffers.at(store.buffer);
  if (target.space != Space::Shared || store.atomic) return std::nullopt;
  const Temporary& temporary = context.program.temporaries.at(store.buffer);
  if (!temporary.by_loader && !runs_ahead(context.program, store.buffer)) return std::nullopt;
  AsyncCopy copy{.buffer = store.buffer,
                 .subscripts = store.subscripts,
                 .source = store.value,
                 .statement = store.statement,
                 .origin = store.origin};
  const int lanes = store.value->lanes;
  if (store.value->op == Op::Select && store.value[2] == broadcast(constant(0, target.type), lanes)) {
    copy.source = store.value[1];
    copy.lane_count = select(store.value[0], integer(lanes), integer(0));
  }
  if (copy.source->op != Op::Load || loads_in(copy.source).size() > 1 ||
      lanes * bytes_of(target.type) < kNarrowestAsyncCopy)
    return std::nullopt;
  const Space source = context.module.buffers.at(copy.source->name).space;
  return source == Space::Argument || source == Space::Workspace ? std::optional(copy) : std::nullopt;
}

}  // namespace

void start_copies_early(Context& context) {
  if (!context.target.gpu.has_async_copy) return;
  for (Kernel& kernel : context.module.kernels) {
    std::set<std::string> written;
    visit(kernel.body, [&](const Instruction& instruction) {
      if (const auto* store = instruction.as<Store>()) written.insert(store->buffer);
    });
    rewrite(kernel.body, [&](Instruction instruction) -> Block {
      const auto copy = instruction.as<Store>() != nullptr ? as_async_copy(context, *instruction.as<Store>())
                                                           : std::nullopt;
      // An array that the kernel also writes could change while the copy is under way.
      if (!copy || written.contains(copy->source->name)) return {std::move(instruction)};
      return {*copy};
    });
  }
}

}  // namespace tw::lowering
