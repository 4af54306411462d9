#include "recipes/loops.h"

#include "analysis/footprint.h"
#include "support/algorithm.h"

namespace tw {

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
  std::set<std::string> arrays;
  for (const Site& site : sites()) {
    const Statement& statement = *site.statement;
    const bool has_partial_results = contains(statement.reduced, loop().name) && may_regroup(statement);
    if (has_partial_results || !arrays.insert(statement.array).second) continue;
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
    for (const Expr& cell : concat(loads_of(site), {target_of(*site.statement)})) {
      if (mentions(cell, loop().name)) ++(is_contiguous(cell, loop().name) ? strides.unit : strides.other);
    }
  }
  return strides;
}

}  // namespace tw
