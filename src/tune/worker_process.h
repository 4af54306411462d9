// A worker, as the tuner sees it: a process that is asked one thing at a time, within limits of time and
// memory. Whatever becomes of it, each question gets one answer.
#pragma once

#include <sys/types.h>

#include "support/files.h"
#include "tune/channel.h"

namespace tw::tune {

/// Writes the command that starts a worker, given the directory that it may write in.
using WorkerCommand = std::function<std::vector<std::string>(const std::filesystem::path& scratch)>;

class WorkerProcess {
 public:
  /// It has a process group of its own, with the compilers that it starts. The memory limit is for them all.
  WorkerProcess(const WorkerCommand& command, const Greeting& greeting, double memory_limit);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  /// Kills the group.
  ~WorkerProcess();

  void ask(const Message& question, double build_limit, double run_limit);
  /// Never waits. If the worker has died or broken a limit, the answer is a Result that says so, and the
  /// worker is of no more use. Throws an Error if it answers with a Failure.
  std::optional<Message> answer();

  /// While it is paused it takes no processor time, and its clock stands.
  void set_paused(bool is_paused);
  /// On the present question.
  [[nodiscard]] double seconds_spent(Phase phase) const { return clocks_.at(phase).spent; }
  [[nodiscard]] bool is_alive() const { return process_ > 0; }
  [[nodiscard]] const Channel& channel() const { return *channel_; }

 private:
  struct Clock {
    double limit = 0;
    double spent = 0;
  };

  void count_time();
  /// Gives the wait status.
  int end();
  Result end_with(Outcome outcome, const std::string& reason);
  Result explain_death();

  TemporaryDirectory scratch_;
  std::optional<Channel> channel_;
  pid_t process_ = 0;
  double memory_limit_;
  std::map<Phase, Clock> clocks_;
  Phase phase_ = Phase::SetUp;
  double counted_until_ = 0;
  double next_weighing_ = 0;
  bool is_paused_ = false;
};

}  // namespace tw::tune
