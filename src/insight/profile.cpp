#include "insight/profile.h"

#include "codegen/codegen.h"
#include "frontend/frontend.h"
#include "insight/counters.h"
#include "insight/ncu.h"
#include "measure/trial.h"
#include "runtime/devices.h"
#include "runtime/gpu.h"
#include "support/files.h"
#include "tune/messages.h"

namespace tw::insight {
namespace {

constexpr const char* kProblemFile = "problem";
constexpr const char* kScheduleFile = "variant.sched";
/// Each launch is replayed several times, and a time loop may make thousands.
constexpr int kLaunchesOfEachKernel = 4;

ScheduleChoice written(const std::string& schedule) {
  return {.kind = ScheduleChoice::Kind::Written, .text = Source(kScheduleFile, schedule)};
}

/// Unlike a tuner's, this schedule may give the arguments layouts, whose strides are sizes too.
Program kernel_under(const ScheduleChoice& choice, const tune::Problem& problem) {
  Program program =
      with_interface_of(parse_kernel(Source(problem.file_name, problem.text), problem.types).program, choice);
  program.precision = problem.precision;
  const SizeValues sizes = given_sizes(program.signature, problem.numbers);
  return specialize(std::move(program), sizes);
}

KernelProfile average_of(const std::vector<ProfiledLaunch>& launches, const std::string& symbol,
                         const KernelStatistics& predicted) {
  const auto count = static_cast<int>(std::ranges::count(launches, symbol, &ProfiledLaunch::symbol));
  std::map<std::string, double> metrics;
  for (const ProfiledLaunch& launch : launches) {
    if (launch.symbol != symbol) continue;
    for (const auto& [name, value] : launch.metrics) metrics[name] += value / count;
  }
  return {predicted.name, count, counters_of(metrics, predicted)};
}

}  // namespace

bool can_profile(const Target& target) {
  return target.backend == Backend::Cuda && find_ncu().has_value();
}

void require_profiler(const Target& target) {
  if (target.backend != Backend::Cuda)
    fail("profiling reads the counters of an NVIDIA GPU, but the target is {}. Use --target cuda",
         to_string(target));
  require_ncu();
}

Profile profile(const tune::Problem& problem, const std::string& schedule) {
  const Target target = tune::target_of(problem);
  require_profiler(target);
  const ScheduleChoice choice = written(schedule);
  const Program program = kernel_under(choice, problem);
  const tune::BoundInputs inputs(problem, program);
  const Subject subject(program, make_variant(program, target, choice), inputs.binding().arguments);
  std::vector<std::string> notes;
  const std::vector<KernelStatistics> predicted = kernel_statistics_of(subject, notes);
  Profile result{.device = device_name(target)};
  if (std::ranges::all_of(predicted,
                          [](const KernelStatistics& kernel) { return kernel.launches.value == 0; }))
    return result;

  const TemporaryDirectory directory;
  write_file(directory.path() / kProblemFile, tune::encode(tune::Greeting{.problem = problem}));
  write_file(directory.path() / kScheduleFile, schedule);
  const std::vector<ProfiledLaunch> launches = run_ncu(
      {std::filesystem::read_symlink("/proc/self/exe").string(), "profiled", directory.path().string()},
      metrics_needed(), kLaunchesOfEachKernel * static_cast<int>(predicted.size()));

  const Module& module = subject.module();
  for (size_t i = 0; i < predicted.size(); ++i) {
    KernelProfile kernel = average_of(launches, kernel_symbol(module, module.kernels[i]), predicted[i]);
    if (kernel.launches > 0) result.kernels.push_back(std::move(kernel));
  }
  if (result.kernels.empty())
    fail("Nsight Compute profiled {}, and none of the variant's kernels", launches.front().symbol);
  return result;
}

void run_for_profiler(const std::filesystem::path& directory) {
  const std::optional<tune::Message> message = tune::decode(read_file(directory / kProblemFile));
  const auto* greeting = message ? std::get_if<tune::Greeting>(&*message) : nullptr;
  if (greeting == nullptr) fail("{} is not what `tilewright bench --profile` writes", directory.string());

  const ScheduleChoice choice = written(read_file(directory / kScheduleFile));
  const Program program = kernel_under(choice, greeting->problem);
  const Target target = tune::target_of(greeting->problem);
  require_runnable(target);
  const DeviceScope device(target);
  const tune::BoundInputs inputs(greeting->problem, program);
  const Trial trial(program, inputs.binding(), /*is_on_gpu=*/true);
  const std::unique_ptr<Executable> executable = build(make_variant(program, target, choice));
  executable->run(trial.arguments(), nullptr);
  synchronize();
}

}  // namespace tw::insight
