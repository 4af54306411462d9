#include <memory>

#include "cli/job.h"
#include "cli/queues_inspect_json.h"
#include "queues/dumps/read.h"

namespace tw::cli {
namespace {

struct InspectOptions {
  std::vector<std::filesystem::path> paths;
  std::filesystem::path root = "/";
  bool json = false;
};

struct QueuePlanOptions {
  std::optional<std::string> gpu;
  std::optional<int> slots;
  queues::plan::Load load;
  bool json = false;
};

int inspect_queues(const InspectOptions& options) {
  const queues::dumps::Capture capture = options.paths.empty() ? queues::dumps::read_machine(options.root)
                                                               : queues::dumps::read_paths(options.paths);
  const queues::inspect::Report report = queues::inspect::make_report(capture);
  for (const queues::dumps::Warning& warning : report.warnings)
    warn(to_string(warning.place) + ": " + warning.message);
  print(options.json ? inspection_json(report) : to_text(report));
  return kSuccess;
}

queues::GpuModel first_gpu_here() {
  const queues::dumps::Capture capture = queues::dumps::read_machine();
  for (const queues::inspect::Gpu& gpu : queues::inspect::make_report(capture).gpus) {
    if (!gpu.model) continue;
    queues::GpuModel model = *gpu.model;
    model.slots = gpu.slots->value;
    model.process_limit = gpu.process_limit->value;
    model.compute_units = gpu.sources.property("simd_count").value_or(0) /
                          std::max(1, gpu.sources.property("simd_per_cu").value_or(4));
    return model;
  }
  if (capture.nvidia_gpus.empty())
    throw UsageError("this machine shows no GPU: name one with --gpu, such as mi300x, gfx1100 or h100");
  const std::string& name = capture.nvidia_gpus.front().name;
  return queues::try_gpu_model(name).value_or(queues::GpuModel{.name = name,
                                                               .architecture = name,
                                                               .vendor = queues::Vendor::Nvidia,
                                                               .scheduler = queues::Scheduler::TimeSlices});
}

int plan_queues(const QueuePlanOptions& options) {
  queues::GpuModel gpu = options.gpu ? queues::gpu_model(*options.gpu) : first_gpu_here();
  if (options.slots && gpu.vendor != queues::Vendor::Amd) throw UsageError("--slots is for AMD GPUs");
  gpu.slots = options.slots.value_or(gpu.slots);
  const queues::plan::Plan plan = queues::plan::make_plan(gpu, options.load);
  print(options.json ? queue_plan_json(plan) : to_text(plan));
  return kSuccess;
}

void add_queues_inspect(Command& parent) {
  const auto options = std::make_shared<InspectOptions>();
  Command command =
      parent.subcommand("inspect", "Show who holds a GPU's queues and slots, and whether they fit");
  command.repeated("paths", "PATH", "Saved files or folders, or - for standard input (default: this machine)",
                   [options](const std::string& path) { options->paths.emplace_back(path); });
  command
      .text("--root", "FOLDER", options->root,
            "Where this machine's sys, proc and dev are, as seen from a container")
      .excludes("paths");
  command.toggle("--json", options->json, "Report as JSON");
  command.footer([] {
    return "Files are known by their content: the KFD driver's sysfs folder, its hqds, mqds and rls, kernel "
           "logs,\n"
           "HIP logs (AMD_LOG_LEVEL=3) and the output of `umr -cpc`.";
  });
  command.runs([options] { return inspect_queues(*options); });
}

void add_queues_plan(Command& parent) {
  constexpr int kMost = 4096;
  const auto options = std::make_shared<QueuePlanOptions>();
  queues::StreamUse& use = options->load.use;
  Command command =
      parent.subcommand("plan", "Say whether processes and streams fit a GPU, and with which settings");
  command.text("--gpu", "NAME", options->gpu,
               "Such as mi300x, mi300x-cpx, gfx1100 or h100 (default: this machine's first)");
  command.count("--processes", options->load.processes, 1, kMost, "Processes on the GPU (default: 1)");
  command.count("--streams", use.streams, 1, kMost, "Streams in each, counting its libraries' (default: 1)");
  command.count("--priorities", use.priorities, 1, 3, "Stream priorities that each uses (default: 1)");
  command.count("--masked-streams", use.masked_streams, 0, kMost,
                "Further streams in each that have a CU mask");
  command.toggle("--cooperative", use.is_cooperative, "Each uses cooperative launch");
  command.count("--slots", options->slots, 1, kMost, "The GPU's num_cp_queues, if it is not the usual");
  command.toggle("--json", options->json, "Report as JSON");
  command.runs([options] { return plan_queues(*options); });
}

}  // namespace

void add_queues_inspect_commands(Command& queues) {
  add_queues_inspect(queues);
  add_queues_plan(queues);
}

}  // namespace tw::cli
