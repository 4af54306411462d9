// Replaces each loop over lanes by vector operations. What has no vector form stays a short unrolled loop.
// Afterwards, a private array that is only ever used in whole vectors becomes an array of vectors.
#include "analysis/indices.h"
#include "lower/blocks.h"
#include "lower/vector_statement.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

std::optional<LaneStatement> lane_statement(const Context& context, const For& loop) {
  LaneStatement statement{.lanes = static_cast<int>(loop.end->integer)};
  const Block* block = &loop.body;
  while (block->size() == 1) {
    if (const auto* store = block->front().as<Store>()) {
      statement.store = *store;
      statement.certain_loads = context.loads_safely.contains(store->statement) ? loads_in(store->value)
                                                                                : certain_loads(store->value);
      return store->atomic ? std::nullopt : std::optional(statement);
    }
    const auto* branch = block->front().as<If>();
    if (branch == nullptr || !branch->otherwise.empty()) break;
    append(statement.conditions, conjuncts(branch->condition));
    block = &branch->then;
  }
  return std::nullopt;
}

void keep_vectors_in_registers(Module& module) {
  std::map<std::string, int> lanes;
  const auto note = [&](const Expr& cell, bool whole) {
    const bool aligned = whole && cell->lanes > 1 && is_multiple(cell->operands.back(), cell->lanes) &&
                         is_multiple(module.buffers.at(cell->name).shape.back(), cell->lanes);
    int& known = lanes.emplace(cell->name, cell->lanes).first->second;
    if (!aligned || known != cell->lanes) known = 1;
  };
  visit(module.host, [&](const Instruction& instruction) {
    for (const Expr& expr : expressions_of(instruction)) {
      for (const Expr& cell : loads_in(expr)) note(cell, cell->op == Op::Load);
    }
    if (const auto* store = instruction.as<Store>()) {
      note(load(store->buffer, store->value->type, store->subscripts, store->value->lanes),
           !store->lane_count);
    }
  });
  for (const auto& [name, count] : lanes) {
    Buffer& buffer = module.buffers.at(name);
    if (buffer.space == Space::Private) buffer.lanes = count;
  }
}

}  // namespace

void vectorize_statements(Context& context) {
  std::set<std::string> names = names_in(context.program);
  const std::string lane_name = *names.insert(fresh_name("lane", names)).first;
  const auto is_lane_loop = [](const Instruction& instruction) {
    return instruction.as<For>() != nullptr && instruction.as<For>()->name == kLane;
  };
  for_each_body(context.module, [&](Block& body, const Ranges&) {
    rewrite(body, [&](Instruction instruction) -> Block {
      const auto statement =
          is_lane_loop(instruction) ? lane_statement(context, *instruction.as<For>()) : std::nullopt;
      if (!statement) return {std::move(instruction)};
      auto vectorized = context.target.is_gpu ? vectorize_for_gpu(context, *statement, names)
                                              : vectorize_for_cpu(context, *statement);
      return vectorized ? std::move(*vectorized) : Block{std::move(instruction)};
    });
    rewrite(body, [&](Instruction instruction) -> Block {
      if (is_lane_loop(instruction)) {
        instruction.as<For>()->name = lane_name;
        substitute(instruction.as<For>()->body, {{kLane, var(lane_name)}});
      }
      return {std::move(instruction)};
    });
  });
  if (!context.target.is_gpu) keep_vectors_in_registers(context.module);
}

}  // namespace tw::lowering
