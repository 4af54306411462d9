#include "lower/tensor_kernels.h"

#include "support/algorithm.h"

namespace tw::lowering {

const Atom* atom_of(const Statement& statement) {
  return statement.tensorized ? atom_named(statement.tensorized->atom) : nullptr;
}

int64_t threads_of(const Tensorized& mark) {
  return mark.row_warps * mark.column_warps * kWarpThreads;
}

bool has_statement(const Node& node, const std::function<bool(const Statement&)>& wanted) {
  if (const Statement* statement = node.statement()) return wanted(*statement);
  return std::ranges::any_of(node.loop()->body,
                             [&](const Node& child) { return has_statement(child, wanted); });
}

bool is_tensorized(const Statement& statement) {
  return statement.tensorized.has_value();
}

bool is_handed_over(const Program& program, const std::string& array) {
  const auto found = program.temporaries.find(array);
  return found != program.temporaries.end() && (found->second.by_loader || found->second.by_tma);
}

bool is_loaded(const Program& program, const Statement& statement) {
  const auto found = program.temporaries.find(statement.array);
  return found != program.temporaries.end() && found->second.by_loader;
}

std::string tensor_copy_buffer(const Context& context, const Statement& statement) {
  const auto found = std::ranges::find(context.tensor_copies, statement.id,
                                       [](const auto& entry) { return entry.second.statement; });
  return found == context.tensor_copies.end() ? "" : found->first;
}

int64_t signal_bytes(int depth) {
  return round_up(int64_t{2} * depth * bytes_of(Type::U64), kBufferAlignment);
}

Nest cluster_loops(const Nest& loops) {
  Nest cluster;
  std::ranges::copy_if(loops, std::back_inserter(cluster),
                       [](const Loop* loop) { return loop->marks.cluster; });
  return cluster;
}

int64_t blocks_of(const Nest& cluster) {
  int64_t blocks = 1;
  for (const Loop* loop : cluster) blocks *= constant_extent(*loop).value_or(1);
  return blocks;
}

int argument_alignment(const Context& context) {
  if (context.options.aligned_arguments) return context.target.gpu.vector_bytes;
  return context.options.word_aligned_arguments ? 4 : 1;
}

}  // namespace tw::lowering
