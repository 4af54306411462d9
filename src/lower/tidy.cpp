// Simplifies with what the loops say of their variables. Branches that are decided, loops of one iteration or
// none, and names that nothing uses go. A division whose operands are not negative becomes C's own.
#include "lower/blocks.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

Expr tidied(const Expr& expr, const Ranges& ranges) {
  return rewrite(simplify(expr, ranges), [&](const Expr& node) {
    if ((node->op != Op::FloorDiv && node->op != Op::Mod) || node->type != Type::Index ||
        interval_of(node[0], ranges).low < 0 || interval_of(node[1], ranges).low <= 0) {
      return node;
    }
    return binary(node->op == Op::FloorDiv ? Op::Quotient : Op::Remainder, node[0], node[1]);
  });
}

bool defines_names(const Block& block) {
  return std::ranges::any_of(block, [](const Instruction& instruction) {
    return instruction.as<Declare>() != nullptr || instruction.as<Let>() != nullptr;
  });
}

// Keeps the definitions that later instructions use.
void drop_unused_names(Block& block) {
  std::set<std::string> used;
  Block kept;
  for (auto instruction = block.rbegin(); instruction != block.rend(); ++instruction) {
    const auto* let = instruction->as<Let>();
    const auto* declare = instruction->as<Declare>();
    if ((let != nullptr && !used.contains(let->name)) ||
        (declare != nullptr && !used.contains(declare->buffer)))
      continue;
    Block one{std::move(*instruction)};
    visit(one, [&](const Instruction& inner) {
      if (const auto* store = inner.as<Store>()) used.insert(store->buffer);
      if (const auto* copy = inner.as<AsyncCopy>()) used.insert(copy->buffer);
      if (const auto* touch = inner.as<Touch>()) used.insert(touch->buffer);
      for (const Expr& expr : expressions_of(inner))
        visit(expr, [&](const Expr& node) { used.insert(node->name); });
    });
    kept.push_back(std::move(one.front()));
  }
  block.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

void tidy_block(Block& block, Ranges ranges);

Block tidy_loop(For loop, Ranges ranges) {
  const Interval length = interval_of(loop.end - loop.begin, ranges);
  if (length.high <= 0) return {};
  add_range(ranges, loop.name, loop.begin, loop.end);
  if (is_integer(loop.begin, 0) && loop.end->op == Op::Select && loop.end[0]->op == Op::AnyThread &&
      is_integer(loop.end[1], 1) && is_integer(loop.end[2], 0)) {
    substitute(loop.body, {{loop.name, loop.begin}});
    tidy_block(loop.body, ranges);
    return guarded(loop.end[0], std::move(loop.body));
  }
  // A launch names the host variables that it passes on, so their loops stay.
  const bool launches =
      has_instruction(loop.body, [](const Instruction& inner) { return inner.as<Launch>() != nullptr; });
  const bool once = length.low == 1 && length.high == 1 && !defines_names(loop.body) && !launches &&
                    loads_in(loop.begin).empty();
  if (once) substitute(loop.body, {{loop.name, loop.begin}});
  tidy_block(loop.body, ranges);
  if (once || loop.body.empty()) return std::move(loop.body);
  return {std::move(loop)};
}

Block tidy_branch(If branch, const Ranges& ranges) {
  const auto decided = as_integer(branch.condition);
  if (decided) {
    if (*decided == 0) branch.then = std::move(branch.otherwise);
    branch = {boolean(true), std::move(branch.then)};
  }
  tidy_block(branch.then, ranges);
  tidy_block(branch.otherwise, ranges);
  if (branch.then.empty() && branch.otherwise.empty()) return {};
  if (decided) return std::move(branch.then);
  return {std::move(branch)};
}

void tidy_block(Block& block, Ranges ranges) {
  Block tidy;
  for (Instruction& instruction : block) {
    change_expressions(instruction, [&](const Expr& expr) { return tidied(expr, ranges); });
    if (auto* loop = instruction.as<For>()) {
      append(tidy, tidy_loop(std::move(*loop), ranges));
    } else if (auto* branch = instruction.as<If>()) {
      append(tidy, tidy_branch(std::move(*branch), ranges));
    } else {
      const auto* let = instruction.as<Let>();
      if (let != nullptr && let->value->type == Type::Index)
        ranges[var(let->name)] = interval_of(let->value, ranges);
      tidy.push_back(std::move(instruction));
    }
  }
  if (defines_names(tidy)) drop_unused_names(tidy);
  block = std::move(tidy);
}

}  // namespace

void tidy(Context& context) {
  for_each_body(context.module, [&](Block& body, const Ranges& ranges) { tidy_block(body, ranges); });
  // A kernel whose launch has gone goes too.
  std::erase_if(context.module.kernels, [&](const Kernel& kernel) {
    return !has_instruction(context.module.host, [&](const Instruction& instruction) {
      return instruction.as<Launch>() != nullptr && instruction.as<Launch>()->kernel == kernel.name;
    });
  });
}

}  // namespace tw::lowering
