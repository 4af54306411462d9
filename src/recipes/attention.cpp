// From the pattern of attention to its form.
#include "recipes/attention.h"

#include "analysis/conflicts.h"
#include "analysis/matrix_product.h"
#include "recipes/softmax.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// With fewer tiles, a piece spends more time on its start and its merge than on its keys.
constexpr int64_t kLeastTilesOfAPiece = 4;
constexpr int64_t kMostPieces = 128;

// The last update in the loop that is new since `old_names`, which `online` makes the product with the
// values.
std::string find_value_product(const Program& program, const std::set<std::string>& old_names, size_t depth) {
  std::string found;
  for (const Site& site : sites_in(program.body)) {
    const Statement& statement = *site.statement;
    if (statement.reducer == Reducer::Sum && !statement.is_reduction() && site.loops.size() > depth &&
        !old_names.contains(site.loops[depth]->name)) {
      found = statement.id;
    }
  }
  return found;
}

std::vector<Site> sites_in_key_loop(const Scheduler& scheduler, const AttentionNest& nest) {
  const Site site = scheduler.site(nest.values.statement);
  const Nest loops = slice(site.loops, 0, site.depth_of(nest.key_tiles).value_or(0) + 1);
  return sites_in(loops.back()->body, loops);
}

std::string last_writer(const std::vector<Site>& sites, const std::string& array) {
  std::string id;
  for (const Site& site : sites) {
    if (site.statement->array == array) id = site.statement->id;
  }
  return id;
}

// Each would otherwise need a tile of its own.
void inline_scalars_of_epilogue(Scheduler& scheduler, const std::string& anchor, size_t row_depth) {
  std::vector<std::string> scalars;
  for (const Site& site : sites_beside(scheduler, anchor)) {
    const Statement& statement = *site.statement;
    if (statement.subscripts.empty() && statement.reducer == Reducer::None && site.loops.size() > row_depth &&
        shared_depth(site.loops, scheduler.site(anchor).loops) == row_depth &&
        scope_depth(statement.array, site.loops) > row_depth) {
      scalars.push_back(statement.id);
    }
  }
  for (const std::string& id : scalars) scheduler.try_add("inline {}", id);
}

void tile_rows(Scheduler& scheduler, const AttentionPattern& pattern, const AttentionTiles& tiles,
               AttentionNest& nest) {
  const std::string& values = nest.values.statement;
  scheduler.explain("A tile of rows shares each tile of keys.");
  const std::vector<std::string> rows = scheduler.split(values, pattern.row.loop, {tiles.rows});
  nest.row_tiles = rows[0];
  nest.rows = rows[1];
  scheduler.add("reorder {}{} {}", nest.pieces.empty() ? "" : nest.pieces + " ", nest.key_tiles, nest.rows);
  scheduler.add("fission {}", nest.rows);
  if (!nest.pieces.empty()) {
    const Site site = scheduler.site(values);
    const Loop& pieces = *site.loops[nest.batch.size() + 1];
    scheduler.add("fission {} after {}", site.loops.front()->name,
                  sites_in(pieces.body).back().statement->id);
  }
  // A mask in the domain keeps the kernel from reading v where a row does not need it, but the next row does.
  const bool differs_by_row = std::ranges::any_of(
      scheduler.site(values).statement->conditions,
      [&](const Expr& guard) { return mentions(guard, nest.rows) && mentions(guard, nest.keys); });
  scheduler.explain("Skip the tiles that the mask kills, and mask only those at its edge.");
  scheduler.try_add("trim {}{}", nest.key_tiles, differs_by_row ? " finite" : "");
}

AttentionNest::Product describe_product(const Site& site, const AttentionNest& nest, bool is_plain) {
  const Statement& statement = *site.statement;
  AttentionNest::Product product{.statement = statement.id, .result = statement.array};
  product.loops = names_of(slice(site.loops, site.depth_of(nest.keys).value_or(0) + 1));
  if (!is_plain) return product;
  Expr first = operand_load(statement.value[0]);
  Expr second = operand_load(statement.value[1]);
  if (statement.is_reduction() && mentions(first, nest.keys)) std::swap(first, second);
  product.row_operand = first->name;
  product.key_operand = second->name;
  return product;
}

