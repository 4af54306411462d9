#include "measure/bench.h"

#include <atomic>
#include <cmath>
#include <future>
#include <thread>

#include "runtime/devices.h"
#include "runtime/host.h"
#include "runtime/runner.h"
#include "session/checked.h"
#include "support/algorithm.h"

namespace tw {
namespace {

struct Built {
  std::unique_ptr<Executable> executable;
  ErrorModel model;
  std::unique_ptr<Executable> checked;
  bool is_tuned = false;
  std::optional<double> trimmed_operations;
};

std::optional<double> operations_if_trimmed(const Plan& plan) {
  if (std::ranges::none_of(plan.schedule, [](const Step& step) { return step.words.front() == "trim"; }))
    return std::nullopt;
  const std::optional<Count> operations = count_work(plan.program).operations;
  return operations ? std::optional(operations->value) : std::nullopt;
}

/// Builds the variants in the background, one for each core at a time.
class Builds {
 public:
  explicit Builds(const BenchRequest& request) {
    for (const std::string& schedule : request.schedules) {
      tasks_.emplace_back([&] {
        const auto known = request.read_already.find(schedule);
        Variant variant =
            make_variant(request.program, request.target,
                         known != request.read_already.end() ? known->second : choose_schedule(schedule));
        Built built{.executable = build(variant),
                    .model = error_model_of(variant.plan),
                    .is_tuned = variant.is_tuned,
                    .trimmed_operations = operations_if_trimmed(variant.plan)};
        if (!request.is_checked) return built;
        add_checks(variant, request.program);
        built.checked = build(variant);
        return built;
      });
      results_.push_back(tasks_.back().get_future());
    }
    while (workers_.size() < std::min<size_t>(tasks_.size(), usable_cores())) {
      workers_.emplace_back([this] {
        for (size_t i = next_++; i < tasks_.size(); i = next_++) tasks_[i]();
      });
    }
  }

  void wait() { workers_.clear(); }
  /// Throws what its build threw.
  Built take(size_t variant) { return results_[variant].get(); }

 private:
  std::vector<std::packaged_task<Built()>> tasks_;
  std::vector<std::future<Built>> results_;
  std::atomic<size_t> next_ = 0;
  std::vector<std::jthread> workers_;
};

class Bench {
 public:
  explicit Bench(const BenchRequest& request)
      : request_(request),
        is_on_gpu_(runs_on_device(request.target)),
        is_timed_(is_on_gpu_ || request.target.backend == Backend::Cpu),
        stopwatch_(is_on_gpu_) {}

  BenchReport run() {
    // Compilers, cuBLAS's start and the reference all take a while, so they go side by side.
    std::future<void> peer =
        std::async(is_on_gpu_ ? std::launch::async : std::launch::deferred, [&] { find_peer(); });
    if (!is_on_gpu_) peer.wait();
    Builds builds(request_);
    Trial trial(request_.program, request_.binding, is_on_gpu_);
    peer.get();
    builds.wait();  // loading a module in another thread could spoil the capture of a graph

    report_.operations = trial.counts().operations.value_or(Count{});
    report_.bytes = trial.counts().bytes;
    if (report_.peer) try_peer(trial);
    for (size_t i = 0; i < request_.schedules.size(); ++i) {
      report_.variants.push_back({.schedule = request_.schedules[i]});
      executables_.emplace_back();
      attempt(i, [&] {
        Built built = builds.take(i);
        executables_[i] = std::move(built.executable);
        report_.variants[i].model = built.model;
        report_.variants[i].is_tuned = built.is_tuned;
        const bool skips_work = built.trimmed_operations.value_or(INFINITY) < report_.operations.value;
        report_.variants[i].operations =
            skips_work ? Count{*built.trimmed_operations, false} : report_.operations;
        if (built.checked)
          judge(
              i, trial, [&] { built.checked->run(trial.arguments(), stopwatch_.stream()); },
              " of the checked build");
        judge(
            i, trial, [&] { stopwatch_.run(call_of(i, trial)); }, "");
      });
    }
    if (is_timed_) time_survivors(trial);
    if (report_.peer) report_.peer->library.multiply = nullptr;
    if (is_emulated(request_.target))
      report_.warnings.emplace_back("these times are an emulator's, and say nothing of real hardware");
    return report_;
  }

