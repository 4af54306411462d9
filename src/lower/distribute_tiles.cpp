// Divides the register tiles around tensor cores among the threads, as tile_layouts.h has laid them out.
//
//   for j in 0..256:                     for j_run in 0..32 @unroll, j_quad in 0..4 @thread, j_pair in 0..2:
//     c[i,j] = f(t[i,j])         to        c[i,8*j_run + 2*j_quad + j_pair] = f(t[i,2*j_run + j_pair])
//
// Where threads have each combined a part of one element, shuffles merge the parts, and as late as possible:
// a sum that a loop only adds to and scales is merged once, after that loop.
//
// A tensorized statement keeps its loops. In its subscripts of tiles, they now count the thread's own
// elements.
#include <utility>

#include "analysis/conflicts.h"
#include "analysis/matrix_product.h"
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "lower/tile_layouts.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// An update that leaves a part of each element with each thread of a digit.
struct Merge {
  Path path;  // the outermost node in which the parts may stay apart
  std::string array;
  Reducer reducer;
  TileDigit digit;
};

class Distributor {
 public:
  Distributor(Context& context, Loop& kernel, const Nest& outer)
      : context_(context),
        program_(context.program),
        kernel_(kernel),
        sites_(sites_in(kernel.body, concat(outer, {&kernel}))),
        layouts_(propagate_layouts(program_, sites_)),
        names_(names_in(program_)),
        threads_(bound_threads(kernel)) {}

