#include "lower/buffers.h"

#include <algorithm>

#include "lower/kernels.h"

namespace tw::lowering {
namespace {

Expr aligned_bytes(const Buffer& buffer) {
  Expr bytes = integer(bytes_of(buffer.type));
  for (const Expr& length : buffer.shape) bytes = bytes * maximum(length, integer(0));
  return simplify(ceil_div(bytes, kBufferAlignment) * kBufferAlignment);
}

}  // namespace

void lay_out_buffers(Context& context) {
  Module& module = context.module;
  for (const ArrayArgument& array : module.signature.arrays)
    module.buffers[array.name] = {array.type, array.shape};

  std::set<std::string> in_threads;
  for_each_loop(context.program.body, [&](const Loop& loop, const Nest& outer) {
    if (is_shared_out(loop) ||
        std::ranges::any_of(outer, [](const Loop* other) { return is_shared_out(*other); })) {
      in_threads.insert(loop.locals.begin(), loop.locals.end());
    }
  });
  module.workspace_bytes = module.worker_bytes = integer(0);
  for (const auto& [name, temporary] : context.program.temporaries) {
    Buffer buffer{temporary.type, stored_shape(context.program, name), Space::Private};
    if (context.tiles.contains(name)) buffer.lanes = context.tiles.at(name);
    if (temporary.ring > 1) buffer.shape.insert(buffer.shape.begin(), integer(temporary.ring));
    if (temporary.memory == Memory::Shared) {
      buffer.space = Space::Shared;
      buffer.offset = integer(context.shared_offsets.at(name));
    } else if (temporary.memory == Memory::Heap) {
      buffer.space = in_threads.contains(name) && !context.target.is_gpu ? Space::Worker : Space::Workspace;
      Expr& used = buffer.space == Space::Worker ? module.worker_bytes : module.workspace_bytes;
      buffer.offset = used;
      used = simplify(used + aligned_bytes(buffer));
    }
    // C has no empty arrays.
    for (Expr& length : buffer.shape) {
      if (as_integer(length).value_or(1) < 1) length = integer(1);
    }
    module.buffers[name] = std::move(buffer);
  }
}

}  // namespace tw::lowering
