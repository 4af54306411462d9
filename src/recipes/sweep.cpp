#include "recipes/sweep.h"

#include "analysis/footprint.h"
#include "analysis/indices.h"
#include "lower/kernels.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int64_t kWidestWindow = 9;

bool continues_sweep(const Scheduler& scheduler, const LoopView& last) {
  if (last.loop().body.size() > 1 || last.children().empty() || !last.loop().locals.empty()) return false;
  const LoopView next(scheduler, last.children().front());
  return loads_in(less(next.loop().begin, next.loop().end)).empty() && next.freedom() == Freedom::Independent;
}

// Whether two cells of one array are a short way apart on an axis that the loop steps through.
bool is_offset_along(const Expr& a, const Expr& b, const std::string& loop,
                     const std::set<std::string>& taps) {
  for (size_t axis = 0; axis < a->operands.size(); ++axis) {
    if (std::abs(linear_form(a[axis]).coefficient(loop)) != 1) continue;
    if (mentions_any(a[axis], taps) || as_integer(simplify(a[axis] - b[axis])).value_or(0) != 0) return true;
  }
  return false;
}

}  // namespace

std::vector<Expr> Sweep::cells() const {
  return concat(reads, writes);
}

Sweep sweep_at(const Scheduler& scheduler, const Path& first) {
  Sweep sweep{.statement = first.statement, .depth = first.depth};
  for (bool goes_on = true; goes_on;) {
    const LoopView view(scheduler, sweep.path(sweep.loops.size()));
    sweep.loops.push_back({view.loop().name, view.extent(), constant_extent(view.loop()).has_value()});
    sweep.is_slanted = sweep.is_slanted || has_bounds_from(view.loop(), slice(view.outer(), first.depth));
    goes_on = continues_sweep(scheduler, view);
  }
  find_accesses(scheduler, sweep.last(), sweep);
  return sweep;
}

void find_accesses(const Scheduler& scheduler, const Path& last, Sweep& sweep) {
  const LoopView view(scheduler, last);
  sweep.work_of_iteration = view.work_of_iteration();
  sweep.reads.clear();
  sweep.writes.clear();
  for (const Site& site : view.sites()) {
    const auto add = [&](std::vector<Expr>& cells, const Expr& cell) {
      if (scope_depth(cell->name, site.loops) <= sweep.depth) append_unique(cells, cell);
    };
    for (const Expr& cell : loads_of(site)) add(sweep.reads, cell);
    add(sweep.writes, target_of(*site.statement));
    for (const Loop* inner : slice(site.loops, last.depth + 1)) {
      const bool is_short = constant_extent(*inner).value_or(INT64_MAX) <= kWidestWindow;
      if (is_short) sweep.short_loops.insert(inner->name);
      sweep.has_long_loops = sweep.has_long_loops || !is_short;
    }
  }
}

std::vector<size_t> window_levels(const Sweep& sweep) {
  std::vector<size_t> levels;
  for (size_t level = 0; level < sweep.loops.size() && !sweep.has_long_loops; ++level) {
    const std::string& loop = sweep.loops[level].loop;
    const auto has_neighbour = [&](const Expr& cell) {
      const Expr& first =
          *std::ranges::find(sweep.reads, cell->name, [](const Expr& it) { return it->name; });
      return is_offset_along(first, cell, loop, sweep.short_loops);
    };
    if (std::ranges::any_of(sweep.reads, has_neighbour)) levels.push_back(level);
  }
  return levels;
}

int64_t aligned_lanes(const Scheduler& scheduler, const LoopView& view) {
  const Loop& loop = view.loop();
  const int most_bytes = scheduler.target().gpu.vector_bytes;
  int lanes = most_bytes / 2;

  for (const Site& site : view.sites()) {
    for (const Expr& cell : cells_of(site)) {
      const bool is_gather = loads_in(cell).size() > 1 && cell->name != site.statement->array;
      if (!mentions(cell, loop.name) || scope_depth(cell->name, site.loops) > 0 ||
          (is_gather && !is_contiguous(cell, loop.name)))
        continue;
      if (!is_contiguous(cell, loop.name) || site.statement->is_atomic) return 1;
      const auto is_aligned = [&] {
        const Expr first = substitute(cell, {{loop.name, loop.begin + var(loop.name) * lanes}});
        const std::vector<Expr> shape = lowering::stored_shape(scheduler.program(), cell->name);
        return scheduler.likely(lowering::alignment_condition(first, shape, lanes)) == 1;
      };
      lanes = cell->type == Type::Bool ? lanes : std::min(lanes, most_bytes / bytes_of(cell->type));
      while (lanes > 1 && !is_aligned()) lanes /= 2;
    }
  }
  return view.runs_in_lockstep() ? std::min<int64_t>(lanes, power_of_two_below(view.extent())) : 1;
}

int64_t cpu_lanes(const Scheduler& scheduler, const LoopView& view) {
  int widest = 4;
  for (const Site& site : view.sites()) {
    visit(site.statement->value, [&](const Expr& node) {
      if (node->type != Type::Index) widest = std::max(widest, bytes_of(node->type));
    });
  }
  return std::min<int64_t>(scheduler.target().cpu.vector_bytes / widest, power_of_two_below(view.extent()));
}

std::vector<std::vector<std::string>> split_sweep(Scheduler& scheduler, const Sweep& sweep,
                                                  const std::vector<Level>& levels, int64_t lead) {
  std::vector<std::vector<std::string>> made(levels.size() + 1);
  for (size_t number = 0; number < sweep.loops.size(); ++number) {
    const std::string& loop = sweep.loops[number].loop;
    std::vector<std::pair<std::string, int64_t>> parts{{"tile", 0}};
    for (const Level& level : levels) parts.emplace_back(level.suffix, level.lengths[number]);
    const std::vector<std::string> names = cut_into_levels(
        scheduler, sweep.statement, loop, loop, parts, false, number + 1 == sweep.loops.size() ? lead : 0);
    for (size_t level = 0; level < names.size(); ++level) {
      if (!names[level].empty()) made[level].push_back(names[level]);
    }
  }
  return made;
}

std::vector<int64_t> deal_out_threads(const std::vector<int64_t>& extents, int64_t threads) {
  std::vector<int64_t> shares(extents.size(), 1);
  for (size_t number = extents.size(); number-- > 0;) {
    shares[number] = std::clamp<int64_t>(threads, 1, power_of_two_above(extents[number]));
    threads /= shares[number];
  }
  return shares;
}

}  // namespace tw