void name_statements(const Scheduler& scheduler, const AttentionPattern& pattern, AttentionNest& nest) {
  const Site values = scheduler.site(nest.values.statement);
  const std::vector<Site> inside = sites_in_key_loop(scheduler, nest);
  const auto scores = std::ranges::find_if(inside, [&](const Site& site) {
    return site.statement->is_reduction() && !contains(site.statement->reduced, nest.keys) &&
           mentions(site.statement->value, nest.keys) && site.statement->reducer == Reducer::Sum;
  });
  nest.scores = describe_product(*scores, nest, pattern.operand_types.has_value());
  nest.values = describe_product(values, nest, pattern.operand_types.has_value());
  const std::string score = loads_in(scheduler.site(nest.weight).statement->value).front()->name;
  for (const Site& site : inside) {
    const Statement& statement = *site.statement;
    nest.inside.push_back(statement.id);
    if (statement.array == score && statement.id != nest.scores.statement)
      (reads(site, score) ? nest.mask : nest.score_change) = statement.id;
    if (statement.array == nest.values.result && statement.reducer == Reducer::Product)
      nest.rescale = statement.id;
  }
  bool is_past = false;
  for (const Site& site : sites_beside(scheduler, nest.values.statement)) {
    const bool is_inside = contains(nest.inside, site.statement->id);
    is_past = is_past || is_inside;
    if (!is_inside) (is_past ? nest.after : nest.before).push_back(site.statement->id);
  }
  for (const Loop* loop : slice(values.loops, nest.batch.size())) append(nest.tiles, loop->locals);
  if (nest.pieces.empty()) return;
  const std::vector<Site> all = sites_in(scheduler.program().body);
  const auto last =
      std::ranges::find(all, nest.after.back(), [](const Site& site) { return site.statement->id; });
  for (const Site& site : sites_beside(scheduler, (last + 1)->statement->id))
    nest.merge.push_back(site.statement->id);
}

}  // namespace

std::vector<std::string> AttentionNest::tasks() const {
  std::vector<std::string> loops = concat(batch, {row_tiles});
  if (!pieces.empty()) loops.push_back(pieces);
  return loops;
}

AttentionNest tile_attention(Scheduler& scheduler, const AttentionPattern& pattern,
                             const AttentionTiles& tiles) {
  const size_t depth = pattern.batch.size() + 1;
  const std::set<std::string> old_names = names_in(scheduler.program());
  std::string arguments = std::to_string(tiles.keys);
  if (tiles.is_optimistic) arguments += " optimistic";
  if (tiles.slack > 0 && !tiles.is_optimistic) arguments += fmt::format(" slack={}", tiles.slack);
  if (tiles.pieces > 1) arguments += fmt::format(" pieces={}", tiles.pieces);
  take_one_pass(scheduler, pattern.maximum, arguments);

  AttentionNest nest{.batch = loops_of(pattern.batch)};
  nest.values.statement = find_value_product(scheduler.program(), old_names, depth);
  const Site values = scheduler.site(nest.values.statement);
  auto loop = values.loops.begin() + static_cast<ptrdiff_t>(depth);
  if (tiles.pieces > 1) nest.pieces = (*loop++)->name;
  nest.key_tiles = (*loop++)->name;
  nest.keys = (*loop)->name;
  nest.weight =
      last_writer(sites_in_key_loop(scheduler, nest), loads_in(values.statement->value).front()->name);

  scheduler.try_add("fold_scale {}", nest.weight);
  inline_scalars_of_epilogue(scheduler, nest.values.statement, depth);
  tile_rows(scheduler, pattern, tiles, nest);
  name_statements(scheduler, pattern, nest);
  return nest;
}

void sum_weights_by_tile(Scheduler& scheduler, AttentionNest& nest) {
  for (const std::string& id : std::vector(nest.inside)) {
    const Site site = scheduler.site(id);
    const Statement& statement = *site.statement;
    if (statement.reducer != Reducer::Sum || statement.is_reduction() || site.loops.back()->name != nest.keys)
      continue;
    const std::string sum = scheduler.unused_name(id + "_of_tile");
    scheduler.explain("Small weights would be lost in a running total.");
    if (!scheduler.try_add("collect {} over {} as {}", id, scheduler.reference(id, nest.keys), sum)) continue;
    scheduler.add("fission {}", scheduler.reference(id, nest.rows));
    nest.inside.insert(std::ranges::find(nest.inside, id), sum);
  }
}

std::string describe(const AttentionPattern& pattern, const AttentionNest& nest) {
  return fmt::format("{} and {}: attention with rows {} and keys {}{}{}.", nest.scores.statement,
                     nest.values.statement, pattern.row.loop, pattern.key.loop,
                     nest.batch.empty() ? "" : ", for each " + listing(nest.batch, "and"),
                     nest.pieces.empty() ? "" : ", with the keys in pieces");
}

int64_t pieces_for(const AttentionPattern& pattern, const AttentionTiles& tiles, int64_t wanted) {
  const int64_t tasks = pattern.batches() * ceil_div(pattern.row.extent, tiles.rows);
  const int64_t most = std::min(pattern.key.extent / (tiles.keys * kLeastTilesOfAPiece), kMostPieces);
  return std::max<int64_t>(std::min(wanted / tasks, most), 1);
}

}  // namespace tw
