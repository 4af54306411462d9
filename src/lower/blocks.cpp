#include "lower/blocks.h"

#include "support/algorithm.h"

namespace tw::lowering {

void for_each_body(Module& module, const std::function<void(Block&, const Ranges&)>& visitor) {
  for (Kernel& kernel : module.kernels) {
    int64_t blocks = Interval::kUnbounded;
    visit(module.host, [&](const Instruction& instruction) {
      const auto* launch = instruction.as<Launch>();
      if (launch != nullptr && launch->kernel == kernel.name)
        blocks = as_integer(launch->blocks).value_or(blocks);
    });
    const int64_t last_block = blocks == Interval::kUnbounded ? blocks : std::max<int64_t>(blocks - 1, 0);
    visitor(kernel.body, {{thread_index(), {0, kernel.threads - 1}},
                          {warp_index(), {0, (kernel.threads - 1) / module.warp_size}},
                          {block_index(), {0, last_block}},
                          {block_count(), {1, Interval::kUnbounded}}});
  }
  visitor(module.host, {});
}

void rewrite(Block& block, const std::function<Block(Instruction)>& change) {
  Block changed;
  for (Instruction& instruction : block) {
    if (auto* loop = instruction.as<For>()) rewrite(loop->body, change);
    if (auto* branch = instruction.as<If>()) {
      rewrite(branch->then, change);
      rewrite(branch->otherwise, change);
    }
    append(changed, change(std::move(instruction)));
  }
  block = std::move(changed);
}

void change_expressions(Block& block, const std::function<Expr(const Expr&)>& change) {
  for (Instruction& instruction : block) {
    change_expressions(instruction, change);
    if (auto* loop = instruction.as<For>()) change_expressions(loop->body, change);
    if (auto* branch = instruction.as<If>()) {
      change_expressions(branch->then, change);
      change_expressions(branch->otherwise, change);
    }
  }
}

void substitute(Block& block, const Substitution& values) {
  change_expressions(block, [&](const Expr& expr) { return simplify(substitute(expr, values)); });
}

bool has_instruction(const Block& block, const std::function<bool(const Instruction&)>& wanted) {
  bool found = false;
  visit(block, [&](const Instruction& instruction) { found = found || wanted(instruction); });
  return found;
}

void for_each_block(Block& block, const std::function<void(Block&)>& visitor) {
  visitor(block);
  for (Instruction& instruction : block) {
    if (auto* loop = instruction.as<For>()) for_each_block(loop->body, visitor);
    if (auto* branch = instruction.as<If>()) {
      for_each_block(branch->then, visitor);
      for_each_block(branch->otherwise, visitor);
    }
  }
}

std::set<std::string> buffers_of(const Instruction& instruction) {
  std::set<std::string> buffers;
  visit({instruction}, [&](const Instruction& inner) {
    if (const auto* store = inner.as<Store>()) buffers.insert(store->buffer);
    for (const Expr& expr : expressions_of(inner)) {
      for (const Expr& cell : loads_in(expr)) buffers.insert(cell->name);
    }
  });
  return buffers;
}

bool stores_to(const Instruction& instruction, const std::string& buffer) {
  return has_instruction({instruction}, [&](const Instruction& inner) {
    return inner.as<Store>() != nullptr && inner.as<Store>()->buffer == buffer;
  });
}

bool runs_statements(const Instruction& instruction) {
  return has_instruction({instruction}, [](const Instruction& inner) {
    return inner.as<Store>() != nullptr && !inner.as<Store>()->statement.empty();
  });
}

Instruction as_one(Block block) {
  return If{boolean(true), std::move(block)};
}

const Block* parts_of(const Instruction& instruction) {
  const auto* branch = instruction.as<If>();
  return branch != nullptr && is_integer(branch->condition, 1) ? &branch->then : nullptr;
}

Instruction unrolled(const std::string& name, int64_t count, Block body) {
  return For{
      .name = name, .begin = integer(0), .end = integer(count), .unroll = count, .body = std::move(body)};
}

Block guarded(const Expr& condition, Block block) {
  if (is_integer(condition, 1)) return block;
  Block outer;
  outer.emplace_back(If{condition, std::move(block)});
  return outer;
}

bool is_unrolled_whole(const For& loop) {
  return loop.unroll > 0 && as_integer(simplify(loop.end - loop.begin)).value_or(INT64_MAX) <= loop.unroll;
}

}  // namespace tw::lowering
