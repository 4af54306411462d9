#include "frontend/nesting.h"

#include <numeric>

#include "frontend/overlap.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

/// Whether `reader` wants an element of a temporary that `writer` fills only in a later iteration of the
/// loop.
bool reads_ahead(const Kernel& kernel, const Task& reader, const Task& writer, size_t depth) {
  const Access& write = writer.write();
  if (write.subscripts.empty() || !kernel.is(Role::Temporary, write.array) ||
      kernel.symbols.at(write.array).writers.size() > 1) {
    return false;
  }
  const auto is_ahead = [&](const Access& read) {
    return read.array == write.array &&
           overlaps_across({.task = &reader, .access = &read}, {.task = &writer, .access = &write}, depth,
                           writer.space->loops[depth].iname);
  };
  return std::ranges::any_of(reader.accesses, is_ahead) && writes_each_element_once(writer);
}

/// Whether `reader` uses a value that the next iteration of the loop may overwrite.
bool reads_fleeting_value(const Task& reader, const Task& writer, const std::string& iname) {
  const Access& write = writer.write();
  return std::ranges::none_of(write.subscripts,
                              [&](const Expr& subscript) { return mentions(subscript, iname); }) &&
         std::ranges::count(reader.accesses, write.array, &Access::array) > 0;
}

/// Orders the tasks that share `depth` loops. Those that want the same iname next form a group, which runs as
/// one loop if it waits for nothing else. Only if every group waits does a part of one go ahead.
class NestLevel {
 public:
  /// `tasks` are in rising order, so each comes after those it depends on.
  NestLevel(const Kernel& kernel, const std::vector<Task>& all, const std::vector<size_t>& tasks,
            size_t depth)
      : tasks_(tasks), members_(tasks.size()) {
    std::map<std::string, size_t> by_iname;
    for (size_t i = 0; i < tasks.size(); ++i) {
      const Task& task = all[tasks[i]];
      const std::vector<Range>& loops = task.space->loops;
      const size_t group = depth < loops.size()
                               ? by_iname.try_emplace(loops[depth].iname, groups_.size()).first->second
                               : groups_.size();
      if (group == groups_.size()) groups_.emplace_back();
      members_[i].group = group;
      groups_[group].remaining.insert(i);
      for (const size_t earlier : std::set(task.after.begin(), task.after.end())) {
        const auto found = std::ranges::lower_bound(tasks, earlier);
        if (*found != earlier) continue;
        const size_t source = found - tasks.begin();
        link(source, i,
             members_[source].group == group ? bond_in_loop(kernel, all[earlier], task, depth) : Bond::Apart);
      }
      if (members_[i].waiting_for.empty()) groups_[group].ready.insert(i);
    }
    for (const Group& group : groups_) offer(group);
  }

  /// The tasks of the next loop, or the next task that is in no further loop. Empty at the end.
  std::vector<size_t> next() {
    while (first_remaining_ < members_.size() && members_[first_remaining_].is_placed) ++first_remaining_;
    if (first_remaining_ == members_.size()) return {};
    const std::set<size_t> run = complete_.empty()
                                     ? part_of(group_to_split())
                                     : group_of(complete_.extract(complete_.begin()).value()).remaining;
    std::vector<size_t> tasks;
    for (const size_t member : run) {
      place(member, run);
      tasks.push_back(tasks_[member]);
    }
    for (const size_t member : run) {
      offer(group_of(member));
      for (const Link& link : members_[member].successors) offer(group_of(link.member));
    }
    return tasks;
  }

 private:
  /// Whether two dependent tasks must be in different loops, may be, or should not be.
  enum class Bond : uint8_t { Apart, Loose, Tight };

  struct Link {
    size_t member;
    Bond bond;
  };

  struct Member {
    size_t group = 0;
    std::vector<Link> predecessors, successors;
    std::set<size_t> waiting_for;
    bool is_placed = false;
  };

  struct Group {
    std::set<size_t> remaining;
    std::set<size_t> ready;                     // they wait for nothing
    std::set<std::pair<size_t, size_t>> waits;  // a member, and a task that must be placed before its loop
  };

  static Bond bond_in_loop(const Kernel& kernel, const Task& earlier, const Task& later, size_t depth) {
    const std::string& iname = earlier.space->loops[depth].iname;
    if (contains(earlier.statement.reduced, iname) || reads_ahead(kernel, later, earlier, depth))
      return Bond::Apart;
    return reads_fleeting_value(later, earlier, iname) ? Bond::Tight : Bond::Loose;
  }

