// The signals (mbarriers) of the running cluster.
//
// A phase gathers what its arrivals have seen, and passes that to those who wait for it. A signal is also the
// agent of the TMA loads that count towards it, so they are seen through the end of their phase and no
// sooner.
#pragma once

#include "sim/monitor.h"

namespace tw::sim {

class Signals {
 public:
  /// The end of a phase appends its waiting threads to `ready`. They then have to wait again.
  Signals(Monitor& monitor, std::deque<Thread*>& ready) : monitor_(monitor), ready_(ready) {}

  void clear() { signals_.clear(); }

  void initialise(const Thread& thread, int site, int64_t arrivals);
  /// Lets other blocks use the signals that `thread` has initialised.
  void fence(const Thread& thread);
  void arrive(const Thread& thread, int site, int rank, int64_t expected_bytes);
  void hold(Thread& thread, int site);
  /// If it returns false, the thread is left waiting.
  bool wait(Thread& thread, int site, int64_t parity);

  /// The agent for a TMA load that will `deliver` its bytes to the signal in the block of this rank.
  Agent agent(const Thread& thread, int site, int rank) { return find(thread, site, rank).agent; }
  void deliver(const Thread& thread, int site, int rank, int64_t bytes);

  /// "waits for phase 1 of full[0], which lacks ...".
  std::string describe_wait(const Thread& thread, int site);

 private:
  struct Phase {
    std::vector<Event> arrivals;
    bool has_copies = false;
    Time end = 0;
  };

  struct Signal {
    std::string name;
    Event initialisation;
    bool is_fenced = false;
    Agent agent = 0;
    int64_t arrivals = 0;  // that each phase needs
    int64_t number = 0;    // of the current phase
    int64_t missing_bytes = 0;
    std::array<Phase, 3> phases;  // the current one, and the two before
    Gathering gathering;
    SharedView passed_on;  // by the last phase
    std::vector<Thread*> waiting;
  };

  Signal& find(const Thread& thread, int site, int rank);
  void count_arrival(const Thread& thread, int site, Signal& signal);
  void end_phase_if_complete(Signal& signal);
  [[nodiscard]] bool has_seen_end(const Thread& thread, const Signal& signal, const Phase& phase) const;
  [[noreturn]] void refuse(SimulationFault::Kind kind, const Thread& thread, int site,
                           const std::string& name, const std::string& reason) const;

  Monitor& monitor_;
  std::deque<Thread*>& ready_;
  std::map<int64_t, Signal> signals_;  // by their place in the cluster's shared memory
};

}  // namespace tw::sim
