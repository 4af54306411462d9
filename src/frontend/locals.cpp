#include "frontend/locals.h"

#include "analysis/projection.h"
#include "analysis/solver.h"
#include "frontend/overlap.h"
#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

// Past this many pairs of a write and a read that need the solver, a temporary stays global, which is always
// right.
constexpr size_t kMostPairs = 2000;

class HomeFinder {
 public:
  HomeFinder(const Uses& uses, const std::map<std::string, size_t>& last_writes)
      : uses_(uses), last_writes_(last_writes) {}

  size_t find_depth() {
    const Task& first = *uses_.front().task;
    size_t depth = shared_depth(first, *uses_.back().task);
    for (const Uses& group : separate(uses_)) {
      const Uses writes = writes_in(group);
      std::map<std::vector<Expr>, const Task*> sure_writes;  // the outermost so far, by subscripts
      for (const Use& use : group) {
        const auto sure = sure_writes.find(use.access->subscripts);
        if (sure != sure_writes.end() &&
            shared_depth(*sure->second, *use.task) == sure->second->loop_ids.size())
          continue;
        if (!use.access->is_write) {
          depth = depth_for(use, writes, depth);
        } else if (use.task->statement.conditions.empty() &&
                   std::ranges::all_of(use.access->subscripts, is_understood)) {
          sure_writes[use.access->subscripts] = use.task;
        }
      }
    }
    return depth;
  }

 private:
  /// The greatest depth, up to `most`, at which the read gets no value from another iteration.
  size_t depth_for(const Use& read, const Uses& writes, size_t most) {
    size_t untouched = 0;
    const auto is_carried = [&](const Use& write) {
      return overlaps_across(write, read, untouched, read.space().loops[untouched].iname);
    };
    if (writes.size() > 1) pairs_ += writes.size();
    if (writes.size() > 1 && pairs_ > kMostPairs) return 0;
    while (untouched < most && std::ranges::none_of(writes, is_carried)) ++untouched;
    size_t depth = most;
    while (depth > untouched && !blaming(read.access->at, [&] { return is_covered(read, writes, depth); }))
      --depth;
    return depth;
  }

  /// Whether the element has surely been written since the `depth` outermost loops began their iteration.
  [[nodiscard]] bool is_covered(const Use& read, const Uses& writes, size_t depth) const {
    std::vector<Expr> uncovered = read.space().facts;
    for (const Expr& guard : read.access->guards) uncovered.push_back(simplify(guard));
    for (const Use& write : writes) {
      const size_t shared = shared_depth(*write.task, *read.task);
      for (size_t same = depth; same < shared + (write.position < read.position ? 1 : 0); ++same) {
        uncovered.push_back(negation(has_written(write, read, same, same < shared)));
      }
    }
    return !is_satisfiable(uncovered);
  }

  /// A condition under which `write` has written the read's element while the `same` outermost loops were in
  /// their present iteration, and, if `earlier` is set, the next loop was in an earlier one.
  [[nodiscard]] Expr has_written(const Use& write, const Use& read, size_t same, bool earlier) const {
    const std::vector<Range>& loops = write.space().loops;
    std::vector<Expr> conditions = write.task->statement.conditions;
    std::set<std::string> hidden;
    Substitution other_iteration;
    for (size_t depth = same; depth < loops.size(); ++depth) {
      append(conditions, bounds_of(loops[depth]));
      hidden.insert(primed(loops[depth].iname));
      other_iteration[loops[depth].iname] = var(primed(loops[depth].iname));
    }
    for (Expr& condition : conditions) condition = substitute(condition, other_iteration);
    for (size_t axis = 0; axis < read.access->subscripts.size(); ++axis) {
      conditions.push_back(
          equal(substitute(write.access->subscripts[axis], other_iteration), read.access->subscripts[axis]));
    }
    if (earlier) conditions.push_back(less(var(primed(loops[same].iname)), var(loops[same].iname)));

    const auto is_exact = [&](const Expr& condition) {
      return hidden.empty() ? keeps_its_value(condition, write.position) : is_understood(condition);
    };
    return std::ranges::all_of(conditions, is_exact) ? conjunction(project(conditions, hidden))
                                                     : boolean(false);
  }

  /// Whether no task from `position` on writes an array that `expr` reads.
  [[nodiscard]] bool keeps_its_value(const Expr& expr, size_t position) const {
    return std::ranges::all_of(loads_in(expr), [&](const Expr& element) {
      const auto last = last_writes_.find(element->name);
      return last == last_writes_.end() || last->second < position;
    });
  }

  const Uses& uses_;
  const std::map<std::string, size_t>& last_writes_;
  size_t pairs_ = 0;
};

Home home_at(size_t depth, const Uses& uses) {
  const Use& first = uses.front();
  Home home{.depth = depth, .loop_id = depth > 0 ? first.task->loop_ids[depth - 1] : 0};
  for (size_t axis = 0; axis < first.access->subscripts.size(); ++axis) {
    const Expr& subscript = first.access->subscripts[axis];
    const bool is_outer_loop =
        subscript->op == Op::Var && first.space().depth_of(subscript->name).value_or(depth) < depth;
    const auto agrees = [&](const Use& use) { return use.access->subscripts[axis] == subscript; };
    home.drops_axis.push_back(is_outer_loop && std::ranges::all_of(uses, agrees));
  }
  return home;
}

}  // namespace

Homes find_homes(const Kernel& kernel, const std::vector<Task>& tasks) {
  std::map<std::string, size_t> last_writes;
  for (size_t i = 0; i < tasks.size(); ++i) last_writes[tasks[i].statement.array] = i;
  Homes homes;
  for (const auto& [array, uses] : uses_by_array(tasks)) {
    if (kernel.is(Role::Array, array)) continue;
    const Task& first = *uses.front().task;
    const bool is_lifted = !kernel.symbols.contains(array);
    homes[array] = home_at(is_lifted ? first.loop_ids.size() - first.statement.reduced.size()
                                     : HomeFinder(uses, last_writes).find_depth(),
                           uses);
  }
  return homes;
}

std::vector<Expr> remaining_axes(const std::vector<Expr>& all, const Home& home) {
  std::vector<Expr> remaining;
  for (size_t axis = 0; axis < all.size(); ++axis) {
    if (!home.drops_axis[axis]) remaining.push_back(all[axis]);
  }
  return remaining;
}

}  // namespace tw::frontend
