#include "cli/json.h"
#include "cli/problem.h"
#include "runtime/runner.h"
#include "session/layouts.h"

namespace tw::cli {
namespace {

/// For each variant, or none at all.
using Profiles = std::vector<std::optional<insight::Profile>>;

std::string describe_rate(const Count& count, double seconds, std::string_view unit, double peak) {
  const double rate = count.value / seconds;
  return fmt::format("{}{}{}", count.is_exact ? "" : "about ", with_unit(rate, unit),
                     peak > 0 ? fmt::format(" ({:.0f}% of peak)", 100 * rate / peak) : "");
}

std::string describe_check(const Verdict& verdict) {
  const std::string share =
      verdict.compared >= verdict.elements ? "all" : fmt::format("{} of", verdict.compared);
  return fmt::format("right: {} {} elements compared with float64, relative error {:.1e}", share,
                     verdict.elements, verdict.relative_error);
}

std::string describe_variant(const Job& job, const BenchReport& report, const VariantResult& variant) {
  if (!variant.failure.empty() || !variant.verdict)
    return variant.schedule + "\n  failed, so it has no speed\n";
  const std::string text = fmt::format(
      "{}{}\n  {}\n  {}: ", variant.schedule, variant.is_tuned ? " (a remembered tuning winner)" : "",
      describe_check(*variant.verdict), precision_of(job.program, variant.model.precision));
  if (!variant.timing) return text + "not timed, since the target is no real machine\n";
  const double seconds = variant.timing->median();
  Peaks peaks = report.peaks.value_or(Peaks{});
  if (variant.model.on_tensor_cores) peaks.flops = 0;  // that peak is not theirs
  std::string speed = describe_time(*variant.timing) + (is_emulated(job.target) ? " (emulated)" : "");
  if (variant.operations.value > 0)
    speed += ", " + describe_rate(variant.operations, seconds, "FLOP/s", peaks.flops);
  speed += ", " + describe_rate(report.bytes, seconds, "B/s", peaks.bytes_per_second);
  if (report.peer) {
    speed += fmt::format(", {:.2f}x {}", speed_ratio(*variant.timing, report.peer->timing),
                         report.peer->library.name);
  }
  return text + speed + "\n";
}

std::string describe_peer(const PeerResult& peer, const Peaks& peaks) {
  const PeerLibrary& library = peer.library;
  const double peak = peer.product.uses_tensor_cores() ? 0 : peaks.flops;
  return fmt::format("{} {}{}, {}\n  {}\n  {}: {}, {}\n", library.name, library.version,
                     library.kernels.empty() ? "" : " (" + library.kernels + " kernels)",
                     to_string(peer.product),
                     peer.verdict ? describe_check(*peer.verdict) : "plain product of the same size",
                     precision_of(peer.product), describe_time(peer.timing),
                     describe_rate({peer.product.operations()}, peer.timing.median(), "FLOP/s", peak));
}

std::string describe_counter(insight::Counter::Unit unit, double value) {
  using Unit = insight::Counter::Unit;
  switch (unit) {
    case Unit::Share: return fmt::format("{:.1f}%", 100 * value);
    case Unit::Seconds: return with_unit(value, "s");
    case Unit::BytesPerSecond: return with_unit(value, "B/s");
    case Unit::Ratio: return fmt::format("{:.2f}", value);
    case Unit::Count: return fmt::format("{:.0f}", value);
  }
  bug("a counter has an unknown unit");
}

std::string describe_profile(const insight::Profile& profile) {
  if (profile.kernels.empty()) return "  it launches nothing to profile\n";
  std::string text;
  for (const insight::KernelProfile& kernel : profile.kernels) {
    text +=
        fmt::format("  {}, by Nsight Compute{}\n", kernel.name,
                    kernel.launches > 1 ? fmt::format(" (the mean of {} launches)", kernel.launches) : "");
    for (const insight::Counter& counter : kernel.counters) {
      text += fmt::format(
          "    {:32}{:>11}{}\n", counter.label, describe_counter(counter.unit, counter.value),
          counter.predicted ? "   predicted " + describe_counter(counter.unit, *counter.predicted) : "");
    }
  }
  return text;
}

/// Of the variants that are right. Stops at the first failure, whose message it keeps.
Profiles profile_variants(Job& job, const Options& options, const BenchReport& report, std::string& failure) {
  Profiles profiles(report.variants.size());
  try {
    const tune::Problem problem = problem_of(job, options);
    for (size_t i = 0; i < profiles.size(); ++i) {
      if (!report.variants[i].failure.empty()) continue;
      const Variant variant =
          make_variant(job.program, job.target, job.schedules.at(report.variants[i].schedule));
      profiles[i] = insight::profile(problem, to_string(variant.plan.schedule));
    }
  } catch (const Error& error) {
    failure = error.what();
  }
  return profiles;
}

std::string describe_report(const Job& job, const BenchReport& report, const Profiles& profiles) {
  std::string text = describe_run(job) + "\n";
  if (report.peaks) {
    text += fmt::format("{}: measured peaks of {} (multiply-adds) and {} (a large copy)\n",
                        device_name(job.target), with_unit(report.peaks->flops, "FLOP/s"),
                        with_unit(report.peaks->bytes_per_second, "B/s"));
  }
  text += "\n";
  for (size_t i = 0; i < report.variants.size(); ++i) {
    text += describe_variant(job, report, report.variants[i]);
    if (i < profiles.size() && profiles[i]) text += describe_profile(*profiles[i]);
  }
  return text + (report.peer ? describe_peer(*report.peer, report.peaks.value_or(Peaks{}))
                             : "no peer: " + report.why_no_peer + "\n");
}

}  // namespace

int bench_command(const Options& options) {
  Job job = load_job(options);
  if (options.profiles) insight::require_profiler(job.target);
  make_up_float_scalars(job);
  Binding binding = bind_shapes(job.program.signature, job.call);
  store_as_declared(job.program.signature, job.arrays, binding);
  job.program = specialize(job.program, binding.sizes);
  const BenchReport report = bench({job.program, binding, job.target, options.schedules, options.rounds,
                                    options.is_checked, job.schedules});
  for (const VariantResult& variant : report.variants) {
    job.precision_used = std::max(job.precision_used, variant.model.precision);
  }

  std::string profiler_failure;
  const Profiles profiles =
      options.profiles ? profile_variants(job, options, report, profiler_failure) : Profiles();

  print(options.json ? bench_json(job, report, profiles) : describe_report(job, report, profiles));
  for (const std::string& warning : report.warnings) warn(warning);
  if (!profiler_failure.empty()) print_error(profiler_failure);
  int status = profiler_failure.empty() ? kSuccess : kFailure;
  for (const VariantResult& variant : report.variants) {
    const std::string whose = report.variants.size() > 1 ? "schedule " + variant.schedule + ": " : "";
    if (!variant.failure.empty()) {
      print_error(whose + variant.failure);
      status = kFailure;
    } else if (variant.verdict && variant.verdict->vague * 10 > variant.verdict->compared) {
      warn(fmt::format(
          "{}on these data the check says little of {} of {} elements, which are not numbers or are "
          "dominated by rounding; --in gives data of your own",
          whose, variant.verdict->vague, variant.verdict->compared));
    }
  }
  return status;
}

}  // namespace tw::cli
