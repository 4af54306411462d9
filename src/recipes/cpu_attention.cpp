// Attention on a CPU. The lanes of a vector are rows:
//
//   parallel batch, i0:  pack q[d,i1]
//     for j0:  x[j1,i1] = sum(d, k[j,d]*q[d,i1])          tiles of registers, with k and v broadcast
//              maximum, exponential and total             element by element
//              u[e,i1] += v[j,e]*weight[j1,i1]
//
// So no reduction crosses lanes, and k and v are read where they lie. With too few rows to fill a vector, a
// tile has one row, and each statement gets vectors along whatever is dense in it.
#include "analysis/footprint.h"
#include "recipes/attention.h"
#include "recipes/plain.h"
#include "recipes/register_tile.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// The scores and weights of a tile stay in L1, beside q and u.
constexpr int64_t kKeysOfATile = 96;
constexpr int64_t kKeysOfAVectorRow = 128;
constexpr int64_t kMostRowVectors = 4;
constexpr int kRegistersForEdges = 4;
constexpr int64_t kTasksOfAThread = 4;
// Below this many multiply-adds, waking the threads costs more than they save.
constexpr double kLeastParallelWork = 1 << 19;

// A tile of rows is as wide as the tiles of registers, whose own rows are keys in one product and columns in
// the other.
struct AttentionBlocking {
  int64_t vectors = 1;
  int64_t keys = 1;
  int64_t keys_in_registers = 1;
  int64_t columns_in_registers = 1;
};

AttentionBlocking choose_attention_blocking(Scheduler& scheduler, const AttentionPattern& pattern) {
  CpuMachine machine = scheduler.target().cpu;
  // C compilers spill a tile that takes every register if it also has a version for an edge of unknown width.
  if (!pattern.columns.back().is_known) machine.vector_registers -= kRegistersForEdges;
  const int64_t keys = ceil_div(pattern.key.extent, ceil_div(pattern.key.extent, kKeysOfATile));
  const bool is_plain = pattern.operand_types.has_value();
  const ProductShape scores{keys, pattern.row.extent, product_of(pattern.depth), pattern.type, is_plain};
  const ProductShape values{pattern.columns.back().extent, pattern.row.extent, static_cast<double>(keys),
                            pattern.type, is_plain};
  const auto cycles = [&](int64_t vectors) {
    return cycles_of(machine, scores, choose_register_tile(machine, scores, vectors)) +
           cycles_of(machine, values, choose_register_tile(machine, values, vectors));
  };
  // With one vector, each multiply-add needs a broadcast of its own.
  int64_t best = pattern.row.extent * bytes_of(pattern.type) > machine.vector_bytes ? 2 : 1;
  for (int64_t vectors = best + 1; vectors <= kMostRowVectors; ++vectors)
    best = cycles(vectors) < cycles(best) ? vectors : best;

  AttentionBlocking blocking{.vectors = scheduler.knob("tile_vectors", best)};
  blocking.keys_in_registers =
      scheduler.knob("tile_keys", choose_register_tile(machine, scores, blocking.vectors).rows);
  blocking.columns_in_registers =
      scheduler.knob("tile_columns", choose_register_tile(machine, values, blocking.vectors).rows);
  blocking.keys = round_up(scheduler.knob("block_keys", keys), blocking.keys_in_registers);
  return blocking;
}

// Sums the product in registers: `broadcast` is cut into their rows, and `terms` run around them.
void sum_in_registers(Scheduler& scheduler, const AttentionNest& nest, const AttentionNest::Product& product,
                      const std::string& broadcast, int64_t rows, const std::vector<std::string>& terms,
                      int64_t lanes) {
  const std::string& id = product.statement;
  const std::vector<std::string> parts =
      scheduler.split(id, broadcast, {rows}, {broadcast + "_strip", broadcast + "_in"});
  scheduler.add("reorder {}",
                scheduler.references(id, concat(concat({parts[0]}, terms), {parts[1], nest.rows})));
  scheduler.add("vectorize {} {}", scheduler.reference(id, nest.rows), lanes);
  scheduler.add("unroll {}", scheduler.reference(id, parts[1]));
  scheduler.add("stage {} at {} in {} as {}[{},{}] register", product.result, parts[0], id,
                scheduler.unused_name(product.result + "_sums"), parts[1], nest.rows);
  scheduler.add("unroll {} {}", scheduler.reference(id, terms.back()),
                scheduler.knob("unroll", depth_unroll(scheduler.target().cpu)));
}

void put_rows_in_lanes(Scheduler& scheduler, const std::string& id, const std::string& rows, int64_t lanes) {
  const Site site = scheduler.site(id);
  const size_t depth = site.depth_of(rows).value_or(0);
  const std::vector<std::string> inner = names_of(slice(site.loops, depth + 1));
  const Expr target = target_of(*site.statement);
  // A store to an argument follows the argument's layout.
  if (!target->operands.empty() && !is_contiguous(target, rows)) {
    if (!inner.empty()) scheduler.try_add("vectorize {} {}", scheduler.reference(id, inner.back()), lanes);
    return;
  }
  if (!inner.empty()) scheduler.try_add("reorder {}", scheduler.references(id, concat(inner, {rows})));
  scheduler.try_add("vectorize {} {}", scheduler.reference(id, rows), lanes);
}

