#include "recipes/loops.h"

#include <bit>

#include "analysis/footprint.h"
#include "support/algorithm.h"

namespace tw {

namespace {

// On a GPU, a local that is too large for registers exists once for each iteration of the loops around it.
double likely_scratch_cells(const Scheduler& scheduler) {
  constexpr double kMostPrivateCells = 512;
  std::map<std::string, double> cells;
  for (const auto& [name, temporary] : scheduler.program().temporaries)
    cells[name] = likely_cells(scheduler, name);
  for_each_loop(scheduler.program().body, [&](const Loop& owner, const Nest& outer) {
    const Site site{concat(outer, {&owner})};
    for (const std::string& local : owner.locals) {
      if (!scheduler.target().is_gpu || cells.at(local) <= kMostPrivateCells) continue;
      for (const Loop* loop : site.loops)
        cells.at(local) *= static_cast<double>(scheduler.likely_extent(site, loop->name));
    }
  });
  double total = 0;
  for (const auto& [name, count] : cells) total += count;
  return total;
}

}  // namespace

bool may_regroup(const Statement& statement) {
  return statement.reducer != Reducer::Product || !is_float(statement.value->type);
}

std::vector<Path> loops_in(const Body& body, size_t depth) {
  std::vector<Path> paths;
  for (const Node& node : body) {
    const Node* first = &node;
    while (first->loop() != nullptr) first = &first->loop()->body.front();
    if (first != &node) paths.push_back({first->statement()->id, depth});
  }
  return paths;
}

bool has_bounds_from(const Loop& loop, const Nest& loops) {
  return mentions(less(loop.begin, loop.end), loops);
}

double likely_cells(const Scheduler& scheduler, const std::string& array) {
  double cells = 1;
  for (const Expr& length : scheduler.program().shape_of(array))
    cells *= static_cast<double>(std::max<int64_t>(scheduler.likely(length).value_or(1), 1));
  return cells;
}

void without_large_temporaries(Scheduler& scheduler, const std::function<void()>& rewrite) {
  constexpr double kHarmlessCells = 1 << 20;
  const double before = likely_scratch_cells(scheduler);
  rewrite();
  double allowed = kHarmlessCells;
  for (const ArrayArgument& array : scheduler.program().signature.arrays)
    allowed += 4 * likely_cells(scheduler, array.name);
  if (likely_scratch_cells(scheduler) - before > allowed) Scheduler::abandon("");
}

std::vector<std::string> cut_into_levels(Scheduler& scheduler, const std::string& statement,
                                         const std::string& loop, const std::string& base,
                                         const std::vector<std::pair<std::string, int64_t>>& levels,
                                         bool keep_first, int64_t lead) {
  std::vector<std::string> names;
  std::vector<int64_t> sizes;
  std::vector<size_t> kept;
  for (size_t level = 0; level < levels.size(); ++level) {
    if (levels[level].second == 1 && !(keep_first && level == 0)) continue;
    for (int64_t& size : sizes) size *= levels[level].second;
    if (!names.empty()) sizes.push_back(levels[level].second);
    names.push_back(base + "_" + levels[level].first);
    kept.push_back(level);
  }
  names = sizes.empty() ? std::vector{loop}
                        : scheduler.split(statement, loop, sizes, names, lead % sizes.front());
  std::vector<std::string> by_level(levels.size());
  for (size_t number = 0; number < kept.size(); ++number) by_level[kept[number]] = names[number];
  return by_level;
}

void nest_in_order(Scheduler& scheduler, const std::string& statement,
                   const std::vector<std::string>& order) {
  std::vector<std::string> present = names_of(scheduler.site(statement).loops);
  std::erase_if(present, [&](const std::string& loop) { return !contains(order, loop); });
  if (present != order) scheduler.add("reorder {}", scheduler.references(statement, order));
}

int64_t power_of_two_below(int64_t number) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(number, 1))));
}

