#include "lower/swizzle.h"

#include "lower/blocks.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

constexpr int64_t kBankRowBytes = 128;

// A ring's slot stays the first subscript.
std::vector<Expr> swizzled(const Temporary& temporary, std::vector<Expr> subscripts) {
  const int64_t width = panel_width(temporary);
  const int64_t piece = kPieceBytes / bytes_of(temporary.type);
  const Expr column = subscripts.back();
  const Expr& row = subscripts[subscripts.size() - 2];
  const Expr key = simplify(floor_mod(floor_div(row, kBankRowBytes / temporary.swizzle), width / piece));
  const Expr number = simplify(floor_mod(floor_div(column, piece), width / piece));
  subscripts.back() =
      simplify(is_integer(key, 0) ? floor_mod(column, width)
                                  : binary(Op::BitXor, number, key) * piece + floor_mod(column, piece));
  subscripts.insert(subscripts.end() - std::ssize(temporary.shape), simplify(floor_div(column, width)));
  return subscripts;
}

void swizzle_accesses(Block& body, const std::string& name, const Temporary& temporary) {
  change_expressions(body, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      const bool is_access = node->op == Op::Load && node->name == name;
      return is_access ? load(name, node->type, swizzled(temporary, node->operands), node->lanes) : node;
    });
  });
  rewrite(body, [&](Instruction instruction) {
    const auto change = [&](auto* store) {
      if (store != nullptr && store->buffer == name)
        store->subscripts = swizzled(temporary, store->subscripts);
    };
    change(instruction.as<Store>());
    change(instruction.as<AsyncCopy>());
    return Block{std::move(instruction)};
  });
}

}  // namespace

int64_t panel_width(const Temporary& temporary) {
  return temporary.swizzle > 0 ? temporary.swizzle / bytes_of(temporary.type)
                               : temporary.shape.back()->integer + temporary.padding;
}

int64_t panel_bytes(const Temporary& temporary) {
  const int64_t rows = constant_size({temporary.shape.begin(), temporary.shape.end() - 1}).value_or(1);
  return rows * panel_width(temporary) * bytes_of(temporary.type);
}

Expr piece_offset(const Temporary& temporary, const std::vector<Expr>& subscripts) {
  const int64_t width = panel_width(temporary);
  const int64_t piece = kPieceBytes / bytes_of(temporary.type);
  Expr row = floor_div(subscripts.back(), width);
  for (size_t axis = 0; axis + 1 < subscripts.size(); ++axis)
    row = row * temporary.shape[axis] + subscripts[axis];
  return simplify(row * (width / piece) + floor_mod(floor_div(subscripts.back(), piece), width / piece));
}

void swizzle_buffers(Context& context) {
  for (const auto& [name, temporary] : context.program.temporaries) {
    if (temporary.swizzle == 0) continue;
    for (Kernel& kernel : context.module.kernels) swizzle_accesses(kernel.body, name, temporary);
    std::vector<Expr>& shape = context.module.buffers.at(name).shape;
    const int64_t panels = shape.back()->integer / panel_width(temporary);
    shape.back() = integer(panel_width(temporary));
    shape.insert(shape.end() - std::ssize(temporary.shape), integer(panels));
  }
}

}  // namespace tw::lowering