  Group& group_of(size_t member) { return groups_[members_[member].group]; }

  void link(size_t earlier, size_t later, Bond bond) {
    members_[earlier].successors.push_back({later, bond});
    members_[later].predecessors.push_back({earlier, bond});
    members_[later].waiting_for.insert(earlier);
    if (bond == Bond::Apart) group_of(later).waits.emplace(later, earlier);
  }

  void offer(const Group& group) {
    if (group.waits.empty() && !group.remaining.empty()) complete_.insert(*group.remaining.begin());
  }

  void place(size_t member, const std::set<size_t>& run) {
    members_[member].is_placed = true;
    group_of(member).remaining.erase(member);
    group_of(member).ready.erase(member);
    for (const auto& [later, bond] : members_[member].successors) {
      members_[later].waiting_for.erase(member);
      group_of(later).waits.erase({later, member});
      if (members_[later].waiting_for.empty() && !run.contains(later)) group_of(later).ready.insert(later);
    }
  }

  /// A group that can start and that waits, by way of others, for itself. To split any other would be
  /// needless.
  const Group& group_to_split() {
    std::set<size_t> seen;
    size_t member = first_remaining_;
    while (seen.insert(members_[member].group).second) {
      member = group_of(member).waits.begin()->second;
      while (!members_[member].waiting_for.empty()) member = *members_[member].waiting_for.begin();
    }
    return group_of(member);
  }

  /// The members that can run now, less those whose values are wanted by one that cannot.
  [[nodiscard]] std::set<size_t> part_of(const Group& group) const {
    std::set<size_t> run = group.ready;
    std::map<size_t, size_t> arrived;
    for (const size_t member : run) {  // also reaches those that it adds, since they have higher numbers
      for (const auto& [later, bond] : members_[member].successors) {
        if (bond != Bond::Apart && ++arrived[later] == members_[later].waiting_for.size()) run.insert(later);
      }
    }
    std::set<size_t> kept = run;
    for (const size_t member : run) {
      for (const auto& [later, bond] : members_[member].successors) {
        if (bond == Bond::Tight && !run.contains(later)) hold_back(member, kept);
      }
    }
    return kept.empty() ? run : kept;
  }

  void hold_back(size_t first, std::set<size_t>& run) const {
    std::vector<size_t> pending{first};
    while (!pending.empty()) {
      const size_t member = pending.back();
      pending.pop_back();
      if (run.erase(member) == 0) continue;
      for (const Link& link : members_[member].successors) pending.push_back(link.member);
      for (const Link& link : members_[member].predecessors) {
        if (link.bond == Bond::Tight) pending.push_back(link.member);
      }
    }
  }

  const std::vector<size_t>& tasks_;
  std::vector<Member> members_;  // by position in `tasks_`
  std::vector<Group> groups_;
  std::set<size_t> complete_;  // the first remaining member of each group that waits for nothing
  size_t first_remaining_ = 0;
};

struct Arrangement {
  const Kernel& kernel;
  std::vector<Task>& tasks;
  std::vector<size_t> sequence;
  size_t loop_count = 0;

  void arrange(const std::vector<size_t>& together, size_t depth) {
    NestLevel level(kernel, tasks, together, depth);
    for (std::vector<size_t> run = level.next(); !run.empty(); run = level.next()) {
      if (tasks[run.front()].space->loops.size() == depth) {
        sequence.push_back(run.front());
        continue;
      }
      for (const size_t task : run) tasks[task].loop_ids.push_back(loop_count);
      ++loop_count;
      arrange(run, depth + 1);
    }
  }
};

}  // namespace

std::vector<Task> arrange_in_loops(const Kernel& kernel, std::vector<Task> tasks) {
  std::vector<size_t> all(tasks.size());
  std::iota(all.begin(), all.end(), 0);
  Arrangement arrangement{kernel, tasks};
  arrangement.arrange(all, 0);
  std::vector<Task> arranged;
  arranged.reserve(tasks.size());
  for (const size_t task : arrangement.sequence) {
    arranged.push_back(std::move(tasks[task]));
    arranged.back().after.clear();
  }
  return arranged;
}

}  // namespace tw::frontend
