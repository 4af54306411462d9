#include "lower/tile_layouts.h"

#include <utility>

#include "analysis/conflicts.h"
#include "analysis/indices.h"
#include "analysis/matrix_product.h"
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

// PTX ISA, "Matrix Fragments for mma.m16n8k16" and "Register Fragments" of wgmma.
constexpr TileDigit kQuad{"quad", 4, 1};
constexpr TileDigit kPair{"pair", 2};
constexpr int64_t kAtomColumns = 8;

TileDigits without_ones(TileDigits digits) {
  std::erase_if(digits, [](const TileDigit& digit) { return digit.extent == 1; });
  return digits;
}

TileDigits column_digits(const Tensorized& mark, const Atom& atom) {
  if (mark.column_warps == 1) return {kQuad, kPair};
  return without_ones({{"warp", mark.column_warps, kWarpThreads * mark.row_warps},
                       {"run", atom.warp_columns() / kAtomColumns},
                       kQuad,
                       kPair});
}

class Propagator {
 public:
  Propagator(const Program& program, const std::vector<Site>& sites) : program_(program), sites_(sites) {}

  TileLayouts run() {
    for (const Site& site : sites_) {
      if (site.statement->tensorized) pin(site);
    }
    while (std::exchange(changed_, false)) {
      for (const Site& site : sites_) {
        if (!site.statement->tensorized) spread(site);
      }
    }
    for (const Site& site : sites_) require_divisible_work(site);
    return std::move(layouts_);
  }

 private:
  [[noreturn]] static void conflict(const Site& site, const std::string& array) {
    fail(
        "statement {0} does not use {1} as the threads of tensor cores hold it. Try `stage {1} at LOOP in "
        "{0} shared`, or `storage {1} shared`.",
        site.statement->id, array);
  }

  [[nodiscard]] bool may_be_tile(const Site& site, const std::string& array) const {
    const auto found = program_.temporaries.find(array);
    return found != program_.temporaries.end() && constant_size(found->second.shape) &&
           (found->second.memory == Memory::Register || found->second.memory == Memory::Automatic) &&
           std::ranges::any_of(slice(site.loops, 0, scope_depth(array, site.loops)),
                               [](const Loop* loop) { return is_shared_out(*loop); });
  }

  // The loop that runs through whole periods of a subscript. Null if there is none.
  [[nodiscard]] static const Loop* loop_along(const Site& site, const Expr& cell, size_t axis,
                                              int64_t period) {
    for (const Loop* loop : slice(site.loops, scope_depth(cell->name, site.loops))) {
      const bool is_whole = is_integer(loop->begin, 0) && constant_extent(*loop).value_or(1) % period == 0;
      if (is_whole && is_multiple(cell[axis] - var(loop->name), period) &&
          linear_form(cell[axis]).coefficient(loop->name) == 1 &&
          !linear_form(cell[axis]).hides(loop->name)) {
        return loop;
      }
    }
    return nullptr;
  }

  void assign(TileDigits& known, const TileDigits& digits, const Site& site, const std::string& array) {
    if (!known.empty() && known != digits) conflict(site, array);
    changed_ = changed_ || known.empty();
    known = digits;
  }

  // Gives the digits of a loop to the axis that it indexes.
  void lay_out(const Site& site, const Expr& cell, const Loop* loop, const TileDigits& digits) {
    for (size_t axis = 0; axis < cell->operands.size(); ++axis) {
      if (!mentions(cell[axis], loop->name)) continue;
      if (loop_along(site, cell, axis, period_of(digits)) != loop) conflict(site, cell->name);
      std::vector<TileDigits>& axes = layouts_.tiles[cell->name];
      axes.resize(cell->operands.size());
      assign(axes[axis], digits, site, cell->name);
    }
  }