// A loop that only adds waits for each sum, while beside the exponentials that costs nothing.
void sum_weights_as_they_come(Scheduler& scheduler, const AttentionNest& nest) {
  for (const std::string& id : nest.inside) {
    const Statement& statement = *scheduler.site(id).statement;
    if (statement.reducer != Reducer::Sum ||
        statement.value != target_of(*scheduler.site(nest.weight).statement))
      continue;
    scheduler.attempt([&] {
      const std::string sum = scheduler.unused_name(id + "_tile");
      scheduler.add("reorder {0}.{1} {2}", id, nest.rows, nest.keys);
      scheduler.add("collect {0} over {0}.{1} as {2}", id, nest.keys, sum);
      scheduler.add("reorder {}.{} {}", sum, nest.keys, nest.rows);
      scheduler.add("fuse {0}.{2} {1}.{2}", nest.weight, sum, nest.keys);
    });
  }
}

// Transposes q. Elements of 16 bits are converted once for a tile, and not each time that they are broadcast.
void pack_operands(Scheduler& scheduler, const AttentionNest& nest, int64_t lanes) {
  const auto is_narrow = [&](const std::string& array) {
    return is_half(scheduler.program().type_of(array));
  };
  const std::string& queries = nest.scores.row_operand;
  const std::string packed = scheduler.unused_name(queries + "_packed");
  if (!contains(nest.tiles, queries) &&
      scheduler.try_add("stage {} at {} in {} as {}[{},{}]{}", queries,
                        scheduler.reference(nest.scores.statement, nest.tasks().back()),
                        nest.scores.statement, packed, join(nest.scores.loops, ","), nest.rows,
                        is_narrow(queries) ? " f32" : "")) {
    put_rows_in_lanes(scheduler, packed, nest.rows, lanes);
  }
  for (const AttentionNest::Product* product : {&nest.scores, &nest.values}) {
    if (is_narrow(product->key_operand))
      scheduler.try_add("stage {} at {} in {} f32", product->key_operand, nest.key_tiles, product->statement);
  }
}

AttentionNest schedule_tiles_of_rows(Scheduler& scheduler, const AttentionPattern& pattern, int64_t lanes,
                                     int64_t tasks) {
  const AttentionBlocking blocking = choose_attention_blocking(scheduler, pattern);
  AttentionTiles tiles{.rows = blocking.vectors * lanes, .keys = blocking.keys};
  tiles.pieces = scheduler.knob("pieces", pieces_for(pattern, tiles, tasks));
  AttentionNest nest = tile_attention(scheduler, pattern, tiles);

  std::vector<std::string> matrices = nest.tiles;
  std::erase_if(matrices,
                [&](const std::string& tile) { return scheduler.program().shape_of(tile).size() != 2; });
  scheduler.explain("Rows lie along the vectors.");
  scheduler.add("transpose {}", join(matrices, " "));
  std::vector<std::string> others = concat(concat(nest.before, nest.inside), nest.after);
  std::erase_if(others, [&](const std::string& id) {
    return id == nest.scores.statement || id == nest.values.statement;
  });
  for (const std::string& id : others) put_rows_in_lanes(scheduler, id, nest.rows, lanes);
  sum_weights_as_they_come(scheduler, nest);
  if (pattern.operand_types) pack_operands(scheduler, nest, lanes);

  scheduler.explain("Both products sum in registers.");
  sum_in_registers(scheduler, nest, nest.scores, nest.keys, blocking.keys_in_registers, nest.scores.loops,
                   lanes);
  sum_in_registers(scheduler, nest, nest.values, nest.values.loops.back(), blocking.columns_in_registers,
                   {nest.keys}, lanes);
  return nest;
}

AttentionNest schedule_single_rows(Scheduler& scheduler, const AttentionPattern& pattern, int64_t tasks) {
  AttentionTiles tiles{.keys = scheduler.knob("block_keys", std::min(pattern.key.extent, kKeysOfAVectorRow))};
  tiles.pieces = scheduler.knob("pieces", pieces_for(pattern, tiles, tasks));
  AttentionNest nest = tile_attention(scheduler, pattern, tiles);
  plain::Report report;
  for (const std::string& id : concat(nest.inside, nest.after))
    plain::vectorize_on_cpu(scheduler, {id, scheduler.site(id).depth_of(nest.rows).value_or(0)}, report);
  return nest;
}

}  // namespace

AttentionNest schedule_cpu_attention(Scheduler& scheduler, const AttentionPattern& pattern) {
  const Target& target = scheduler.target();
  const int64_t lanes = target.cpu.vector_bytes / bytes_of(pattern.type);
  const double work = static_cast<double>(pattern.batches()) * static_cast<double>(pattern.row.extent) *
                      static_cast<double>(pattern.key.extent) *
                      (product_of(pattern.depth) + product_of(pattern.columns));
  const bool has_threads = target.threads > 1 && work >= kLeastParallelWork;
  const int64_t tasks = has_threads ? kTasksOfAThread * target.threads : 1;
  AttentionNest nest = pattern.row.extent > 2 ? schedule_tiles_of_rows(scheduler, pattern, lanes, tasks)
                                              : schedule_single_rows(scheduler, pattern, tasks);
  if (!has_threads) return nest;
  // A thread that takes whole sequences has their keys and values to itself. A mask makes the tasks uneven.
  const bool has_many_batches =
      static_cast<double>(pattern.batches()) >= plain::kTasksOfAThread * target.threads &&
      std::ranges::all_of(pattern.batch, &Dimension::is_known);
  scheduler.add("parallel {} dynamic",
                scheduler.references(nest.values.statement, has_many_batches ? nest.batch : nest.tasks()));
  return nest;
}

}  // namespace tw
