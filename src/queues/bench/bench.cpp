#include "queues/bench/bench.h"

#include <cmath>

#include "queues/bench/passes.h"
#include "support/algorithm.h"

namespace tw::queues::bench {
namespace {

/// A p99 needs more requests than a rate does.
constexpr double kNeighbourPasses = 2.5;

/// Whether the mean request of one client alone took far longer than the usual one.
bool is_disturbed(const Scaling& scaling) {
  return scaling.alone().requests_per_second * scaling.alone().latency.p50 < 0.8;
}

/// Reading the clock costs much where a kernel's loops turn quickly.
std::optional<std::string> heartbeat_warning(const Scaling& scaling) {
  constexpr double kMostSlowdown = 2;
  const Measurement& alone = scaling.measurements.front();
  const double slowdown = alone.service.requests_per_second / alone.beating_requests_per_second;
  if (!alone.overlap || slowdown < kMostSlowdown) return std::nullopt;
  return fmt::format(
      "{} ran {:.1f} times slower while it read the clock, so its overlap and its timeline are those of a "
      "longer kernel; its rates and latencies are not affected",
      scaling.name, slowdown);
}

class Bench {
 public:
  explicit Bench(const BenchRequest& request)
      : request_(request), report_{.machine = machine_of(request.target), .focus = request.sweep.focus} {}

  BenchReport run() && {
    const std::vector<Arrangement> scaling = scaling_arrangements(request_.sweep, report_.machine);
    const std::vector<Arrangement> neighbours = neighbour_arrangements(request_.sweep);
    size_t done = 0;
    const auto announce = [&](const Arrangement& arrangement) {
      if (request_.on_progress) request_.on_progress(done++, scaling.size() + neighbours.size(), arrangement);
    };
    announce(scaling.front());
    measure_alone();
    add_warnings();
    if (request_.target.backend == Backend::Cuda && report_.machine.has_mps != true) measure_switching();
    for (size_t i = 1; i < scaling.size(); ++i) {
      announce(scaling[i]);
      measure_scaling(scaling[i]);
    }
    for (const Arrangement& arrangement : neighbours) {
      announce(arrangement);
      report_.neighbours.push_back(measure_neighbours(arrangement));
    }
    return std::move(report_);
  }

 private:
  /// One for each process. `clients` are those of all.
  [[nodiscard]] std::vector<Setup> setups_of(const Arrangement& arrangement,
                                             const std::vector<ClientSetup>& clients) const {
    // An AMD card that the tables lack has no spelling, and HIP's code is for the card at hand anyway.
    Setup common{.target = request_.target.backend == Backend::Hip ? "hip" : to_string(request_.target),
                 .threads = request_.target.threads,
                 .users_kernel = request_.users_kernel};
    if (arrangement.variation == Variation::Setting)
      common.environment[arrangement.variable] = std::to_string(arrangement.value);
    std::vector<Setup> setups(arrangement.layout.processes, common);
    for (size_t i = 0; i < clients.size(); ++i)
      setups[i / arrangement.layout.streams].clients.push_back(clients[i]);
    return setups;
  }

  void measure(Crew& crew, std::vector<Workload> workloads, double seconds, Measurement& measurement) {
    Load load{.workloads = std::move(workloads), .seconds = seconds};
    const Layout& layout = measurement.arrangement.layout;
    for (int client = 0; client < layout.clients(); ++client)
      load.process_of.push_back(client / layout.streams);
    time_pass(crew, load, measurement);
    trace_pass(crew, load, clock_.value(), measurement);
  }

  /// Nothing if `action` succeeds.
  static std::optional<Failure> failure_of(const std::function<void()>& action) {
    try {
      action();
    } catch (const Unsupported& error) {
      return Failure{error.what(), true};
    } catch (const Error& error) {
      return Failure{error.what()};
    }
    return std::nullopt;
  }

  void measure_alone() {
    std::vector<KernelKind> kernels = request_.kernels;
    append_unique(kernels, KernelKind::Small);
    append_unique(kernels, KernelKind::Large);
    Crew crew(request_.worker_command, setups_of({}, {{.kernels = kernels}}));
    report_.machine.has_mps = crew.device().has_mps;
    clock_.emplace(crew);
    for (const KernelKind kind : kernels) {
      workloads_[kind] =
          crew.calibrate({kind, kind == KernelKind::Large ? request_.large_seconds : request_.small_seconds});
    }
    for (const KernelKind kind : request_.kernels) {
      Scaling& scaling = report_.scalings.emplace_back(Scaling{name_of_kernel(kind), workloads_[kind]});
      measure(crew, {scaling.workload}, request_.pass_seconds, scaling.measurements.emplace_back());
    }
  }

