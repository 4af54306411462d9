#include "recipes/plain.h"

#include "analysis/footprint.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// Below this many statement instances, waking a CPU's threads costs more than they save.
constexpr double kLeastParallelWork = 32768;
// Enough iterations for each thread that the last few do not matter.
constexpr double kTasksOfAThread = 16;

class Plain {
 public:
  Plain(Scheduler& scheduler, const std::string& statement) : scheduler_(scheduler) {
    for (const Site& site : sites_in(scheduler.site(statement).loops.front()->body))
      ids_.push_back(site.statement->id);
  }

  std::string schedule() {
    for (const std::string& id : ids_) share_out(id);
    if (!scheduler_.target().is_gpu) {
      for (const std::string& id : ids_) vectorize(id);
    }
    std::vector<std::string> parts;
    if (!shared_.empty()) parts.push_back("threads over " + listing(shared_, "and"));
    if (!vectorized_.empty()) parts.push_back("vectors along " + listing(vectorized_, "and"));
    return fmt::format("{}{}", parts.empty() ? "sequential" : join(parts, ", "),
                       shared_.empty() ? " (" + why_sequential_ + ")" : "");
  }

 private:
  [[nodiscard]] std::optional<Conflict> conflict_in(const Site& site, size_t depth) const {
    return carried_conflict(scheduler_.program(), *site.loops[depth], slice(site.loops, 0, depth));
  }

  [[nodiscard]] double work_in(const Site& site, size_t depth) const {
    double work = 0;
    for (const Site& inner : sites_in(site.loops[depth]->body, slice(site.loops, 0, depth + 1))) {
      double instances = 1;
      for (const Loop* loop : slice(inner.loops, depth))
        instances *= static_cast<double>(scheduler_.likely_extent(inner, loop->name));
      work += instances;
    }
    return work;
  }

  // The independent loops from `depth` inward that nest directly, as many as the machine can use.
  [[nodiscard]] Nest independent_chain(const Site& site, size_t depth) const {
    const Target& target = scheduler_.target();
    Nest chain{site.loops[depth]};
    auto tasks = static_cast<double>(scheduler_.likely_extent(site, chain.back()->name));
    for (size_t next = depth + 1; next < site.loops.size(); ++next) {
      const Loop& loop = *site.loops[next];
      const bool enough =
          !target.is_gpu && (tasks >= kTasksOfAThread * target.threads || next + 1 == site.loops.size());
      const Expr bounds = less(loop.begin, loop.end);
      if (enough || chain.back()->body.size() > 1 || !chain.back()->locals.empty() ||
          !loads_in(bounds).empty() || (!target.is_gpu && mentions(bounds, chain)) ||
          conflict_in(site, next)) {
        break;
      }
      chain.push_back(&loop);
      tasks *= static_cast<double>(scheduler_.likely_extent(site, loop.name));
    }
    return chain;
  }

  void share_out(const std::string& id) {
    const Target& target = scheduler_.target();
    const Site site = scheduler_.site(id);
    if (std::ranges::any_of(site.loops,
                            [](const Loop* loop) { return loop->marks.mapping != Mapping::Sequential; }))
      return;
    for (size_t depth = 0; depth < site.loops.size(); ++depth) {
      if (!target.is_gpu && (target.threads == 1 || work_in(site, depth) < kLeastParallelWork)) {
        if (why_sequential_.empty())
          why_sequential_ =
              target.threads == 1 ? "one thread was asked for" : "there is too little work for threads";
        return;
      }
      if (const auto conflict = conflict_in(site, depth)) {
        if (why_sequential_.empty()) why_sequential_ = conflict->describe({site.loops[depth]->name});
        continue;
      }
      const Nest chain = independent_chain(site, depth);
      const std::vector<std::string> names = names_of(chain);
      const std::vector<std::string> dense = names_of(in_memory_order(chain, stored_cell(*chain.back())));
      const bool uneven = has_loop(chain.back()->body, [&](const Loop& loop) {
        return mentions(extent_of(loop), chain) || !loads_in(extent_of(loop)).empty();
      });
      // Neighbouring threads of a GPU should store neighbouring elements.
      const bool reordered = target.is_gpu && dense != names &&
                             scheduler_.try_add("reorder {}", scheduler_.references(id, dense));
      const bool dynamic = uneven && !target.is_gpu && chain.back()->body.front().loop() != nullptr;
      if (scheduler_.try_add("parallel {}{}", scheduler_.references(id, reordered ? dense : names),
                             dynamic ? " dynamic" : "")) {
        for (const std::string& name : names) append_unique(shared_, name);
      }
      return;
    }
  }

  // The last element with subscripts that the loop's body stores.
  static Expr stored_cell(const Loop& loop) {
    Expr cell;
    for (const Site& site : sites_in(loop.body)) {
      if (!cell || !site.statement->subscripts.empty()) cell = target_of(*site.statement);
    }
    return cell;
  }

  [[nodiscard]] bool is_dense_in(const Site& site, size_t depth) const {
    const Loop& loop = *site.loops[depth];
    if (has_loop(loop.body, [&](const Loop& inner) {
          return inner.marks.lanes > 1 || inner.marks.mapping != Mapping::Sequential ||
                 mentions(less(inner.begin, inner.end), loop.name);
        })) {
      return false;
    }
    return std::ranges::all_of(sites_in(loop.body), [&](const Site& inner) {
      return loads_in(conjunction(inner.statement->conditions)).empty() &&
             std::ranges::all_of(accesses_of(inner), [&](const Access& access) {
               return (!mentions(access.cell, loop.name) || is_contiguous(access.cell, loop.name)) &&
                      loads_in(access.cell).size() == 1;
             });
    });
  }

  void vectorize(const std::string& id) {
    const Site site = scheduler_.site(id);
    if (std::ranges::any_of(site.loops, [](const Loop* loop) { return loop->marks.lanes > 1; })) return;
    for (size_t depth = site.loops.size(); depth-- > 0;) {
      const std::string name = site.loops[depth]->name;
      int widest = 4;
      for (const Site& inner : sites_in(site.loops[depth]->body)) {
        visit(inner.statement->value, [&](const Expr& node) {
          widest = std::max(widest, node->type == Type::Index ? 1 : bytes_of(node->type));
        });
      }
      const int lanes = scheduler_.target().cpu.vector_bytes / widest;
      if (scheduler_.likely_extent(site, name) < lanes || !is_dense_in(site, depth) ||
          conflict_in(site, depth))
        continue;
      if (scheduler_.try_add("vectorize {} {}", scheduler_.reference(id, name), lanes))
        append_unique(vectorized_, name);
      return;
    }
  }

  Scheduler& scheduler_;
  std::vector<std::string> ids_;
  std::vector<std::string> shared_;
  std::vector<std::string> vectorized_;
  std::string why_sequential_;
};

}  // namespace

std::string schedule_plainly(Scheduler& scheduler, const std::string& statement) {
  return Plain(scheduler, statement).schedule();
}

}  // namespace tw
