#include "recipes/fusion.h"

#include "analysis/indices.h"
#include "recipes/contraction.h"
#include "recipes/sweep.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// Instructions and loads that hide behind a store and a load of memory.
constexpr int64_t kMostRepeatedCost = 40;
// One that is kept in a cache is only worth this many.
constexpr int64_t kMostRepeatedLocalCost = 4;
// Bounds on what fusing builds, which keep the proofs and the compilers quick.
constexpr size_t kMostNodes = 400;
constexpr size_t kMostStatements = 32;

using IsScheduled = std::function<bool(const std::string&)>;

bool is_array_definition(const Program& program, const Statement& statement) {
  return statement.reducer == Reducer::None && !statement.subscripts.empty() &&
         program.temporaries.contains(statement.array);
}

// How often inlining would work each element out, and how large the largest reader would be. Nothing if one
// of them takes an element many times, or at a place that data decides.
std::optional<std::pair<int64_t, size_t>> price_of_inlining(const Site& definition,
                                                            const std::vector<Site>& sites) {
  const Statement& statement = *definition.statement;
  int64_t repeats = 0;
  size_t largest = 0;
  for (const Access& access : accesses_to(statement.array, sites)) {
    if (access.site.statement == &statement) continue;
    const Nest own = slice(access.site.loops, scope_depth(statement.array, access.site.loops));
    const auto selects = [&](const Loop* loop) { return mentions(access.cell, loop->name); };
    if (!std::ranges::all_of(own, selects) || loads_in(access.cell).size() > 1 ||
        std::ranges::count_if(own, selects) > std::ssize(access.cell->operands)) {
      return std::nullopt;
    }
    ++repeats;
    largest = std::max(largest, count_nodes(access.site.statement->value));
  }
  return std::pair(repeats, largest + static_cast<size_t>(repeats) * count_nodes(statement.value));
}

void inline_cheap_arrays(Scheduler& scheduler, const IsScheduled& is_scheduled) {
  std::vector<std::string> ids;
  for (const Site& site : sites_in(scheduler.program().body)) {
    if (is_array_definition(scheduler.program(), *site.statement)) ids.push_back(site.statement->id);
  }
  for (const std::string& id : ids) {
    const std::vector<Site> sites = sites_in(scheduler.program().body);
    const Site definition = scheduler.site(id);
    const Statement& statement = *definition.statement;
    const auto is_in_scheduled_nest = [&](const Access& access) {
      return !access.site.loops.empty() &&
             std::ranges::any_of(sites_in(access.site.loops.front()->body),
                                 [&](const Site& site) { return is_scheduled(site.statement->id); });
    };
    const auto price = price_of_inlining(definition, sites);
    if (!price || price->second > kMostNodes ||
        std::ranges::any_of(accesses_to(statement.array, sites), is_in_scheduled_nest)) {
      continue;
    }
    const int64_t cost = cost_of(statement.value) + std::ssize(loads_in(statement.value));
    const bool is_local = scope_depth(statement.array, definition.loops) > 0 &&
                          LoopView(scheduler, {id, 0}).freedom() == Freedom::Independent;
    if ((price->first - 1) * cost <= (is_local ? kMostRepeatedLocalCost : kMostRepeatedCost))
      scheduler.try_add("inline {}", id);
  }
}

std::set<std::string> arrays_along(const LoopView& view) {
  std::set<std::string> arrays;
  for (const Site& site : view.sites()) {
    for (const Expr& cell : cells_of(site)) {
      if (mentions(cell, view.loop().name)) arrays.insert(cell->name);
    }
  }
  return arrays;
}

// How many independent loops nest directly from here on.
size_t free_depth(const Scheduler& scheduler, const Path& at) {
  return LoopView(scheduler, at).freedom() == Freedom::Independent ? sweep_at(scheduler, at).loops.size() : 0;
}

void fuse_siblings(Scheduler& scheduler, std::vector<Path> loops);

bool fuse_pair(Scheduler& scheduler, const Path& first, const Path& later) {
  const LoopView one(scheduler, first);
  const LoopView other(scheduler, later);
  const std::vector<Site> sites = concat(one.sites(), other.sites());
  const std::set<std::string> arrays = arrays_along(one);
  const auto is_shared = [&](const std::string& array) { return arrays.contains(array); };
  if (one.loop().begin != other.loop().begin || one.loop().end != other.loop().end ||
      sites.size() > kMostStatements || std::ranges::none_of(arrays_along(other), is_shared) ||
      one.freedom() == Freedom::Ordered || other.freedom() == Freedom::Ordered) {
    return false;
  }
  // Rows are worth finishing one at a time, but a map is not worth losing its inner loops.
  const bool are_maps =
      std::ranges::none_of(sites, [](const Site& site) { return site.statement->is_reduction(); });
  const size_t depth = std::min(free_depth(scheduler, first), free_depth(scheduler, later));
  const bool is_innermost = one.children().empty() && other.children().empty();
  if (depth == 0 && !is_innermost) return false;
  const std::string step =
      fmt::format("fuse {}.{} {}.{}", first.statement, one.loop().name, later.statement, other.loop().name);
  return !scheduler.attempt([&] {
    scheduler.add("{}", step);
    if (LoopView(scheduler, first).freedom() == Freedom::Ordered) Scheduler::abandon("");
    fuse_siblings(scheduler, LoopView(scheduler, first).children());
    if (free_depth(scheduler, first) < (are_maps ? depth : std::min<size_t>(depth, 1)))
      Scheduler::abandon("");
  });
}

void fuse_siblings(Scheduler& scheduler, std::vector<Path> loops) {
  for (size_t next = 1; next < loops.size();) {
    if (fuse_pair(scheduler, loops[next - 1], loops[next])) {
      loops.erase(loops.begin() + static_cast<ptrdiff_t>(next));
    } else {
      ++next;
    }
  }
  for (const Path& path : loops) fuse_siblings(scheduler, LoopView(scheduler, path).children());
}

}  // namespace

void fuse_nests(Scheduler& scheduler, const IsScheduled& is_scheduled) {
  inline_cheap_arrays(scheduler, is_scheduled);
  std::vector<Path> nests = loops_in(scheduler.program().body, 0);
  std::erase_if(nests, [&](const Path& path) {
    return std::ranges::any_of(LoopView(scheduler, path).sites(),
                               [&](const Site& site) { return is_scheduled(site.statement->id); });
  });
  fuse_siblings(scheduler, nests);
}

void inline_local_arrays(Scheduler& scheduler, const Path& owner) {
  const LoopView view(scheduler, owner);
  std::vector<std::string> ids;
  for (const Site& site : view.sites()) {
    if (is_array_definition(scheduler.program(), *site.statement) &&
        contains(view.loop().locals, site.statement->array))
      ids.push_back(site.statement->id);
  }
  for (const std::string& id : ids) {
    const auto price = price_of_inlining(scheduler.site(id), sites_in(scheduler.program().body));
    if (price && price->second <= kMostNodes) scheduler.try_add("inline {}", id);
  }
}

}  // namespace tw
