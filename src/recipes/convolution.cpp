#include "recipes/convolution.h"

#include "recipes/loops.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr int64_t kWidestTile = 128;
constexpr int64_t kDeepestTile = 16;
constexpr int64_t kLeastUsesOfAPackedElement = 256;

// A loop suits tiles if it is a whole number of them, or so long that the last one does not matter.
bool suits_tiles(const Axis& axis, int64_t tile) {
  constexpr int64_t kManyTiles = 8;
  const int64_t extent = as_integer(axis.extent).value_or(0);
  return extent % tile == 0 || extent >= kManyTiles * tile;
}

void collapse(Scheduler& scheduler, const std::string& id, const std::vector<Axis>& axes, int64_t tile,
              std::vector<Expr>& layout) {
  if (axes.size() < 2 || std::ranges::any_of(axes, [&](const Axis& axis) { return suits_tiles(axis, tile); }))
    return;
  std::vector<std::string> loops;
  loops.reserve(axes.size());
  for (const Axis& axis : axes) loops.push_back(axis.loop);
  std::vector<std::string> order = names_of(scheduler.site(id).loops);
  const auto is_among = [&](const std::string& loop) { return contains(loops, loop); };
  const auto place = std::ranges::find_if(order, is_among) - order.begin();
  std::erase_if(order, is_among);
  order.insert(order.begin() + place, loops.begin(), loops.end());

  const std::string name = scheduler.unused_name(join(loops, "_"));
  const auto refused = scheduler.attempt([&] {
    scheduler.explain("Tiles run on from the end of one short loop into the next.");
    nest_in_order(scheduler, id, order);
    scheduler.add("collapse {} {} -> {}", scheduler.reference(id, loops.front()),
                  join({loops.begin() + 1, loops.end()}, " "), name);
  });
  Substitution renamed;
  for (const std::string& loop : refused ? std::vector<std::string>{} : loops) renamed[loop] = var(name);
  for (Expr& subscript : layout) subscript = substitute(subscript, renamed);
}

}  // namespace

void collapse_short_loops(Scheduler& scheduler, const Contraction& contraction, std::vector<Expr>& layout) {
  collapse(scheduler, contraction.statement, contraction.rows, kWidestTile, layout);
  collapse(scheduler, contraction.statement, contraction.columns, kWidestTile, layout);
  collapse(scheduler, contraction.statement, contraction.depth, kDeepestTile, layout);
}

void pack_scattered_operands(Scheduler& scheduler, ContractionNest& nest) {
  for (Operand& operand : nest.operands) {
    const Dimension& other = operand.is_column ? nest.row : nest.column;
    if (operand.is_extracted || other.extent < kLeastUsesOfAPackedElement ||
        is_dense(nest, operand, operand.cell)) {
      continue;
    }
    std::vector<Dimension> axes = concat(concat(nest.batch, nest.depth), {side_of(nest, operand)});
    std::erase_if(axes, [&](const Dimension& axis) { return !mentions(operand.cell, axis.loop); });
    const std::string name = scheduler.unused_name(operand.array + "_packed");
    if (product_of(axes) <= likely_cells(scheduler, operand.array) &&
        scheduler.try_add("extract {} over {} as {}", nest.statement, join(loops_of(axes), " "), name)) {
      operand = {name, operand.is_column, true, target_of(*scheduler.site(name).statement)};
    }
  }
}

}  // namespace tw
