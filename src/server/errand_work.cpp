// What each errand does, in its own process.
#include "insight/json.h"
#include "measure/bench.h"
#include "runtime/gpu.h"
#include "server/errand.h"
#include "server/machine.h"
#include "server/numbers.h"
#include "server/yardstick.h"
#include "support/algorithm.h"
#include "tune/builder.h"

namespace tw::server {
namespace {

// About a second of the simulator's time.
constexpr double kSimulatedInstances = 1 << 19;

/// Calls `use` with the errand's variant, as the simulator has counted it.
template <typename Use>
auto with_subject(const Errand& errand, const Program& program, const Target& target, const Use& use) {
  const tune::BoundInputs inputs(errand.problem, program);
  return use(insight::Subject(program, tune::variant_of(program, target, errand.schedule),
                              inputs.binding().arguments));
}

/// What the errand's variant has shown that the ordinary units can do. Work that it skips does not count.
double flops_shown(const Errand& errand, const Program& program, const Target& target) {
  if (errand.seconds <= 0) return 0;
  const insight::Statistics statistics = with_subject(
      errand, program, target, [](const insight::Subject& subject) { return statistics_of(subject); });
  const bool counts = statistics.flops.is_exact && !statistics.roofline.uses_tensor_cores;
  return counts ? statistics.roofline.operations / errand.seconds : 0;
}

/// A peak is the best that was ever seen, since whatever disturbs a measurement lowers it.
Yardstick measure_yardstick(const Errand& errand, const Program& program, const Target& target) {
  Yardstick yardstick = Yardstick::from(errand.yardstick);
  const Counts work = count_work(program);
  yardstick.operations = work.operations.value_or(Count{}).value;
  if (why_not_timed(target) || !target.runner.empty()) return yardstick;
  const DeviceScope device(target);
  Stopwatch stopwatch(runs_on_device(target));
  const Peaks peaks =
      measure_peaks(target, contains(float_types_of(program), Type::F64) ? Type::F64 : Type::F32, stopwatch);
  yardstick.peaks = {std::max({peaks.flops, yardstick.peaks.flops, flops_shown(errand, program, target)}),
                     std::max(peaks.bytes_per_second, yardstick.peaks.bytes_per_second)};
  if (const std::optional<insight::Ceilings> ceilings =
          insight::ceilings_of(program, target, yardstick.peaks)) {
    yardstick.roofline_seconds = roofline_seconds(work, *ceilings, /*uses_tensor_cores=*/false);
    if (ceilings->tensor_flops)
      yardstick.tensor_roofline_seconds = roofline_seconds(work, *ceilings, /*uses_tensor_cores=*/true);
  }
  return yardstick;
}

std::string simulate_small(const Errand& errand, Target target) {
  const auto lower_at = [&](const tune::Problem& problem) {
    lower(tune::variant_of(program_of(problem), target, errand.schedule));
  };
  lower_at(errand.problem);
  const tune::Problem small = shrunk(errand.problem, kSimulatedInstances, [&](const tune::Problem& problem) {
    try {
      lower_at(problem);
      return true;
    } catch (const Error&) {
      return false;
    }
  });
  if (target.backend != Backend::Interp) target.backend = Backend::Sim;
  target.runner.clear();
  const Program program = program_of(small);
  const tune::BoundInputs inputs(small, program);
  const ScheduleChoice choice{.kind = ScheduleChoice::Kind::Written,
                              .text = Source("schedule", errand.schedule)};
  const BenchReport report = bench({.program = program,
                                    .binding = inputs.binding(),
                                    .target = target,
                                    .schedules = {"variant"},
                                    .read_already = {{"variant", choice}}});
  const std::string& failure = report.variants.front().failure;
  if (failure.empty()) return name_of(store::Outcome::Right) + "\n";
  return fmt::format("{}\nin the simulator, at {}: {}", name_of(store::Outcome::Wrong),
                     numbers_text(small.numbers), failure);
}

std::string inspection_json(const Errand& errand, const insight::Subject& subject) {
  if (errand.kind == Errand::Kind::Accesses) return insight::to_json(access_patterns_of(subject));
  const Peaks peaks = Yardstick::from(errand.yardstick).peaks;
  return insight::to_json(statistics_of(subject, peaks.flops > 0 ? std::optional(peaks) : std::nullopt));
}

}  // namespace

std::string carry_out(const Errand& errand) {
  const Program program = program_of(errand.problem);
  const Target target = target_of(errand.problem);
  switch (errand.kind) {
    case Errand::Kind::Yardstick: return figures_text(measure_yardstick(errand, program, target).figures());
    case Errand::Kind::Simulation: return simulate_small(errand, target);
    case Errand::Kind::Statistics:
    case Errand::Kind::Accesses:
      return with_subject(errand, program, target,
                          [&](const insight::Subject& subject) { return inspection_json(errand, subject); });
    case Errand::Kind::Profile: return insight::to_json(insight::profile(errand.problem, errand.schedule));
  }
  bug("an errand is of no known kind");
}

}  // namespace tw::server
