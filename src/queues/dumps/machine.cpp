// The live machine. AMD's files are read as saved ones are; NVIDIA publishes no queues, only who has a
// context.
#include <algorithm>

#include "queues/dumps/lines.h"
#include "queues/dumps/read.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/trimmed.h"

namespace tw::queues::dumps {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
       next.increment(error))
    paths.push_back(next->path());
  std::ranges::sort(paths);
  return paths;
}

/// Empty if it cannot be read, as when its process has just ended.
std::string text_or_nothing(const fs::path& path) {
  try {
    return read_file(path);
  } catch (const Error&) {
    return "";
  }
}

/// A process chooses its own name, which must not reach the terminal as control codes.
std::string printable(std::string_view text) {
  std::string name(trimmed(text));
  std::ranges::replace_if(
      name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return name;
}

void read_amd(Capture& capture, const fs::path& root) {
  const fs::path kfd = root / "sys/class/kfd/kfd";
  std::error_code error;
  if (!fs::exists(kfd, error)) return;
  const auto read = [&](const fs::path& path) {
    const std::optional<std::string> failure = read_path(capture, path);
    if (failure) capture.out_of_reach.push_back(fmt::format("{} ({})", path.string(), *failure));
    return !failure;
  };
  // These three first and together, since they are not one snapshot.
  const fs::path debugfs = root / "sys/kernel/debug/kfd";
  if (read(debugfs / "rls") && read(debugfs / "mqds")) read(debugfs / "hqds");
  read(kfd / "topology/nodes");
  capture.lists_processes = read(kfd / "proc");
  for (const char* name : {"sched_policy", "hws_max_conc_proc", "enforce_isolation"})
    read_path(capture, root / "sys/module/amdgpu/parameters" / name);
  for (const fs::path& card : entries_of(root / "sys/class/drm"))
    read_path(capture, card / "device/enforce_isolation");
  read(root / "dev/kmsg");
  if (capture.processes.empty()) return;
  for (const auto& [pid, process] : capture.processes.begin()->second) {
    const std::string name = printable(text_or_nothing(root / "proc" / std::to_string(pid) / "comm"));
    if (!name.empty()) capture.process_names[pid] = name;
  }
}

/// The rows of three cells that nvidia-smi prints for `query`.
std::optional<std::vector<std::vector<std::string>>> ask_nvidia_smi(Capture& capture,
                                                                    const std::string& query) {
  const ProcessResult result = run_process({"nvidia-smi", query, "--format=csv,noheader"});
  const std::vector<std::string_view> lines = split(result.output, '\n');
  if (result.status != 0) {
    capture.out_of_reach.push_back(fmt::format("nvidia-smi ({})", printable(lines.front())));
    return std::nullopt;
  }
  std::vector<std::vector<std::string>> rows;
  for (const std::string_view line : lines) {
    const std::vector<std::string_view> cells = split(line, ',');
    if (cells.size() >= 3) rows.push_back({printable(cells[0]), printable(cells[1]), printable(cells[2])});
  }
  return rows;
}

void read_nvidia_smi(Capture& capture) {
  const auto gpus = ask_nvidia_smi(capture, "--query-gpu=pci.bus_id,name,mig.mode.current");
  if (!gpus) return;
  const auto contexts = ask_nvidia_smi(capture, "--query-compute-apps=gpu_bus_id,pid,process_name");
  for (const std::vector<std::string>& row : *gpus) {
    NvidiaGpu& gpu = capture.nvidia_gpus.emplace_back(
        NvidiaGpu{.name = row[1], .bus = row[0], .uses_mig = row[2] == "Enabled"});
    if (!contexts) continue;
    gpu.pids.emplace();
    for (const std::vector<std::string>& context : *contexts) {
      const std::optional<uint64_t> pid = whole_number(context[1]);
      if (context[0] != gpu.bus || !pid) continue;
      if (context[2].ends_with("nvidia-cuda-mps-server")) {
        gpu.uses_mps = true;
      } else {
        gpu.pids->push_back(static_cast<int>(*pid));
        capture.process_names[static_cast<int>(*pid)] = fs::path(context[2]).filename().string();
      }
    }
  }
}

void read_nvidia_procfs(Capture& capture, const fs::path& root) {
  constexpr std::string_view kModel = "Model:";
  for (const fs::path& folder : entries_of(root / "proc/driver/nvidia/gpus")) {
    NvidiaGpu gpu{.name = "NVIDIA GPU", .bus = printable(folder.filename().string())};
    const std::string information = text_or_nothing(folder / "information");
    for (const std::string_view line : split(information, '\n')) {
      if (line.starts_with(kModel)) gpu.name = printable(line.substr(kModel.size()));
    }
    capture.nvidia_gpus.push_back(std::move(gpu));
  }
}

}  // namespace

Capture read_machine(const fs::path& root) {
  std::error_code error;
  if (!fs::is_directory(root, error)) fail("cannot read {}: it is not a folder", root.string());
  Capture capture;
  capture.is_live = true;
  read_amd(capture, root);
  if (root == "/" && find_program("nvidia-smi")) read_nvidia_smi(capture);
  if (capture.nvidia_gpus.empty()) read_nvidia_procfs(capture, root);
  return capture;
}

}  // namespace tw::queues::dumps
