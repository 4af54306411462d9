#include "sim/copies.h"

namespace tw::sim {
namespace {

using Fault = SimulationFault::Kind;

void stamp_destination(Monitor& monitor, const Thread& thread, const PendingCopy& copy, Agent agent) {
  Memory& to = *monitor.region_of(copy.source_site + 1).memory;
  const Event write = monitor.event(thread, copy.source_site + 1, agent);
  for (int64_t at = copy.destination.begin; at < copy.destination.end; at += 1 << to.cell_shift) {
    to.writes[at >> to.cell_shift] = write;
  }
}

// The copy may have read and written at any moment until now.
void finish(Monitor& monitor, const Thread& thread, const PendingCopy& copy, Agent agent) {
  const std::vector<Site>& sites = monitor.bytecode().sites;
  const Memory& from = *monitor.region_of(copy.source_site).memory;
  int64_t address = copy.source.begin;
  for (const Event& before : copy.source_writes) {
    const Event& write = from.writes[address >> from.cell_shift];
    if (write != before) {
      monitor.raise(Fault::Race,
                    fmt::format("{} writes {} in {} while {} is copying it asynchronously in {}.",
                                monitor.describe_actor(write),
                                monitor.region_of(write.site).element_at(address), sites[write.site].owner,
                                monitor.describe_actor(thread), sites[copy.source_site].owner));
    }
    address += 1 << from.cell_shift;
  }
  monitor.read(thread, monitor.event(thread, copy.source_site, agent), copy.source);
  stamp_destination(monitor, thread, copy, agent);
}

void see(Clock& clock, Team team, Agent agent, Time time) {
  const auto news = std::make_shared<View>();
  news->include(agent, time);
  const SharedView view = news;
  for (Thread& thread : team) clock.acquire(thread, view);
}

}  // namespace

void start_copy(Monitor& monitor, Thread& thread, int source_site) {
  const Site& source = monitor.bytecode().sites[source_site];
  const Region& region = monitor.region_of(source_site);
  const int64_t count = source.lane_count ? thread.integer(*source.lane_count) : 0;
  if (count < 0 || count > std::ssize(source.lanes)) {
    const std::string elements = fmt::format("{} elements of {}", count, region.name);
    monitor.raise(Fault::OutOfBounds, fmt::format("{}, but this copy moves from 0 to {}.",
                                                  monitor.describe(thread, source_site, "copies", elements),
                                                  source.lanes.size()));
  }
  ensure(monitor.region_of(source_site + 1).memory->is_per_block,
         "an asynchronous copy must go to shared memory");

  PendingCopy copy{.group = thread.unfinished.open_group, .source_site = source_site};
  copy.source = monitor.load(thread, source_site);
  if (copy.source.begin < copy.source.end)
    monitor.check_alignment(thread, source_site, copy.source.begin, "reads");
  copy.destination = monitor.store(thread, source_site + 1);

  const Memory& from = *region.memory;
  for (int64_t at = copy.source.begin; at < copy.source.end && from.is_watched; at += 1 << from.cell_shift) {
    copy.source_writes.push_back(from.writes[at >> from.cell_shift]);
  }
  stamp_destination(monitor, thread, copy, kNobody);
  thread.unfinished.copies.push_back(std::move(copy));
}

void wait_for_copies(Monitor& monitor, Thread& thread, int64_t pending_groups) {
  Unfinished& unfinished = thread.unfinished;
  const int64_t first_left = unfinished.open_group - pending_groups;
  Time held_until = 0;
  for (auto& held = unfinished.held_copies; !held.empty() && held.front().first < first_left;
       held.pop_front()) {
    held_until = held.front().second;
  }
  if (held_until != 0) see(monitor.clock(), {&thread, 1}, unfinished.held_copies_agent, held_until);
  for (auto& copies = unfinished.copies; !copies.empty() && copies.front().group < first_left;
       copies.pop_front()) {
    finish(monitor, thread, copies.front(), thread.id);
  }
}

void hand_over_copies(Monitor& monitor, Thread& thread, Gathering& gathering) {
  Unfinished& unfinished = thread.unfinished;
  Clock& clock = monitor.clock();
  if (unfinished.held_copies_agent == kNobody) unfinished.held_copies_agent = clock.add_agent();
  for (const PendingCopy& copy : unfinished.copies) {
    finish(monitor, thread, copy, unfinished.held_copies_agent);
    auto& held = unfinished.held_copies;
    if (held.empty() || held.back().first != copy.group) held.emplace_back(copy.group, 0);
    held.back().second = clock.tick();
  }
  unfinished.copies.clear();
  gathering.view.include(unfinished.held_copies_agent, clock.now());
}

Agent agent_of(Clock& clock, Queue& queue) {
  if (queue.agent == kNobody) queue.agent = clock.add_agent();
  return queue.agent;
}

Time wait_for_queue(Clock& clock, Queue& queue, int64_t pending_groups, Team team) {
  const int64_t finished = std::ssize(queue.commits) - pending_groups;
  if (finished <= 0) return 0;
  const Time time = queue.commits[finished - 1];
  queue.commits.erase(queue.commits.begin(), queue.commits.begin() + finished);
  if (queue.agent != kNobody) see(clock, team, queue.agent, time);
  return time;
}

}  // namespace tw::sim
