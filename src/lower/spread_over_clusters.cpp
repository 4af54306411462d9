// A block with more threads than the machine takes becomes a cluster of smaller ones.
//
//   4096 threads                        8 blocks of 512 threads, which first wait until all have started
//     cells[w] = own            to        for rank in 0..8: cells[w] = own in block rank
//     barrier                             cluster barrier
//
// Every block keeps a whole copy of the shared memory, so that reads stay local. That suits the few cells of
// a merge, and lets the registers of several multiprocessors hold one long row.
#include <bit>

#include "lower/blocks.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

// Blocks of half the largest size, if there can be enough of them: two then share a multiprocessor, and one
// loads while the other waits.
int cluster_size_for(const Kernel& kernel, const GpuMachine& machine) {
  int chosen = 0;
  for (int blocks = 2; blocks <= machine.blocks_per_cluster(); ++blocks) {
    if (kernel.threads % (blocks * machine.warp_size) != 0 ||
        kernel.threads > blocks * machine.threads_per_block)
      continue;
    chosen = blocks;
    if (2 * kernel.threads <= blocks * machine.threads_per_block) break;
  }
  return chosen;
}

void require_spreadable(const Context& context, const Kernel& kernel, int blocks) {
  std::string statement;
  std::string obstacle = blocks == 0          ? "that many make no equal blocks of whole warps"
                         : kernel.cluster > 1 ? "its grid has clusters already"
                                              : "";
  visit(kernel.body, [&](const Instruction& instruction) {
    if (const auto* store = instruction.as<Store>(); store != nullptr && statement.empty())
      statement = store->statement;
    const auto* declared = instruction.as<Declare>();
    if (declared != nullptr && context.module.buffers.at(declared->buffer).space == Space::Shared &&
        !context.merge_cells.contains(declared->buffer))
      obstacle = fmt::format("{} is in the shared memory of one block", declared->buffer);
  });
  if (obstacle.empty()) return;
  fail(
      "the block around {} has {} threads, and {} takes {}. A cluster cannot stand in, since {}. Bind "
      "shorter loops.",
      statement, kernel.threads, to_string(context.target), context.target.gpu.threads_per_block, obstacle);
}

// Left alone, the CUDA compiler takes all the registers that one block may have.
bool has_room_for_two(const Context& context, const Kernel& kernel) {
  constexpr int64_t kWordBytes = 4;
  constexpr int64_t kWorkingRegisters = 16;
  int64_t words = 0;
  visit(kernel.body, [&](const Instruction& instruction) {
    if (instruction.as<Declare>() == nullptr) return;
    const Buffer& buffer = context.module.buffers.at(instruction.as<Declare>()->buffer);
    if (buffer.space == Space::Private)
      words += constant_size(buffer.shape).value_or(0) * ceil_div(bytes_of(buffer.type), kWordBytes);
  });
  return 2 * (words + kWorkingRegisters) * kernel.threads <= context.target.gpu.registers_per_multiprocessor;
}

void spread_over_cluster(Context& context, Kernel& kernel, int blocks) {
  kernel.threads /= blocks;
  kernel.cluster = blocks;
  if (has_room_for_two(context, kernel)) kernel.resident_blocks = 2;
  const std::set<std::string> taken = names_in(context.program);
  const Expr rank = var(fresh_name("rank", taken));
  // A mask shows the CUDA compiler the range of a thread's number, so that it drops the guards of whole
  // turns.
  const Expr own_rank = std::has_single_bit(static_cast<unsigned>(blocks))
                            ? binary(Op::BitAnd, block_index(), integer(blocks - 1))
                            : floor_mod(block_index(), blocks);
  change_expressions(kernel.body, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      if (node == thread_index()) return own_rank * kernel.threads + node;
      return node == block_index() || node == block_count() ? floor_div(node, blocks) : node;
    });
  });
  bool stores_remotely = false;
  rewrite(kernel.body, [&](Instruction instruction) {
    if (auto* barrier = instruction.as<Barrier>())
      *barrier = {.scope = Barrier::Scope::Cluster, .shows_remote_stores = true};
    auto* store = instruction.as<Store>();
    if (store == nullptr || !context.merge_cells.contains(store->buffer))
      return Block{std::move(instruction)};
    store->rank = rank;
    stores_remotely = true;
    return Block{unrolled(rank->name, blocks, {std::move(instruction)})};
  });
  if (stores_remotely) kernel.body.insert(kernel.body.begin(), Barrier{Barrier::Scope::Cluster});
  rewrite(context.module.host, [&](Instruction instruction) {
    if (auto* launch = instruction.as<Launch>(); launch != nullptr && launch->kernel == kernel.name)
      launch->blocks = simplify(launch->blocks * blocks);
    return Block{std::move(instruction)};
  });
}

}  // namespace

void spread_over_clusters(Context& context) {
  for (Kernel& kernel : context.module.kernels) {
    if (kernel.threads <= context.target.gpu.threads_per_block) continue;
    const int blocks = cluster_size_for(kernel, context.target.gpu);
    require_spreadable(context, kernel, blocks);
    spread_over_cluster(context, kernel, blocks);
  }
}

}  // namespace tw::lowering
