// Which accesses happen before which, by vector clocks.
//
// An *agent* is a thread of the running cluster, or something that works beside the threads: a signal stands
// for the TMA loads that count towards it, and there are agents for a thread's TMA stores and a warp's
// wgmmas. Each access is stamped with its agent and the time. A thread's View says, for each agent, before
// what time it has seen that agent's accesses. Barriers, signals and waits pass Views on, and nothing else
// does, so the order in which the simulator runs threads plays no part.
//
// Views are immutable, and threads that know the same share one: a barrier makes one View, not one a thread.
//
// Earlier launches precede everything, and other clusters of this launch nothing. The iterations of a shared
// loop count as the clusters of a launch, with one thread each.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

namespace tw::sim {

using Time = uint32_t;
/// The threads come first, by their number in the cluster.
using Agent = uint16_t;

/// Of an access that no thread can come to see, such as a copy that no wait has covered yet.
constexpr Agent kNobody = std::numeric_limits<Agent>::max();

/// One access. It is small because every element of memory remembers up to three.
struct Event {
  Time time = 0;  // 0 if there has been none
  int32_t site = 0;
  Agent thread = 0;  // that made or started it
  Agent agent = 0;

  bool operator==(const Event&) const = default;
};

/// Both lists are by agent, and count as 0 beyond their ends.
struct View {
  std::vector<Time> seen;
  std::vector<Time> fenced;  // seen by some thread before a proxy fence that has itself been seen
  Time horizon = 0;

  void include(const View& other);
  void include(Agent agent, Time time);
};

using SharedView = std::shared_ptr<const View>;

/// A thread, as the Clock knows it. It has seen its own accesses, whatever its View says.
struct Observer {
  Agent id = 0;
  Time fenced_at = 0;  // its last proxy fence
  /// It has seen all accesses before this time, of any block: it has taken a lock, or the like.
  Time horizon = 0;
  bool has_memory_fence = false;  // so that its atomics pass on what has happened
  SharedView view;
  const Time* seen = nullptr;  // view->seen, for the test that every access makes
  size_t seen_count = 0;

  void adopt(const SharedView& next);
};

/// What those who have arrived at a barrier or signal know between them.
struct Gathering {
  View view;
  SharedView last_included;

  /// Leaves the Gathering empty.
  SharedView close();
};

class Clock {
 public:
  /// Orders everything so far before everything to come, as each end of a launch does.
  void synchronise();
  void start_cluster(int threads);
  /// Makes `observer` know nothing of the present cluster.
  void reset(Observer& observer) const;
  Agent add_agent();

  /// Returns a time that is later than all events so far, and no later than any to come.
  Time tick();
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] Time cluster_start() const { return cluster_start_; }

  /// Adds what `observer` has seen and done.
  void release(const Observer& observer, Gathering& gathering);
  void acquire(Observer& observer, const SharedView& view);
  void fence_proxy(Observer& observer);

  /// Whether `event` happens before what `observer` does now. Where each block has its own memory, the events
  /// of other clusters are only left-overs.
  [[nodiscard]] bool precedes(const Event& event, const Observer& observer, bool memory_is_per_block) const {
    if (event.time < observer.horizon) return true;
    if (event.time < cluster_start_) return memory_is_per_block || event.time < launch_start_;
    return event.agent == observer.id ||
           (event.agent < observer.seen_count && event.time < observer.seen[event.agent]);
  }

  /// Whether a proxy fence lies between an event of this cluster and what `observer` does now.
  [[nodiscard]] static bool is_fenced(const Event& event, const Observer& observer);

  /// How many clusters of this launch ran before that of `event`.
  [[nodiscard]] int64_t clusters_before(const Event& event) const;

 private:
  /// The last View made from others. Neighbouring threads mostly ask for the same.
  struct Derivation {
    SharedView from;
    SharedView with;
    SharedView result;
  };

  Time now_ = 1;
  Time cluster_start_ = 1;
  Time launch_start_ = 1;
  std::vector<Time> cluster_starts_;
  int agents_ = 1;
  SharedView nothing_ = std::make_shared<View>();
  Derivation acquired_;
  Derivation fenced_;
};

}  // namespace tw::sim
