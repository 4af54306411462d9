// The one thread that uses the machine. It works through the queue of trials, in the tuner's workers, or in
// the simulator if the target is not here, and writes each result to the study. Whatever else needs the
// machine to itself, such as the tuner, runs on this thread too, and so nothing disturbs anything.
#pragma once

#include <atomic>
#include <future>
#include <thread>

#include "server/trial_queue.h"
#include "server/yardstick.h"
#include "tune/lab.h"

namespace tw::server {

struct TimingPlan {
  tune::Problem problem;
  std::filesystem::path study;
  store::Id setting = 0;
  bool is_simulated = false;
  std::filesystem::path program;
  double trial_limit = 0;  // seconds, for a trial that nobody asked for
};

class Timekeeper {
 public:
  explicit Timekeeper(TimingPlan plan);
  Timekeeper(const Timekeeper&) = delete;
  Timekeeper& operator=(const Timekeeper&) = delete;
  ~Timekeeper() { close(); }

  TrialQueue& queue() { return queue_; }
  /// The peer and the peaks are measured afresh.
  void renew_yardstick() { renews_ = true; }
  [[nodiscard]] bool has_tried_peaks() const { return has_tried_peaks_; }
  /// Why the last attempt to time anything has failed. Empty if it has not.
  [[nodiscard]] std::string trouble() const;

  /// Trials wait until it is done. It has to return soon after `is_closing`.
  std::future<void> run_alone(std::function<void(store::Study&)> task);
  [[nodiscard]] bool is_closing() const { return is_closing_; }
  /// Returns when the thread and its workers have ended.
  void close();

 private:
  using Task = std::packaged_task<void(store::Study&)>;
  /// The fastest of the variants that beat the roofline.
  struct Record {
    std::string schedule;
    double seconds = 0;
  };

  void work();
  void take_turn();
  std::optional<Task> take_task();
  [[nodiscard]] bool is_wanted_elsewhere() const;
  void set_trouble(std::string trouble);

  bool has_new_record();
  void measure_peaks_and_work();
  void measure_peer();
  void time_some();
  void simulate_one();
  /// Of the next in the queue that is still worth a trial.
  std::optional<std::pair<TrialQueue::Ticket, std::string>> take_schedule(size_t most_in_hand);
  [[nodiscard]] double limit_for(const TrialQueue::Ticket& ticket) const;
  void record(tune::Result result);
  tune::Lab& lab();

  const TimingPlan plan_;
  TrialQueue queue_;
  std::atomic<bool> is_closing_ = false;
  std::atomic<bool> renews_ = false;
  std::atomic<bool> has_tried_peaks_ = false;
  mutable std::mutex mutex_;
  std::deque<Task> tasks_;
  std::string trouble_;

  // The thread's own.
  store::Study study_;
  std::optional<tune::Lab> lab_;
  Yardstick yardstick_;
  bool is_peer_due_ = true;
  double yardstick_time_ = 0;
  double last_trial_time_ = 0;
  store::Id last_trial_ = 0;  // that `has_new_record` has seen
  std::optional<Record> record_;
  std::optional<double> held_up_since_;

  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace tw::server
