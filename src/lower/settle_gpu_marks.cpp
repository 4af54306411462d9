// Gives the marks for tensor cores and their pipelines the nearest meaning that this machine has.
//
// Without wgmma, the same warps use mma.sync. Without that, threads share out the product's cells. Without
// TMA, there are no roles or clusters either, and every thread copies. A CPU ignores all of these marks.
#include "analysis/box_copy.h"
#include "analysis/conflicts.h"
#include "analysis/matrix_product.h"
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// The tiles that tensor cores would have kept in their warps' registers go wherever lowering finds room.
void leave_to_threads(Program& program, const Site& site) {
  const auto kernel = std::ranges::find_if(site.loops, [](const Loop* loop) { return is_shared_out(*loop); });
  for (auto& [name, temporary] : program.temporaries) {
    if (temporary.memory == Memory::Register && !accesses_to(name, sites_in((*kernel)->body)).empty())
      temporary.memory = Memory::Automatic;
  }
  const auto is_divided = [](const Loop* loop) {
    return is_thread(*loop) || loop->marks.mapping == Mapping::Parallel;
  };
  if (std::ranges::any_of(site.loops, is_divided)) return;
  const size_t first = site.loops.size() - MatrixProduct::kLoops;
  if (std::ranges::any_of(slice(site.loops, first), [](const Loop* loop) { return loop->body.size() > 1; }))
    return;
  bool has_begun = false;
  for (size_t depth = first; depth < site.loops.size(); ++depth) {
    const bool is_reduced = contains(site.statement->reduced, site.loops[depth]->name);
    if (is_reduced && has_begun) break;
    has_begun = !is_reduced;
    if (!is_reduced) place_of(program, {site.statement->id, depth}).loop().marks.mapping = Mapping::Parallel;
  }
}

void settle_atom(Context& context, const Site& site) {
  Statement& statement = statement_of(context.program, site.statement->id);
  if (!context.target.is_gpu) statement.tensorized.reset();
  if (statement.tensorized && !context.target.gpu.has_mma) {
    statement.tensorized.reset();
    leave_to_threads(context.program, site);
  }
  if (statement.tensorized && !atom_of(statement)->runs_on(context.target.gpu)) {
    const auto product = std::get<MatrixProduct>(as_matrix_product(site));
    const Atom& small = *widest_atom(false, product.a->type, product.column->end->integer);
    if (product.column->end->integer % (small.warp_columns() * statement.tensorized->column_warps) != 0) {
      fail("{} is tensorized with {}, and {} has no tensor cores that could stand in. Leave that step out.",
           statement.id, statement.tensorized->atom, context.target.gpu.name);
    }
    statement.tensorized->atom = small.name;
  }
  // Only a product that runs on its own gains by being late, or by waiting for its turn.
  if (statement.tensorized && atom_of(statement)->by_warp_group) return;
  statement.lags_after.clear();
  statement.takes_turn = false;
}

// Whether the buffer belongs to a block as a whole, and all its threads see the same loops around it.
bool is_block_wide(const Nest& around) {
  const auto is_grid = [](const Loop* loop) { return loop->marks.mapping == Mapping::Grid; };
  const auto is_divided = [](const Loop* loop) {
    return is_thread(*loop) || loop->marks.mapping == Mapping::Parallel || loop->marks.lanes > 1;
  };
  return std::ranges::any_of(around, is_grid) && std::ranges::none_of(around, is_divided);
}

// Roles come in whole warp groups, and a product on tensor cores leaves no warp of its role idle.
bool has_room_for_roles(const Site& copy, const GpuMachine& machine) {
  const Loop& kernel =
      **std::ranges::find_if(copy.loops, [](const Loop* loop) { return is_shared_out(*loop); });
  const int64_t threads = bound_threads(kernel);
  const auto has_product = [](const Node& node) { return has_statement(node, is_tensorized); };
  return threads + kLoaderThreads <= machine.threads_per_block &&
         (threads % kWarpGroupThreads == 0 || std::ranges::none_of(kernel.body, has_product));
}

void settle_buffer(Context& context, const std::string& name, Temporary& temporary) {
  if (!context.target.is_gpu || temporary.memory != Memory::Shared) temporary.swizzle = 0;
  if (!temporary.by_loader && !temporary.by_tma) return;
  const std::optional<Site> copy = copy_of(context.program, name);
  if (context.target.is_gpu && context.target.gpu.has_tma && copy && temporary.memory == Memory::Shared &&
      is_block_wide(slice(copy->loops, 0, scope_depth(name, copy->loops))) &&
      has_room_for_roles(*copy, context.target.gpu)) {
    return;
  }
  if (!temporary.by_loader || !context.target.is_gpu) temporary.ring = 1;
  temporary.by_loader = temporary.by_tma = false;
}

// A cluster is the last loops of a grid, and the whole grid is persistent if one of its loops is.
void settle_grid(Loop& first, const GpuMachine& machine) {
  const Nest chain = chain_of(first);
  const bool is_grid = first.marks.mapping == Mapping::Grid;
  const bool persistent =
      is_grid && std::ranges::any_of(chain, [](const Loop* loop) { return loop->marks.persistent; });
  size_t cluster = chain.size();
  while (is_grid && machine.has_tma && cluster > 0 && chain[cluster - 1]->marks.cluster &&
         constant_extent(*chain[cluster - 1]) > 0) {
    --cluster;
  }
  for_each_loop(first.body, [&](Loop& loop) {
    loop.marks.persistent = persistent && contains(chain, &loop);
    loop.marks.cluster = contains(slice(chain, cluster), &loop);
  });
  first.marks.persistent = persistent;
  first.marks.cluster = cluster == 0;
}

}  // namespace

void settle_gpu_marks(Context& context) {
  for (const Site& site : sites_in(context.program.body)) {
    if (site.statement->tensorized || !site.statement->lags_after.empty()) settle_atom(context, site);
  }
  for (auto& [name, temporary] : context.program.temporaries) settle_buffer(context, name, temporary);
  if (!context.target.is_gpu) return;
  for_each_kernel(context.program.body,
                  [&](Loop& first, const Nest&) { settle_grid(first, context.target.gpu); });
}

}  // namespace tw::lowering