  void pin(const Site& site) {
    const Statement& statement = *site.statement;
    const auto found = as_matrix_product(site);
    if (!std::holds_alternative<MatrixProduct>(found) || !statement.conditions.empty()) {
      fail("padding leaves conditions in the tensorized statement `{}`. Stage its operands and its result.",
           to_string(statement));
    }
    const auto& product = std::get<MatrixProduct>(found);
    const Tensorized mark = statement.tensorized.value_or(Tensorized{});
    if (!may_be_tile(site, statement.array) || !thread_loops(site.loops).empty()) {
      fail(
          "{0} is tensorized, so {1} has to be a whole block's tile of registers. Try `stage {1} at LOOP "
          "register` inside the grid, and bind no loop around it.",
          statement.id, statement.array);
    }
    lay_out(site, target_of(statement), product.row, row_digits(mark));
    lay_out(site, target_of(statement), product.column, column_digits(mark, *atom_of(statement)));
    if (!may_be_tile(site, product.a->name)) return;
    if (!mentions(product.a->operands.back(), product.depth->name)) conflict(site, product.a->name);
    lay_out(site, product.a, product.row, row_digits(mark));
    lay_out(site, product.a, product.depth,
            is_half(product.a->type) ? TileDigits{kQuad, kPair} : TileDigits{kQuad});
  }

  void spread(const Site& site) {
    for (const Access& access : accesses_of(site)) {
      const Expr& cell = access.cell;
      if (!may_be_tile(site, cell->name)) continue;
      for (const Loop* loop : slice(site.loops, scope_depth(cell->name, site.loops))) {
        if (layouts_.loops.contains(loop)) lay_out(site, cell, loop, layouts_.loops.at(loop));
      }
      const auto tile = layouts_.tiles.find(cell->name);
      for (size_t axis = 0; tile != layouts_.tiles.end() && axis < tile->second.size(); ++axis) {
        if (tile->second[axis].empty()) continue;
        const Loop* loop = loop_along(site, cell, axis, period_of(tile->second[axis]));
        if (loop == nullptr || access.is_bound) conflict(site, cell->name);
        assign(layouts_.loops[loop], tile->second[axis], site, cell->name);
      }
    }
  }

  // No step has proved that these loops may go to different threads.
  void require_divisible_work(const Site& site) const {
    const Statement& statement = *site.statement;
    std::set<int64_t> strides;
    for (size_t depth = 0; depth < site.loops.size(); ++depth) {
      const Loop& loop = *site.loops[depth];
      const auto digits = layouts_.loops.find(&loop);
      if (digits == layouts_.loops.end()) continue;
      const bool is_tile =
          may_be_tile(site, statement.array) && scope_depth(statement.array, site.loops) <= depth;
      bool is_free = !statement.tensorized && thread_loops(site.loops).empty();
      for (const TileDigit& digit : digits->second) {
        if (digit.thread_stride == 0) continue;
        // Shuffles can merge what the threads of one warp have combined.
        const bool is_merged = combines_over(statement, loop) && digit.thread_stride < kWarpThreads;
        is_free = is_free && strides.insert(digit.thread_stride).second &&
                  (!is_tile || is_merged || mentions(target_of(statement), loop.name));
      }
      const Nest inner = slice(site.loops, 0, depth + 1);
      const auto is_unmerged = [&](const Access& a, const Access& b) {
        return a.site.statement != b.site.statement || !is_tile || !combines_over(statement, loop);
      };
      if (is_free &&
          !find_conflict(program_, {site}, sites_in(loop.body, inner),
                         {.equal_loops = depth, .relation = differ_in({loop.name}), .filter = is_unmerged})) {
        continue;
      }
      fail(
          "loop {} around statement {} follows a tile of tensor cores, but its iterations cannot go to the "
          "threads that hold that tile. Stage the tile in shared memory for this statement.",
          loop.name, statement.id);
    }
  }

  const Program& program_;
  const std::vector<Site>& sites_;
  TileLayouts layouts_;
  bool changed_ = false;
};

}  // namespace

int64_t period_of(const TileDigits& digits) {
  int64_t period = 1;
  for (const TileDigit& digit : digits) period *= digit.extent;
  return period;
}

int64_t registers_of(const TileDigits& digits) {
  int64_t registers = 1;
  for (const TileDigit& digit : digits) registers *= digit.thread_stride == 0 ? digit.extent : 1;
  return registers;
}

TileDigits row_digits(const Tensorized& mark) {
  return without_ones({{"warp", mark.row_warps, kWarpThreads}, {"half", 2}, {"lane", 8, kQuad.extent}});
}

TileLayouts propagate_layouts(const Program& program, const std::vector<Site>& sites) {
  return Propagator(program, sites).run();
}

bool combines_over(const Statement& statement, const Loop& loop) {
  return statement.reducer != Reducer::None && !mentions(target_of(statement), loop.name);
}

}  // namespace tw::lowering
