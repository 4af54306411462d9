#include "cli/job.h"
#include "cli/queues_flags.h"
#include "cli/queues_simulation.h"
#include "queues/simulate/constants.h"
#include "support/algorithm.h"

namespace tw::cli {
namespace {

using queues::simulate::constant_rows;
using queues::simulate::ConstantRow;

constexpr double kInstant = 1e-7;
constexpr double kHour = 3600;

struct SimulateFlags {
  std::optional<std::string> gpu;
  std::optional<std::filesystem::path> report;
  LayoutFlags layouts;
  std::vector<std::string> policies;
  queues::simulate::Scenario scenario;
  std::optional<int> rings;
  std::optional<double> seconds;
  std::map<std::string, double> constants;
  bool json = false;
};

/// Those named, or else those measured, or else the usual ones.
std::vector<queues::Layout> layouts_to_simulate(const LayoutFlags& flags, const MeasuredWorkload& workload) {
  const bool is_usual = flags.processes.empty() && flags.streams.empty();
  std::vector<queues::Layout> layouts;
  if (is_usual && !workload.measured.empty()) {
    for (const auto& [layout, rate] : workload.measured) layouts.push_back(layout);
    return layouts;
  }
  const LayoutFlags counts = is_usual ? LayoutFlags{{1, 2, 4, 8}, {1, 4}} : flags;
  for (const int streams : counts.streams.empty() ? std::vector{1} : counts.streams) {
    for (const int processes : counts.processes.empty() ? std::vector{1} : counts.processes)
      layouts.push_back({processes, streams});
  }
  return layouts;
}

/// Of a report from another GPU, only the workloads carry over.
BenchFacts facts_for(const SimulateFlags& flags) {
  if (!flags.report)
    return {.gpu = flags.gpu.value_or("mi300x"), .workloads = {{"requests", flags.scenario.workload}}};
  BenchFacts facts = read_bench_facts(*flags.report);
  if (!flags.gpu && !facts.gpu)
    fail("{} was not measured on a GPU that the model knows. Name one with --gpu", flags.report->string());
  if (!flags.gpu || queues::gpu_model(*flags.gpu).name == facts.gpu) return facts;
  for (MeasuredWorkload& workload : facts.workloads) workload.measured.clear();
  return {.gpu = flags.gpu, .workloads = facts.workloads};
}

void settle_constants(const SimulateFlags& flags, const BenchFacts& facts, Simulation& simulation) {
  for (const ConstantRow& row : constant_rows()) {
    const std::string name(row.name);
    if (flags.constants.contains(name) && row.vendor != simulation.common.gpu.vendor)
      throw UsageError(
          fmt::format("--{} plays no part in the model of {}", name, simulation.common.gpu.name));
    for (const auto& [values, basis] :
         {std::pair(&facts.constants, "measured"), std::pair(&flags.constants, "given")}) {
      if (!values->contains(name)) continue;
      simulation.common.constants.*row.member = values->at(name);
      simulation.bases[name] = basis;
    }
  }
}

int run_simulation(const SimulateFlags& flags) {
  check_layout_flags(flags.layouts);
  const BenchFacts facts = facts_for(flags);
  Simulation simulation{.common = flags.scenario};
  queues::simulate::Scenario& common = simulation.common;
  common.gpu = queues::gpu_model(facts.gpu.value());
  const bool is_amd = common.gpu.vendor == queues::Vendor::Amd;

  common.ring_limit = flags.rings.value_or(facts.rings.value_or(queues::kDefaultMaxHwQueues));
  if (!is_amd && (flags.rings || common.queue_changes > 0 || common.idle_streams > 0))
    throw UsageError("--max-hw-queues, --queue-changes and --idle-streams are modelled for AMD's GPUs only");
  settle_constants(flags, facts, simulation);

  std::vector<std::string> names = flags.policies;
  if (facts.has_mps && !names.empty()) names.emplace_back("mps");
  simulation.policies = names.empty() ? queues::simulate::policies_for(common.gpu)
                                      : queues::simulate::policies_named(common.gpu, names);
  simulation.measured_policy = facts.has_mps ? simulation.policies.size() - 1 : 0;
  for (const MeasuredWorkload& workload : facts.workloads) {
    common.workload = workload.workload;
    const std::vector<queues::Layout> layouts = layouts_to_simulate(flags.layouts, workload);
    simulation.workloads.push_back({workload, compare(common, layouts, simulation.policies, flags.seconds)});
  }
  print(flags.json ? simulation_json(simulation) : describe_simulation(simulation));
  return kSuccess;
}

void add_workload_flags(Command& command, queues::simulate::Scenario& scenario) {
  queues::simulate::Workload& workload = scenario.workload;
  for (Flag flag : {add_time_flag(command, "--kernel-time", {kInstant, kHour},
                                  "Of a request's kernel, alone (default: 500us)",
                                  [&](double seconds) { workload.kernel_seconds = seconds; }),
                    add_time_flag(command, "--host-time", {0, kHour}, "The rest of a request (default: 20us)",
                                  [&](double seconds) { workload.host_seconds = seconds; }),
                    command.real("--device-share", workload.device_share, 1e-4, 1,
                                 "That one kernel takes (default: 0.03125)")})
    flag.excludes("--from").under("The workload");
  for (Flag flag : {command.count("--idle-streams", scenario.idle_streams, 0, 1024,
                                  "More streams in each process, such as its libraries'"),
                    command.real("--queue-changes", scenario.queue_changes, 0, 1e4,
                                 "Queues that each process creates or destroys in a second"),
                    command.toggle("--lockstep", scenario.is_in_lockstep,
                                   "The clients wait for one another after each request")})
    flag.under("The workload");
}

}  // namespace

std::string Simulation::basis_of(std::string_view constant) const {
  const auto found = bases.find(std::string(constant));
  return found == bases.end() ? "assumed" : found->second;
}

void add_queues_simulate_command(Command& queues) {
  const auto flags = std::make_shared<SimulateFlags>();
  Command command =
      queues.subcommand("simulate", "Model how a GPU is shared, and compare scheduling policies");
  command.text("--gpu", "NAME", flags->gpu,
               "Such as mi308x, mi300a-cpx, gfx1100 or h100 (default: the report's, else mi300x)");
  command.text(
      "--from", "FILE", flags->report,
      "Take one process's measurements from a report of `queues bench --json`, and compare with the rest");
  add_layout_flags(command, flags->layouts, "the report's, else 1, 2, 4 and 8 processes of 1 and 4 streams");
  command.repeated("--policy", "NAME,...", "Show only these beside the stock one",
                   each_item([&names = flags->policies](const std::string& name) { names.push_back(name); }));
  command.count("--max-hw-queues", flags->rings, 1, 128, "GPU_MAX_HW_QUEUES (default: 4)");
  add_time_flag(command, "--duration", {1e-3, 24 * kHour},
                "Simulated for each layout (default: 100 turns or 50 requests)",
                [&seconds = flags->seconds](double given) { seconds = given; });
  command.count("--seed", flags->scenario.seed, 0, std::numeric_limits<int64_t>::max(),
                "Of the random times (default: 1)");
  command.toggle("--json", flags->json, "Report as JSON");
  add_workload_flags(command, flags->scenario);
  for (const ConstantRow& row : constant_rows()) {
    const std::string name(row.name);
    add_time_flag(command, "--" + name, {kInstant, kHour},
                  fmt::format("{}: {} (assumed: {})", row.vendor == queues::Vendor::Amd ? "AMD" : "NVIDIA",
                              row.meaning, with_unit(flags->scenario.constants.*row.member, "s")),
                  [name, &constants = flags->constants](double seconds) { constants[name] = seconds; })
        .under("Unpublished constants");
  }
  command.runs([flags] { return run_simulation(*flags); });
}

}  // namespace tw::cli
