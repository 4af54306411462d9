#include <unistd.h>

#include <iostream>

#include "cli/kernel_flags.h"
#include "cli/problem.h"
#include "cli/queues_bench_output.h"
#include "cli/queues_flags.h"
#include "queues/bench/worker.h"
#include "runtime/devices.h"
#include "support/algorithm.h"
#include "support/files.h"

namespace tw::cli {
namespace {

using queues::bench::KernelKind;

constexpr const char* kUsualTimeline = "queues-timeline.json";

struct SharingFlags {
  Options options;
  LayoutFlags layouts;
  queues::bench::BenchRequest request;
  std::optional<std::filesystem::path> timeline;
  bool skips_timeline = false;
  bool skips_priorities = false;
  bool skips_partitions = false;
};

void require_shareable(const Target& target) {
  if (target.backend == Backend::Sim || target.backend == Backend::Interp || !target.runner.empty()) {
    fail(
        "`queues bench` measures a real device of this machine, which {} is not. `queues simulate` needs "
        "none",
        to_string(target));
  }
  require_runnable(target);
}

void choose_kernels(const Options& options, queues::bench::BenchRequest& request) {
  if (options.kernel.empty()) {
    request.target = target_of(options);
    return require_shareable(request.target);
  }
  Job job = load_job(options);
  require_shareable(job.target);
  const tune::Problem problem = problem_of(job, options);
  request.target = job.target;
  request.kernels = {KernelKind::Users};
  request.users_kernel = {problem, to_string(schedule_job(job, options).plan)};
}

/// Nothing if none is to be written. A file that cannot be is found out now, and not after the run.
std::optional<std::filesystem::path> timeline_file(const SharingFlags& flags) {
  if (flags.skips_timeline) return std::nullopt;
  const std::filesystem::path file = flags.timeline.value_or(kUsualTimeline);
  try {
    if (std::error_code ignored; !is_fifo(file, ignored)) static_cast<void>(OutputFile(file));
  } catch (const Error& error) {
    if (flags.timeline) throw;
    warn(fmt::format("{}; --timeline names another file", error.what()));
    return std::nullopt;
  }
  return file;
}

int run_sharing_bench(SharingFlags& flags) {
  settle_kernel_flags(flags.options);
  check_layout_flags(flags.layouts);
  queues::bench::BenchRequest& request = flags.request;
  request.sweep = queues::bench::sweep_of(flags.layouts.processes, flags.layouts.streams);
  request.sweep.tries_priorities = !flags.skips_priorities;
  request.sweep.tries_partitions = !flags.skips_partitions;
  request.worker_command = {std::filesystem::read_symlink("/proc/self/exe"), "queues", "worker"};
  choose_kernels(flags.options, request);
  const std::optional<std::filesystem::path> timeline = timeline_file(flags);

  constexpr std::string_view kClearLine = "\r\033[K";
  const bool shows_progress = ::isatty(STDERR_FILENO) != 0;
  if (shows_progress) {
    request.on_progress = [&](size_t done, size_t all, const queues::bench::Arrangement& arrangement) {
      std::cerr << fmt::format("{}{} of {}: {} ", kClearLine, done + 1, all, to_string(arrangement));
    };
  }
  const queues::bench::BenchReport report = queues::bench::run_bench(request);
  if (shows_progress) std::cerr << kClearLine;

  for (const std::string& warning : report.warnings) warn(warning);
  // The figures come first, so that a full disk does not lose them.
  print(flags.options.json ? sharing_json(report, timeline) : describe_sharing(report, timeline));
  if (timeline) write_file(*timeline, timeline_json(report));
  int status = kSuccess;
  for (const auto* measurements : {&report.scalings.back().measurements, &report.neighbours}) {
    for (const queues::bench::Measurement& measurement : *measurements) {
      if (!measurement.failure || measurement.failure->is_unsupported) continue;
      print_error(to_string(measurement.arrangement) + ": " + measurement.failure->reason);
      status = kFailure;
    }
  }
  return status;
}

void add_sharing_flags(Command& command, SharingFlags& flags) {
  queues::bench::BenchRequest& request = flags.request;
  command.text("kernel", "K.tw", flags.options.kernel,
               "What a request runs (default: a small kernel, and one that fills the device)");
  add_layout_flags(command, flags.layouts, "1, 2, 4 and 8 of each, up to 8 clients");
  command
      .option("--workload", "small|large", "Sweep only this one of the two usual kernels",
              [&](const std::string& name) {
                if (name != "small" && name != "large")
                  throw UsageError(fmt::format("--workload takes small or large, not `{}`", name));
                request.kernels = {name == "small" ? KernelKind::Small : KernelKind::Large};
              })
      .excludes("kernel");
  add_time_flag(command, "--small-time", {1e-6, 1}, "Of the small kernel (default: 500us)",
                [&](double seconds) { request.small_seconds = seconds; });
  add_time_flag(command, "--large-time", {1e-6, 1}, "Of the large kernel (default: 5ms)",
                [&](double seconds) { request.large_seconds = seconds; });
  add_time_flag(command, "--duration", {0.01, 60}, "Of each measurement (default: 400ms)",
                [&](double seconds) { request.pass_seconds = seconds; });
  command.toggle("--no-priorities", flags.skips_priorities, "Do not try stream priorities");
  command.toggle("--no-partitions", flags.skips_partitions,
                 "Do not try green contexts, CU masks or sets of cores");
  command.text("--timeline", "FILE", flags.timeline,
               fmt::format("A trace for Perfetto (default: {})", kUsualTimeline));
  command.toggle("--no-timeline", flags.skips_timeline, "Write none").excludes("--timeline");
  add_numbers_flag(command, flags.options);
  add_inputs_flag(command, flags.options, "An input to use instead of random data");
  add_build_flags(command, flags.options);
  command.flag("--target").describe("cuda, hip, opencl or cpu (default: the GPU if there is one)");
  for (const char* name : {"-D", "--in", "--schedule", "--precision"}) command.flag(name).needs("kernel");
  add_json_flag(command, flags.options);
}

}  // namespace

void add_queues_bench_commands(Command& queues) {
  const auto flags = std::make_shared<SharingFlags>();
  Command bench =
      queues.subcommand("bench", "Measure how processes and streams share this device, and what helps");
  add_sharing_flags(bench, *flags);
  bench.runs([flags] { return run_sharing_bench(*flags); });
  queues.subcommand("worker", "").runs([] {
    queues::bench::serve_as_worker();
    return kSuccess;
  });
  add_queues_simulate_command(queues);
}

}  // namespace tw::cli
