#include "tune/confinement.h"

#include <algorithm>
#include <array>

#include "support/algorithm.h"
#include "support/process.h"

namespace tw::tune {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// Of /etc, only what the loader and the name `cc` need.
constexpr std::array kSystemPaths{
    "/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/sys/devices/system/cpu"};
constexpr const char* kJobDirectory = "/job";

Words gpu_options() {
  Words options{"--ro-bind-try", "/sys", "/sys"};  // where the driver looks for its cards
  std::error_code ignored;
  // The driver does not start unless it can name its threads in /proc, so only what is not a process's own is
  // made read-only there.
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    const bool is_process =
        entry.path().filename().string().find_first_not_of("0123456789") == std::string::npos;
    if (!is_process && !entry.is_symlink(ignored))
      append(options, {"--ro-bind-try", entry.path().string(), entry.path().string()});
  }
  for (const fs::directory_entry& device : fs::directory_iterator("/dev", ignored)) {
    if (device.path().filename().string().starts_with("nvidia"))
      append(options, {"--dev-bind", device.path().string(), device.path().string()});
  }
  for (const char* variable : {"CUDA_VISIBLE_DEVICES", "CUDA_HOME"}) {
    if (const auto value = environment(variable)) append(options, {"--setenv", variable, *value});
  }
  return options;
}

/// A bundle keeps them beside the program.
std::vector<fs::path> bundled_libraries(const fs::path& program) {
  std::vector<fs::path> libraries;
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(program.parent_path() / "../lib", ignored)) {
    if (file.path().filename().string().find(".so") != std::string::npos)
      libraries.push_back(file.path().lexically_normal());
  }
  return libraries;
}

/// A link in a folder that is mounted already cannot be mounted over, so what it leads to is mounted instead.
Words read_only_mounts(const std::vector<fs::path>& paths) {
  std::vector<fs::path> mounted;
  const auto is_visible = [&](const fs::path& path) {
    return std::ranges::any_of(mounted, [&](const fs::path& folder) {
      return std::ranges::mismatch(folder, path).in1 == folder.end();
    });
  };
  Words options;
  for (fs::path path : paths) {
    std::error_code ignored;
    if (is_visible(path)) path = fs::canonical(path, ignored);
    if (path.empty() || is_visible(path)) continue;
    append(options, {"--ro-bind-try", path.string(), path.string()});
    mounted.push_back(path);
  }
  return options;
}

Words sandbox_command(const Confinement& confinement, const fs::path& scratch) {
  const std::optional<fs::path> bubblewrap = find_program("bwrap");
  if (!bubblewrap) {
    fail(
        "unproved code is run only in confinement, which needs bubblewrap. Install it with `apt install "
        "bubblewrap`");
  }
  // --clearenv would leave ours to be read in /proc, as that of bubblewrap's own process.
  Words command{"/usr/bin/env",      "-i",           bubblewrap->string(), "--unshare-all",
                "--die-with-parent", "--new-session"};
  append(command, {"--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"});
  const fs::path program = fs::canonical(confinement.program);
  std::vector<fs::path> readable(kSystemPaths.begin(), kSystemPaths.end());
  append(readable, concat(concat(confinement.readable, bundled_libraries(program)), {program}));
  append(command, read_only_mounts(readable));
  if (confinement.has_gpu) append(command, gpu_options());
  append(command, {"--bind", scratch.string(), kJobDirectory, "--chdir", kJobDirectory});
  append(command, {"--remount-ro", "/"});
  if (!confinement.has_gpu) append(command, {"--remount-ro", "/proc"});
  append(command, {"--setenv", "TMPDIR", kJobDirectory, "--setenv", "PATH", "/usr/bin:/bin"});
  append(command,
         {"--setenv", "OMP_NUM_THREADS", std::to_string(confinement.threads), "--", program.string()});
  return command;
}

}  // namespace

WorkerCommand confined_worker(const Confinement& confinement) {
  return [=](const fs::path& scratch) { return concat(sandbox_command(confinement, scratch), {"worker"}); };
}

void require_confinement(const Confinement& confinement) {
  const TemporaryDirectory scratch;
  const ProcessResult probe =
      run_process(concat(sandbox_command(confinement, scratch.path()), {"--version"}));
  if (probe.status != 0) {
    fail(
        "unproved code is run only in confinement, and bubblewrap cannot confine a process here "
        "(it needs user namespaces): {}",
        probe.output.substr(0, probe.output.find('\n')));
  }
}

}  // namespace tw::tune