  void run() {
    for (const Site& site : sites_) inspect(site);
    std::vector<Loop*> loops;
    for_each_loop(kernel_.body, [&](Loop& loop) { loops.push_back(&loop); });
    for (const Site& site : sites_) claim_loops(site);
    for (const Site& site : sites_) keep_own_elements(site);
    for (const auto& [name, axes] : layouts_.tiles) shrink_tile(name, axes);
    // Inner loops first, since dividing a loop moves those inside it.
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      if (layouts_.loops.contains(*loop)) divide(**loop, layouts_.loops.at(*loop));
    }
    for (const Merge& merge : merges_) add_merge(merge);
    for (const std::string& id : scalings_) skip_by_vote(id);
  }

 private:
  void inspect(const Site& site) {
    const Statement& statement = *site.statement;
    if (statement.tensorized && threads_of(*statement.tensorized) != threads_) {
      fail("{} is tensorized for {} threads, but its block has {}. Give all its nests the same number.",
           statement.id, threads_of(*statement.tensorized), threads_);
    }
    const Expr& factor = statement.value;
    if (statement.reducer == Reducer::Product && factor->op == Op::Load &&
        layouts_.tiles.contains(factor->name) && factor->operands.size() == 1 &&
        statement.conditions == std::vector{binary(Op::NotEqual, factor, constant(1, factor->type))}) {
      scalings_.push_back(statement.id);
    }
    for (const Loop* loop : site.loops) {
      if (!layouts_.loops.contains(loop)) continue;
      const TileDigits& digits = layouts_.loops.at(loop);
      note_rows_of_warps(statement, *loop, digits);
      if (!combines_over(statement, *loop) ||
          scope_depth(statement.array, site.loops) > site.depth_of(loop->name).value_or(0)) {
        continue;
      }
      for (const TileDigit& digit : digits) {
        if (digit.thread_stride > 0)
          merges_.push_back({latest_merge(site, *loop), statement.array, statement.reducer, digit});
      }
    }
  }

  void note_rows_of_warps(const Statement& statement, const Loop& loop, const TileDigits& digits) {
    const auto copy = context_.tensor_copies.find(statement.array);
    const int64_t warps = threads_ / kWarpThreads;
    if (copy != context_.tensor_copies.end() && statement.subscripts.size() == 2 &&
        statement.subscripts.front() == var(loop.name) && digits == row_digits({.row_warps = warps})) {
      copy->second.row_warps = warps;
    }
  }

  static bool starts(const Access& access, Reducer reducer) {
    return access.kind == Access::Kind::Write &&
           access.site.statement->value == identity_of(reducer, access.cell->type);
  }

  [[nodiscard]] Path latest_merge(const Site& site, const Loop& loop) const {
    const Statement& update = *site.statement;
    const auto keeps_parts = [&](const Access& access) {
      const Statement& other = *access.site.statement;
      const auto is_combined = [&](const Loop* it) {
        return layouts_.loops.contains(it) && combines_over(other, *it);
      };
      const bool scales = update.reducer == Reducer::Sum && other.reducer == Reducer::Product &&
                          std::ranges::none_of(access.site.loops, is_combined);
      return starts(access, update.reducer) ||
             (access.kind == Access::Kind::Update && (&other == &update || scales));
    };
    size_t depth = site.depth_of(loop.name).value_or(0);
    while (depth > scope_depth(update.array, site.loops) &&
           std::ranges::all_of(
               accesses_to(update.array, sites_in(site.loops[depth - 1]->body, slice(site.loops, 0, depth))),
               keeps_parts)) {
      --depth;
    }
    if (std::ranges::any_of(slice(site.loops, 0, depth),
                            [&](const Loop* it) { return layouts_.loops.contains(it); })) {
      fail(
          "threads share the terms of {0}, so it needs a nest of its own. Try `fission` on the loops around "
          "{0}.",
          update.id);
    }
    return {update.id, depth};
  }

  // The layouts give out all the threads and lanes of such a nest, so its other marks have none left.
  void claim_loops(const Site& site) {
    size_t divided = site.statement->tensorized ? site.loops.size() : 0;
    for (size_t depth = divided; depth < site.loops.size(); ++depth) {
      if (layouts_.loops.contains(site.loops[depth])) divided = depth + 1;
    }
    for (size_t depth = 0; divided > 0 && depth < site.loops.size(); ++depth) {
      Marks& marks = place_of(program_, {site.statement->id, depth}).loop().marks;
      if (depth < divided) marks.lanes = 1;
      if (marks.mapping == Mapping::Parallel && kernel_.marks.mapping == Mapping::Grid)
        marks.mapping = Mapping::Sequential;
    }
  }

  // Stands for the thread's own count along a loop, until `divide` spells it in digits.
  static Expr own(const std::string& loop) { return var(loop + "'"); }

  void keep_own_elements(const Site& site) {
    const bool is_product = site.statement->tensorized.has_value();
    const Nest stepping =
        is_product ? slice(site.loops, site.loops.size() - MatrixProduct::kLoops) : site.loops;
    Statement& statement = statement_of(program_, site.statement->id);
    for (const auto& [name, axes] : layouts_.tiles) {
      change_accesses(statement, name, [&, &axes = axes](const Expr& cell) {
        std::vector<Expr> subscripts = cell->operands;
        for (size_t axis = 0; axis < axes.size(); ++axis) {
          if (axes[axis].empty()) continue;
          const Loop& loop = **std::ranges::find_if(
              stepping, [&](const Loop* it) { return linear_form(cell[axis]).coefficient(it->name) == 1; });
          const Expr periods = floor_div(cell[axis] - var(loop.name), period_of(axes[axis]));
          subscripts[axis] =
              simplify(periods * registers_of(axes[axis]) + (is_product ? var(loop.name) : own(loop.name)));
        }
        unroll_loops_of(site, load(cell->name, cell->type, subscripts));
        return load(cell->name, cell->type, subscripts);
      });
    }
  }

  // Registers have no addresses.
  void unroll_loops_of(const Site& site, const Expr& cell) {
    for (size_t depth = scope_depth(cell->name, site.loops); depth < site.loops.size(); ++depth) {
      if (mentions(cell, site.loops[depth]->name) && constant_extent(*site.loops[depth]))
        place_of(program_, {site.statement->id, depth}).loop().marks.unroll = Marks::kWhole;
    }
  }

  void shrink_tile(const std::string& name, const std::vector<TileDigits>& axes) {
    Temporary& tile = program_.temporaries.at(name);
    for (size_t axis = 0; axis < axes.size(); ++axis)
      tile.shape[axis] =
          integer(ceil_div(tile.shape[axis]->integer, period_of(axes[axis])) * registers_of(axes[axis]));
    tile = {.type = tile.type, .shape = tile.shape, .memory = Memory::Register};
    context_.tiles[name] =
        is_half(tile.type) && !axes.back().empty() && axes.back().back().thread_stride == 0 ? 2 : 1;
  }

  // Pairs of neighbours are moved and converted together, where there is anything to move or convert.
  [[nodiscard]] bool wants_pairs(const Loop& loop) const {
    bool gains = false;
    for (const Site& site : sites_in(loop.body)) {
      const Expr target = target_of(*site.statement);
      if (!mentions(target, loop.name) && !mentions(target, own(loop.name)->name) &&
          site.statement->reducer != Reducer::None)
        return false;
      for (const Access& access : accesses_of(site))
        gains = gains || is_half(access.cell->type) || mentions(access.cell, loop.name);
    }
    return gains;
  }

  void divide(Loop& loop, const TileDigits& digits) {
    const bool pairs = digits.back().thread_stride == 0 && wants_pairs(loop);
    const TileDigits all = concat({{"tile", loop.end->integer / period_of(digits)}}, digits);
    std::vector<Loop> nest;
    Expr position = integer(0);
    Expr count = integer(0);
    for (const TileDigit& digit : all) {
      Loop& level =
          nest.emplace_back(Loop{.name = fresh_name(fmt::format("{}_{}", loop.name, digit.name), names_),
                                 .begin = integer(0),
                                 .end = integer(digit.extent)});
      position = position * digit.extent + var(level.name);
      if (digit.thread_stride > 0) {
        level.marks = {
            .mapping = Mapping::Thread, .thread_stride = digit.thread_stride, .thread_count = threads_};
      } else {
        level.marks.unroll = Marks::kWhole;
        count = count * digit.extent + var(level.name);
      }
    }
    if (pairs) nest.back().marks.lanes = 2;
    substitute(loop.body, {{loop.name, position}, {own(loop.name)->name, count}});
    nest.back().locals = std::move(loop.locals);
    Body body = std::move(loop.body);
    for (auto level = nest.rbegin(); level != nest.rend(); ++level) {
      level->body = std::exchange(body, {});
      body.emplace_back(std::move(*level));
    }
    loop = std::move(*body.front().loop());
  }

  // Multiplying by 1 harms nothing, so a warp scales all of its rows or none.
  void skip_by_vote(const std::string& id) {
    const Site site = site_of(program_, id);
    const Expr factor = site.statement->value;
    size_t depth = site.loops.size();
    while (depth > scope_depth(factor->name, site.loops) && site.loops[depth - 1]->body.size() == 1) --depth;
    if (!thread_loops(slice(site.loops, 0, depth)).empty()) return;
    std::vector<Expr> differs;
    for (int64_t row = 0; row < program_.shape_of(factor->name).front()->integer; ++row)
      differs.push_back(
          binary(Op::NotEqual, load(factor->name, factor->type, {integer(row)}), constant(1, factor->type)));
    statement_of(program_, id).conditions.clear();
    Node& nest = place_of(program_, {id, depth}).node();
    Loop vote{.name = fresh_name("vote", names_),
              .begin = integer(0),
              .end = select(any_thread(disjunction(differs)), integer(1), integer(0))};
    vote.body.push_back(std::move(nest));
    nest = std::move(vote);
  }

  void add_merge(const Merge& merge) {
    const Temporary& tile = program_.temporaries.at(merge.array);
    std::vector<Loop> loops;
    std::vector<Expr> subscripts;
    for (const Expr& length : tile.shape) {
      const std::string name = fresh_name(fmt::format("{}_{}", merge.array, loops.size()), names_);
      loops.push_back({.name = name, .begin = integer(0), .end = length, .marks = {.unroll = Marks::kWhole}});
      subscripts.push_back(var(name));
    }
    Nest nest;
    for (const Loop& loop : loops) nest.push_back(&loop);
    const Expr part = load(merge.array, tile.type, subscripts);
    const auto assignment = [&](const Expr& value) {
      return wrap(nest, {.id = fresh_name(merge.path.statement + "_merge", statement_ids(program_)),
                         .array = merge.array,
                         .subscripts = subscripts,
                         .value = value});
    };
    const TileDigit& digit = merge.digit;
    for (int64_t mask = digit.thread_stride; mask < digit.thread_stride * digit.extent; mask *= 2)
      place_of(program_, merge.path)
          .insert_after(assignment(combine(merge.reducer, part, shuffle(part, integer(mask)))));
    program_.temporaries.at(merge.array).memory = Memory::Register;
    context_.tiles.emplace(merge.array, 1);
    if (merge.reducer != Reducer::Sum && merge.reducer != Reducer::Product) return;
    const auto is_start = [&](const Access& access) { return starts(access, merge.reducer); };
    if (std::ranges::any_of(accesses_to(merge.array, sites_in(place_of(program_, merge.path).node())),
                            is_start))
      return;
    // What the element held before must count once.
    const Expr is_first =
        equal(floor_mod(floor_div(thread_index(), digit.thread_stride), digit.extent), integer(0));
    place_of(program_, merge.path)
        .insert_before(assignment(select(is_first, part, identity_of(merge.reducer, tile.type))));
  }

  Context& context_;
  Program& program_;
  Loop& kernel_;
  const std::vector<Site> sites_;
  const TileLayouts layouts_;
  const std::set<std::string> names_;
  const int64_t threads_;
  std::vector<Merge> merges_;
  std::vector<std::string> scalings_;
};

}  // namespace

void distribute_tiles(Context& context) {
  for_each_kernel(context.program.body, [&](Loop& kernel, const Nest& outer) {
    if (std::ranges::any_of(kernel.body, [](const Node& node) { return has_statement(node, is_tensorized); }))
      Distributor(context, kernel, outer).run();
  });
}

}  // namespace tw::lowering
