// An operand that is a staged tile of an array is split once, and not by each iteration that copies it:
//
//   s[j1,d] = k[h,64*j0 + j1,d] where 64*j0 + j1 < m     becomes   s_high[j1,d] = k_high[h,64*j0 + j1,d]
//                                                                  s_low likewise;  s_unit = k_unit[h,j0]
//
// A nest before the outermost loop cuts all of k into such tiles, and gives each one unit. The parts are
// padded to whole tiles, and are 0 where the copy's conditions fail, so what lies there sets no unit.
#include <utility>

#include "analysis/box_copy.h"
#include "analysis/footprint.h"
#include "analysis/readable.h"
#include "steps/draft.h"
#include "steps/f16_parts.h"
#include "support/algorithm.h"

namespace tw::f16_parts {
namespace {

// How the tiles cover one axis of the array.
struct Axis {
  Loop tiles;   // of the new nest
  Expr chosen;  // the iteration of `tiles` that the copy takes
};

// The array's tiles, in the loops of the new nest.
struct Tiling {
  std::vector<Axis> axes;  // that of the tiles' rows comes last
  Loop row, column;
  Expr cell;
  std::vector<Expr> conditions;
  std::vector<Expr> left_to_copy;  // conditions that depend on more than the element

  [[nodiscard]] Nest tile() const { return {&row, &column}; }
  [[nodiscard]] Nest outer() const {
    Nest loops;
    for (const Axis& axis : axes) loops.push_back(&axis.tiles);
    return loops;
  }
};

// The copy that fills the whole of `cell`'s two-dimensional buffer for `reader` alone.
std::optional<Site> sole_fill(const Program& program, const std::string& reader, const Expr& cell) {
  const std::optional<Site> fill = copy_of(program, cell->name);
  if (!fill || fill->statement->array != cell->name || fill->statement->value->op != Op::Load ||
      fill->statement->reducer != Reducer::None)
    return std::nullopt;
  const Nest loops = slice(fill->loops, scope_depth(cell->name, fill->loops));
  if (loops.size() != 2 || cell->operands.size() != 2) return std::nullopt;
  for (size_t axis = 0; axis < loops.size(); ++axis) {
    if (fill->statement->subscripts[axis] != var(loops[axis]->name) || !is_integer(loops[axis]->begin, 0) ||
        !constant_extent(*loops[axis]) || loops[axis]->end != program.shape_of(cell->name)[axis])
      return std::nullopt;
  }
  const Site product = site_of(program, reader);
  if (std::ranges::count(loads_of(product), cell->name, [](const Expr& load) { return load->name; }) != 1)
    return std::nullopt;
  for (const Site& site : sites_in(fill->loops.front()->body)) {
    const Statement& other = *site.statement;
    const bool uses_buffer = other.array == cell->name || reads(site, cell->name);
    if (reads(*fill, other.array) || (uses_buffer && other.id != reader && &other != fill->statement))
      return std::nullopt;
  }
  return fill;
}

std::optional<Tiling> tiling_of(const Program& program, const Site& fill, const std::vector<Expr>& masks,
                                Writer& writer) {
  const Expr& source = fill.statement->value;
  const Nest own = slice(fill.loops, fill.loops.size() - 2);
  const auto new_loop = [&](const std::string& suffix, const Expr& count) {
    return loop_over(writer.unused(source->name + "_" + suffix), integer(0), simplify(count));
  };
  Tiling tiling{.row = new_loop("row", own[0]->end), .column = new_loop("column", own[1]->end)};
  if (loads_in(source).size() > 1) return std::nullopt;
  Substitution element;  // the copy's loops, as far as the element decides them
  std::vector<Expr> subscripts;
  std::vector<Axis> rows;
  for (size_t number = 0; number < source->operands.size(); ++number) {
    const size_t side = mentions(source[number], own[0]->name) ? 0 : 1;
    const bool is_spanned = mentions(source[number], own[side]->name);
    const int64_t length = is_spanned ? own[side]->end->integer : 1;
    const Expr origin = is_spanned ? simplify(source[number] - var(own[side]->name)) : source[number];
    const bool is_fixed = !mentions(origin, fill.loops);
    if (mentions(origin, own) || (is_spanned && element.contains(own[side]->name)) ||
        (!is_fixed && !is_integer(simplify(floor_mod(origin, length)), 0)))
      return std::nullopt;
    const Expr count = is_fixed ? integer(1) : ceil_div(program.shape_of(source->name)[number], length);
    const Axis axis{new_loop(std::to_string(number), count),
                    is_fixed ? integer(0) : simplify(floor_div(origin, length))};
    const Expr start = is_fixed ? origin : var(axis.tiles.name) * length;
    subscripts.push_back(simplify(is_spanned ? start + var(tiling.tile()[side]->name) : start));
    if (is_spanned) element[own[side]->name] = subscripts.back() - origin;
    if (!is_spanned && !is_fixed && origin->op == Op::Var) element[origin->name] = start;
    if (is_spanned && side == 0) {
      rows.push_back(axis);
    } else if (!is_fixed) {
      tiling.axes.push_back(axis);
    }
  }
  if (rows.size() != 1) return std::nullopt;
  append(tiling.axes, rows);
  tiling.cell = load(source->name, source->type, subscripts);

  EarlyRead read{fill, 0, bounds_of(concat(tiling.outer(), tiling.tile()))};
  const auto move = [&](const Expr& condition) {
    const Expr moved = simplify(substitute(condition, element));
    if (mentions(moved, fill.loops) || conditions_to_read(program, moved, read) != std::vector<Expr>{})
      return false;
    append_unique(tiling.conditions, moved);
    return true;
  };
  for (const Expr& condition : fill.statement->conditions) {
    if (move(condition)) continue;
    if (!loads_in(condition).empty()) return std::nullopt;
    tiling.left_to_copy.push_back(condition);
  }
  for (const Expr& mask : masks) move(mask);
  append(read.facts, tiling.conditions);
  const auto exists = conditions_to_read(program, tiling.cell, read);
  if (!exists) return std::nullopt;
  tiling.conditions = not_implied(program, concat(tiling.conditions, *exists),
                                  bounds_of(concat(tiling.outer(), tiling.tile())));
  return tiling;
}

// Gives the nest, and the cells that it writes.
std::pair<Node, Parts> split_tiles(const Tiling& tiling, Writer& writer) {
  const std::string& array = tiling.cell->name;
  std::vector<Expr> shape;
  std::vector<Expr> subscripts;
  for (const Axis& axis : tiling.axes) {
    shape.push_back(axis.tiles.end);
    subscripts.push_back(var(axis.tiles.name));
  }
  Parts parts{.unit = writer.global(array + "_unit", Type::F32, shape, subscripts)};
  shape.back() = simplify(shape.back() * tiling.row.end->integer);
  subscripts.back() = simplify(subscripts.back() * tiling.row.end->integer + var(tiling.row.name));
  shape.push_back(tiling.column.end);
  subscripts.push_back(var(tiling.column.name));
  parts.high = writer.global(array + "_high", Type::F16, shape, subscripts);
  parts.low = writer.global(array + "_low", Type::F16, shape, subscripts);

  const Expr whole = writer.local(array + "_whole", Type::F32, tiling.tile());
  writer.assign(tiling.tile(), whole,
                simplify(select(conjunction(tiling.conditions), tiling.cell, number(0))));
  writer.split(array, whole, tiling.tile(), tiling.tile(), parts);
  Loop inside = std::exchange(writer.written, {});
  for (auto axis = tiling.axes.rbegin(); axis != tiling.axes.rend(); ++axis) {
    Loop loop = axis->tiles;
    loop.locals = std::exchange(inside.locals, {});
    loop.body = std::exchange(inside.body, {});
    inside.body.emplace_back(std::move(loop));
  }
  return {std::move(inside.body.front()), parts};
}

}  // namespace

std::optional<Parts> split_beforehand(Program& program, std::set<std::string>& names,
                                      const std::string& reader, const Expr& cell,
                                      const std::vector<Expr>& guards, const std::vector<Expr>& masks) {
  const std::optional<Site> fill = sole_fill(program, reader, cell);
  if (!fill) return std::nullopt;
  const std::string buffer = cell->name;
  const Path path{fill->statement->id, fill->loops.size() - 2};
  const Nest own = slice(fill->loops, path.depth);
  const Expr is_filled = substitute(conjunction(fill->statement->conditions),
                                    {{own[0]->name, cell[0]}, {own[1]->name, cell[1]}});
  const std::vector<Expr> facts = concat(bounds_of(site_of(program, reader).loops), conjuncts(is_filled));
  Writer writer(program, names, fill->statement->origin);
  const bool has_same_loops = cell == target_of(*fill->statement);
  const std::optional<Tiling> tiling =
      tiling_of(program, *fill, has_same_loops ? masks : std::vector<Expr>{}, writer);
  const auto is_kept = [&](const Expr& guard) {
    return contains(conjuncts(simplify(is_filled)), guard) || not_implied(program, {guard}, facts).empty();
  };
  if (!tiling || !std::ranges::all_of(guards, is_kept)) return std::nullopt;

  std::pair<Node, Parts> split = split_tiles(*tiling, writer);
  Substitution chosen{{tiling->row.name, var(own[0]->name)}, {tiling->column.name, var(own[1]->name)}};
  for (const Axis& axis : tiling->axes) chosen[axis.tiles.name] = axis.chosen;
  const auto copy = [&](const std::string& suffix, const Expr& part, const Nest& loops) {
    const Expr source = simplify(substitute(part, chosen));
    const std::vector<Expr> conditions = concat(missing_bounds(program, source, bounds_of(fill->loops)),
                                                loops.empty() ? std::vector<Expr>{} : tiling->left_to_copy);
    const Expr target = writer.local(buffer + suffix, part->type, loops);
    writer.assign(loops, target, simplify(select(conjunction(conditions), source, constant(0, part->type))))
        .is_copy = !loops.empty();
    return loops.empty() ? target : load(target->name, target->type, cell->operands);
  };
  const Expr unit = copy("_unit", split.second.unit, {});
  const Parts parts{copy("_high", split.second.high, own), copy("_low", split.second.low, own), unit};

  writer.insert_before(path);
  erase_statements(program.body, [&](const Statement& statement) { return statement.id == path.statement; });
  disown(program, buffer);
  program.temporaries.erase(buffer);
  place_of(program, {reader, 0}).insert_before(std::move(split.first));
  return parts;
}

}  // namespace tw::f16_parts
