#include "queues/simulate/residency.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::queues::simulate {
namespace {

void set_residence(Process& process, double from) {
  for (Ring& ring : process.rings) ring.resident_from = from;
}

/// A list that fits is loaded once. Otherwise each turn takes the next queues until the slots or the VMIDs
/// run out, and lasts a quantum whether they have work or not. The newest process comes first.
class Runlist final : public Residency {
 public:
  explicit Runlist(const Scenario& scenario)
      : scenario_(scenario), entries_(scenario.layout.processes * scenario.queues()) {}

  double update(double now, std::vector<Process>& processes) override {
    if (now < turn_end_) return turn_end_;
    for (Process& process : processes) set_residence(process, kNever);
    const double loaded = is_fresh_ ? now : now + scenario_.constants.remap;
    std::set<int> vmids;
    int taken = 0;
    for (; taken < std::min(entries_, scenario_.gpu.slots); ++taken, next_ = (next_ + 1) % entries_) {
      const int process = scenario_.layout.processes - 1 - next_ / scenario_.queues();
      vmids.insert(process);
      if (std::ssize(vmids) > scenario_.gpu.process_limit) break;
      const int queue = next_ % scenario_.queues();
      if (queue < scenario_.rings()) processes[process].rings[queue].resident_from = loaded;
    }
    is_fresh_ = false;
    return turn_end_ = taken == entries_ ? kNever : loaded + scenario_.constants.quantum;
  }

  void restart(double time) override {
    next_ = 0;
    turn_end_ = time;
    is_fresh_ = true;
  }

 private:
  const Scenario& scenario_;
  int entries_;
  int next_ = 0;
  double turn_end_ = 0;
  bool is_fresh_ = true;
};

/// Processes with work queue for a few seats. A seat is given up to one that waits as soon as its holder has
/// no work, or has had its turn.
class Seats final : public Residency {
 public:
  struct Terms {
    int seats = 1;
    double turn = kNever;
    double idle_switch = 0;
    double preempting_switch = 0;  // of a process that fills the device; less of it has less to save
    double device_share = 0;       // of one kernel
  };

  explicit Seats(const Terms& terms) : terms_(terms) {}

  double update(double now, std::vector<Process>& processes) override {
    for (int process = 0; process < std::ssize(processes); ++process) {
      const bool is_seated = processes[process].rings.front().resident_from != kNever;
      if (!is_seated && processes[process].busy_rings() > 0 && !contains(waiting_, process))
        waiting_.push_back(process);
    }
    const auto turn_end = [&](int process) {
      return processes[process].rings.front().resident_from + terms_.turn;
    };
    while (!waiting_.empty()) {
      double delay = 0;
      if (std::ssize(seated_) == terms_.seats) {
        auto leaver =
            std::ranges::find_if(seated_, [&](int process) { return processes[process].busy_rings() == 0; });
        if (leaver == seated_.end()) leaver = seated_.begin();
        const int busy_rings = processes[*leaver].busy_rings();
        if (busy_rings > 0 && now < turn_end(*leaver)) return turn_end(*leaver);
        delay = std::lerp(terms_.idle_switch, terms_.preempting_switch,
                          std::min(1.0, busy_rings * terms_.device_share));
        set_residence(processes[*leaver], kNever);
        if (busy_rings > 0) waiting_.push_back(*leaver);
        seated_.erase(leaver);
      }
      seated_.push_back(waiting_.front());
      waiting_.pop_front();
      set_residence(processes[seated_.back()], now + delay);
    }
    return kNever;
  }

 private:
  Terms terms_;
  std::vector<int> seated_;  // the longest there first
  std::deque<int> waiting_;
};

}  // namespace

int Process::busy_rings() const {
  return static_cast<int>(
      std::ranges::count_if(rings, [](const Ring& ring) { return !ring.clients.empty(); }));
}

std::unique_ptr<Residency> residency_for(const Scenario& scenario, Rules::Residency kind) {
  const Constants& constants = scenario.constants;
  switch (kind) {
    case Rules::Residency::Runlist: return std::make_unique<Runlist>(scenario);
    case Rules::Residency::OnDemand: {
      const int seats = std::clamp(scenario.gpu.slots / scenario.rings(), 1, scenario.gpu.process_limit);
      return std::make_unique<Seats>(
          Seats::Terms{seats, constants.quantum, constants.remap, constants.remap});
    }
    case Rules::Residency::TimeSlices:
      return std::make_unique<Seats>(Seats::Terms{1, constants.time_slice, constants.idle_switch,
                                                  constants.preempting_switch,
                                                  scenario.workload.device_share});
    case Rules::Residency::Unlimited: return std::make_unique<Seats>(Seats::Terms{scenario.layout.processes});
  }
  bug("an unknown residency");
}

}  // namespace tw::queues::simulate
