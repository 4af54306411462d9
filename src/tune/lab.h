// One machine's workers. Orders go in and results come out, and nothing that a candidate does can hurt the
// caller.
//
//   order -> a builder (several at once) -> the examiner (one at a time) -> result
//
// While the examiner times a CPU, the builders and their compilers are stopped by a signal. So every core
// compiles whenever none is timed, and no batch waits for its slowest member. Beside a GPU they go on.
// A candidate that is source goes straight to an examiner of its own, which is confined.
#pragma once

#include <deque>

#include "tune/confinement.h"

namespace tw::tune {

struct LabOptions {
  std::filesystem::path program;  // `tilewright`, which is also the worker
  std::optional<int> builders;
  /// In bytes, for each worker. The default is a few GiB more than the arrays and their copies take.
  std::optional<double> memory_limit;
};

/// Only one thread may use it, and its workers end with that thread.
class Lab {
 public:
  /// Throws an Error if the target is no real machine, or is not here.
  Lab(Problem problem, LabOptions options);

  /// How many orders keep it busy.
  [[nodiscard]] int64_t capacity() const { return static_cast<int64_t>(builders_.size()) + 1; }
  [[nodiscard]] int64_t orders_in_hand() const;
  /// Whether work in this process would now disturb a timing.
  [[nodiscard]] bool needs_quiet() const { return examined_ && shares_processor_; }
  [[nodiscard]] const store::Setting& setting() const { return setting_; }

  /// A candidate with this code is a Duplicate from now on.
  void note_code(const std::string& code) { known_code_.insert(code); }
  /// A Duplicate in the place of a result whose code is known. Code that was worth running is known from now
  /// on.
  Result sifted(Result result);
  void submit(Order order) { waiting_.push_back({.order = std::move(order)}); }
  /// Works for up to `seconds`, and returns as soon as there are results. Throws an Error if a worker cannot
  /// be set up, as when the data do not suit the kernel.
  std::vector<Result> advance(double seconds);
  /// Drops all orders but the one that is being examined.
  void cancel_builds();
  void cancel_all();

  /// Cancels all orders first. Nothing if the worker dies, overruns by far, or `gives_up` says so.
  std::optional<Standings> compare(const Comparison& comparison, double time_limit,
                                   const std::function<bool()>& gives_up);

  /// Has to come before any candidate that is source. `libraries` are files that its worker has to load.
  /// Throws an Error if there is no confinement here.
  void allow_source(const std::vector<std::filesystem::path>& libraries);

 private:
  struct Job {
    Order order;
    Result result;
  };
  struct Builder {
    std::unique_ptr<WorkerProcess> process;
    std::optional<Job> job;
  };

  [[nodiscard]] std::unique_ptr<WorkerProcess> start_worker(bool examines, bool is_confined) const;
  void prepare_examiner(bool for_source);
  void start_jobs();
  void collect_builds(std::vector<Result>& results);
  void collect_examination(std::vector<Result>& results);
  [[nodiscard]] Result finished(Job job) const;
  void wait(double seconds) const;

  Problem problem_;
  LabOptions options_;
  store::Setting setting_;
  bool shares_processor_ = true;
  std::optional<Confinement> confinement_;
  std::set<std::string> known_code_;
  std::deque<Job> waiting_;
  std::vector<Builder> builders_;
  std::deque<Job> built_;
  std::optional<Job> examined_;
  std::unique_ptr<WorkerProcess> examiner_;
  bool examiner_is_confined_ = false;
};

}  // namespace tw::tune