 private:
  void find_peer() {
    if (!is_timed_) return drop_peer("this target is not timed");
    try {
      report_.peer = load_peer(request_.program, request_.target, stopwatch_.stream());
      append(report_.warnings, report_.peer->library.warnings);
    } catch (const Error& error) {
      drop_peer(error.what());
    }
  }

  void drop_peer(const std::string& why) {
    report_.why_no_peer = why;
    peer_call_.reset();
    report_.peer.reset();
  }

  void try_peer(Trial& trial) {
    try {
      peer_call_.emplace(*report_.peer, trial, stopwatch_, is_on_gpu_);
    } catch (const Error& error) {
      drop_peer(error.what());
    }
  }

  [[nodiscard]] Work call_of(size_t variant, const Trial& trial) const {
    return [&executable = *executables_[variant], &arguments = trial.arguments(),
            stream = stopwatch_.stream()] { executable.run(arguments, stream); };
  }

  void attempt(size_t variant, const std::function<void()>& action) {
    VariantResult& result = report_.variants[variant];
    try {
      action();
    } catch (const std::exception& error) {
      result.failure = error.what();
      result.timing.reset();
      try {
        if (is_on_gpu_) synchronize(stopwatch_.stream());
      } catch (const Error&) {
        fail("schedule {} left the GPU unusable for this process: {}", result.schedule, result.failure);
      }
    }
  }

  void judge(size_t variant, Trial& trial, const Work& run, std::string_view when) {
    const Verdict verdict = trial.check(run, report_.variants[variant].model);
    report_.variants[variant].verdict = verdict;
    if (!verdict.problem.empty()) fail("wrong result{}: {}", when, verdict.problem);
  }

  void time_survivors(Trial& trial) {
    std::vector<size_t> survivors;
    std::vector<Work> rivals;
    for (size_t i = 0; i < report_.variants.size(); ++i) {
      if (!report_.variants[i].failure.empty()) continue;
      survivors.push_back(i);
      rivals.push_back(call_of(i, trial));
    }
    if (survivors.empty()) return drop_peer("there is nothing to compare it with");
    if (peer_call_) rivals.emplace_back(std::cref(*peer_call_));

    measure_ceilings();
    const std::vector<Timing> timings =
        stopwatch_.compare(rivals, request_.rounds, [&] { trial.restore_updated_arrays(); });
    if (report_.peer) report_.peer->timing = timings.back();
    if (stopwatch_.was_disturbed()) {
      report_.warnings.emplace_back("idle threads kept spinning between samples (is OMP_WAIT_POLICY set?)");
    }
    for (size_t turn = 0; turn < survivors.size(); ++turn) {
      report_.variants[survivors[turn]].timing = timings[turn];
      attempt(survivors[turn], [&] {
        judge(
            survivors[turn], trial, [&] { stopwatch_.run_as_timed(rivals[turn]); }, " after repeated calls");
      });
    }
  }

  void measure_ceilings() {
    if (!request_.target.runner.empty()) return;  // the copy would have to travel there
    const bool uses_f64 = contains(float_types_of(request_.program), Type::F64);
    try {
      report_.peaks = measure_peaks(request_.target, uses_f64 ? Type::F64 : Type::F32, stopwatch_);
    } catch (const Error& error) {
      report_.warnings.push_back(fmt::format("the machine's peaks could not be measured: {}", error.what()));
    }
  }

  const BenchRequest& request_;
  bool is_on_gpu_;
  bool is_timed_;
  Stopwatch stopwatch_;
  BenchReport report_;
  std::optional<PeerCall> peer_call_;
  std::vector<std::unique_ptr<Executable>> executables_;
};

}  // namespace

BenchReport bench(const BenchRequest& request) {
  require_runnable(request.target);
  const DeviceScope device(request.target);
  return Bench(request).run();
}

}  // namespace tw