int64_t power_of_two_above(int64_t number) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(number, 1))));
}

void append_unique(std::vector<std::string>& to, const std::vector<std::string>& more) {
  for (const std::string& name : more) append_unique(to, name);
}

LoopView::LoopView(const Scheduler& scheduler, Path path)
    : scheduler_(scheduler),
      path_(std::move(path)),
      loops_(slice(scheduler.site(path_.statement).loops, 0, path_.depth + 1)) {}

std::vector<Path> LoopView::children() const {
  return loops_in(loop().body, path_.depth + 1);
}

std::string LoopView::reference() const {
  return scheduler_.reference(path_.statement, loop().name);
}

int64_t LoopView::extent() const {
  return scheduler_.likely_extent({loops_}, loop().name);
}

double LoopView::work_of_iteration() const {
  double work = 0;
  for (const Site& site : sites()) {
    double instances = 1;
    for (const Loop* inner : slice(site.loops, loops_.size()))
      instances *= static_cast<double>(scheduler_.likely_extent(site, inner->name));
    work += instances;
  }
  return work;
}

Freedom LoopView::freedom() const {
  if (obstacle()) return Freedom::Ordered;
  return reductions().empty() ? Freedom::Independent : Freedom::Reduced;
}

std::optional<Conflict> LoopView::obstacle() const {
  const std::vector<Site> inside = sites();
  // One question for all arrays settles most loops, however long their bodies.
  constexpr size_t kLongBody = 16;
  if (inside.size() > kLongBody && !carried_conflict(scheduler_.program(), loop(), outer()))
    return std::nullopt;
  std::set<std::string> arrays(loop().locals.begin(), loop().locals.end());
  for (const Site& site : inside) {
    const Statement& statement = *site.statement;
    const bool has_partial_results = contains(statement.reduced, loop().name) && may_regroup(statement);
    if (has_partial_results || !arrays.insert(statement.array).second) continue;
    const std::vector<Access> accesses =
        statement.is_atomic ? accesses_to(statement.array, inside) : std::vector<Access>{};
    const auto is_atomic = [&](const Access& access) {
      return are_atomic_together(access, accesses.front());
    };
    if (!accesses.empty() && std::ranges::all_of(accesses, is_atomic)) continue;
    if (auto conflict = carried_conflict(scheduler_.program(), loop(), outer(), statement.array))
      return conflict;
  }
  return std::nullopt;
}

std::vector<std::string> LoopView::reductions() const {
  std::vector<std::string> ids;
  for (const Site& site : sites()) {
    if (contains(site.statement->reduced, loop().name)) ids.push_back(site.statement->id);
  }
  return ids;
}

LoopView::Strides LoopView::strides() const {
  Strides strides;
  for (const Site& site : sites()) {
    for (const Expr& cell : cells_of(site)) {
      if (!mentions(cell, loop().name)) continue;
      ++(is_contiguous(cell, loop().name) ? strides.unit : strides.other);
      if (!is_contiguous(cell, loop().name) && cell->name != site.statement->array && is_settled(site, cell))
        ++strides.settled;
    }
  }
  return strides;
}

bool LoopView::is_settled(const Site& site, const Expr& cell) const {
  constexpr int64_t kLongLoop = 32;
  Nest long_loops = slice(site.loops, loops_.size());
  std::erase_if(long_loops,
                [&](const Loop* inner) { return scheduler_.likely_extent(site, inner->name) < kLongLoop; });
  return !long_loops.empty() && !mentions(cell, long_loops);
}

bool LoopView::runs_in_lockstep() const {
  const auto strays = [&](const Loop& inner) {
    return inner.marks.mapping != Mapping::Sequential || has_bounds_from(inner, {&loop()});
  };
  return !has_loop(loop().body, strays) && std::ranges::all_of(sites(), [](const Site& site) {
    return loads_in(conjunction(site.statement->conditions)).empty();
  });
}

}  // namespace tw