  void add_warnings() {
    for (const Scaling& scaling : report_.scalings) {
      if (const std::optional<std::string> warning = heartbeat_warning(scaling))
        report_.warnings.push_back(*warning);
    }
    if (std::ranges::any_of(report_.scalings, is_disturbed)) {
      report_.warnings.emplace_back(
          "one client alone was often held up, so other work seems to share this device or its host, and may "
          "be the real cause");
    }
    if (request_.target.backend == Backend::Hip)
      report_.warnings.emplace_back("the HIP path has not yet been run on an AMD card");
    if (!clock_.value().runs())
      report_.warnings.emplace_back("kernels on this device cannot read a clock, so overlap is not measured");
  }

  [[nodiscard]] std::string name_of_kernel(KernelKind kind) const {
    if (kind == KernelKind::Users)
      return std::filesystem::path(request_.users_kernel.value().problem.file_name).filename();
    return kind == KernelKind::Small ? "small" : "large";
  }

  /// Long kernels that fill the device are preempted, and short ones leave by themselves.
  void measure_switching() {
    constexpr double kLongSeconds = 10e-3;
    constexpr double kShortSeconds = 50e-6;
    const ClientSetup own{.kernels = {KernelKind::Small, KernelKind::Large}, .has_own_context = true};
    const std::optional<Failure> failure = failure_of([&] {
      Crew crew(request_.worker_command, setups_of({{1, 2}}, {own, own}));
      const auto overlap_with = [&](KernelKind kind, double seconds) {
        Workload workload = workloads_[kind];
        const double steps = static_cast<double>(workload.work.steps) * seconds / workload.kernel_seconds;
        workload = {{kind, std::max<int64_t>(1, std::llround(steps))}, seconds};
        Measurement measurement;
        trace_pass(crew, {{workload, workload}, {0, 1}, request_.pass_seconds}, clock_.value(), measurement);
        return measurement.overlap.value_or(Overlap{});
      };
      const Overlap preempted = overlap_with(KernelKind::Large, kLongSeconds);
      const Overlap leaving = overlap_with(KernelKind::Small, kShortSeconds);
      if (!preempted.turn || !preempted.handover || !leaving.handover)
        fail("two contexts were not seen to take turns");
      report_.switching = {*preempted.turn, *leaving.handover, *preempted.handover};
    });
    if (failure)
      report_.warnings.push_back("the cost of a context switch is not measured: " + failure->reason);
  }

  void measure_scaling(const Arrangement& arrangement) {
    std::vector<ClientSetup> clients;
    for (const Placement& placement : placements_of(arrangement, report_.machine, false))
      clients.push_back({placement, request_.kernels});
    std::optional<Crew> crew;
    std::optional<Failure> failure =
        failure_of([&] { crew.emplace(request_.worker_command, setups_of(arrangement, clients)); });
    for (Scaling& scaling : report_.scalings) {
      Measurement& measurement = scaling.measurements.emplace_back(Measurement{arrangement});
      if (!failure) {
        failure = failure_of([&] {
          measure(*crew, std::vector(clients.size(), scaling.workload), request_.pass_seconds, measurement);
        });
      }
      measurement.failure = failure;
    }
  }

  Measurement measure_neighbours(const Arrangement& arrangement) {
    const KernelKind first = request_.kernels.front();
    const std::vector<Placement> placements = placements_of(arrangement, report_.machine, true);
    Measurement measurement{arrangement};
    measurement.failure = failure_of([&] {
      Crew crew(request_.worker_command,
                setups_of(arrangement, {{placements[0], {first}}, {placements[1], {KernelKind::Large}}}));
      measure(crew, {workloads_[first], workloads_[KernelKind::Large]},
              kNeighbourPasses * request_.pass_seconds, measurement);
    });
    return measurement;
  }

  const BenchRequest& request_;
  BenchReport report_;
  std::optional<DeviceClock> clock_;
  std::map<KernelKind, Workload> workloads_;
};

}  // namespace

double Scaling::scaling_of(const Measurement& measurement) const {
  return measurement.service.requests_per_second / alone().requests_per_second;
}

double Scaling::host_seconds() const {
  return std::max(0.0, 1 / alone().requests_per_second - workload.kernel_seconds);
}

BenchReport run_bench(const BenchRequest& request) {
  return Bench(request).run();
}

}  // namespace tw::queues::bench
