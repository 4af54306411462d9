// Instructions that threads execute together: barriers, and the collectives of warps and warp groups.
//
// A thread stops at one, and the last to come carries it out for all. Only barriers order memory accesses.
// Threads that stop at different instructions never meet, which ends in a deadlock.
#pragma once

#include "sim/monitor.h"

namespace tw::sim {

class Meetings {
 public:
  /// `threads` are those of a cluster. Whichever can go on are appended to `ready`.
  Meetings(Monitor& monitor, Team threads, int block_threads, std::deque<Thread*>& ready);

  [[nodiscard]] bool has_cluster_met() const { return has_cluster_met_; }
  /// Before each cluster.
  void reset();
  /// The thread has stopped at a collective instruction or at its exit.
  void attend(Thread& thread);
  /// Once no thread is ready: lets those go on that only paused, or whose Masked collective is complete.
  void settle();
  /// "waits at barrier 1".
  [[nodiscard]] std::string describe_wait(const Thread& thread) const;

 private:
  struct NamedBarrier {
    int expected = 0;
    int arrived = 0;
    Gathering gathering;
    std::vector<Team> waiting;
  };

  struct BlockState {
    std::map<int64_t, NamedBarrier> named;  // by number
    std::vector<int> registers;             // of a thread of each warp group
    int free_registers = 0;                 // likewise counted once for a warp group
    std::vector<Team> short_of_registers;
  };

  /// Counts `thread` in its team of `size`, and returns the team if all of it has now stopped at one code.
  Team gather(const Thread& thread, int size, std::vector<int>& counts);
  void run_warp(Team warp, const Code& code);
  void run_group(Team group, const Code& code);
  void synchronise(Team team);
  void pass_cluster_barrier();
  void arrive_at_named_barrier(Team warp, const Code& code);
  void set_registers(Team group, const Code& code);
  void wake(Team team);
  [[noreturn]] void refuse(const Thread& thread, const std::string& deed) const;

  Monitor& monitor_;
  Team threads_;
  int block_threads_;
  int warp_threads_;
  std::deque<Thread*>& ready_;
  std::vector<BlockState> blocks_;
  // How many have stopped in each team, at the place of its first thread.
  std::vector<int> in_warp_;
  std::vector<int> in_group_;
  std::vector<int> in_block_;
  int at_cluster_barrier_ = 0;
  bool has_cluster_met_ = false;
  int exited_ = 0;
  std::set<int> unsettled_warps_;  // by their first threads
  std::vector<Thread*> paused_;
};

}  // namespace tw::sim
