#include "sim/clock.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace tw::sim {
namespace {

void raise_to(std::vector<Time>& times, const std::vector<Time>& others) {
  const size_t count = others.size();
  if (times.size() < count) times.resize(count);
  Time* time = times.data();
  const Time* other = others.data();
  for (size_t i = 0; i < count; ++i) {
    if (time[i] < other[i]) time[i] = other[i];
  }
}

void raise_to(std::vector<Time>& times, Agent agent, Time time) {
  if (times.size() <= agent) times.resize(agent + 1);
  times[agent] = std::max(times[agent], time);
}

}  // namespace

void View::include(const View& other) {
  raise_to(seen, other.seen);
  raise_to(fenced, other.fenced);
  horizon = std::max(horizon, other.horizon);
}

void View::include(Agent agent, Time time) {
  raise_to(seen, agent, time);
}

void Observer::adopt(const SharedView& next) {
  view = next;
  horizon = std::max(horizon, next->horizon);
  seen = next->seen.data();
  seen_count = next->seen.size();
}

SharedView Gathering::close() {
  last_included = nullptr;
  return std::make_shared<View>(std::exchange(view, {}));
}

void Clock::synchronise() {
  launch_start_ = cluster_start_ = tick();
  cluster_starts_.clear();
}

void Clock::start_cluster(int threads) {
  cluster_start_ = tick();
  cluster_starts_.push_back(now_);
  agents_ = threads;
}

void Clock::reset(Observer& observer) const {
  observer.fenced_at = observer.horizon = 0;
  observer.has_memory_fence = false;
  observer.adopt(nothing_);
}

Agent Clock::add_agent() {
  if (agents_ == kNobody) fail("The simulator cannot run a cluster of over {} threads and signals.", kNobody);
  return static_cast<Agent>(agents_++);
}

Time Clock::tick() {
  if (now_ == std::numeric_limits<Time>::max()) {
    fail("The simulator cannot run more than {} blocks and arrivals at barriers.", now_);
  }
  return ++now_;
}

void Clock::release(const Observer& observer, Gathering& gathering) {
  if (observer.view != gathering.last_included) {
    gathering.view.include(*observer.view);
    gathering.last_included = observer.view;
  }
  gathering.view.include(observer.id, tick());
  gathering.view.horizon = std::max(gathering.view.horizon, observer.horizon);
  if (observer.fenced_at != 0) raise_to(gathering.view.fenced, observer.id, observer.fenced_at);
}

void Clock::acquire(Observer& observer, const SharedView& view) {
  if (observer.view != acquired_.from || view != acquired_.with) {
    auto both = std::make_shared<View>(*observer.view);
    both->include(*view);
    acquired_ = {observer.view, view, std::move(both)};
  }
  observer.adopt(acquired_.result);
}

void Clock::fence_proxy(Observer& observer) {
  if (observer.view != fenced_.from) {
    const std::vector<Time>& seen = observer.view->seen;
    fenced_ = {.from = observer.view, .result = std::make_shared<View>(View{seen, seen})};
  }
  observer.adopt(fenced_.result);
  observer.fenced_at = tick();
}

bool Clock::is_fenced(const Event& event, const Observer& observer) {
  const std::vector<Time>& fenced = observer.view->fenced;
  return (event.agent == observer.id && event.time < observer.fenced_at) ||
         (event.agent < fenced.size() && event.time < fenced[event.agent]);
}

int64_t Clock::clusters_before(const Event& event) const {
  return std::ranges::upper_bound(cluster_starts_, event.time) - cluster_starts_.begin() - 1;
}

}  // namespace tw::sim
