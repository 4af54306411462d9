#include "queues/bench/arrangements.h"

#include <array>

#include "runtime/devices.h"
#include "runtime/host.h"
#include "support/algorithm.h"
#include "support/files.h"

namespace tw::queues::bench {
namespace {

int count_in_environment(const std::string& variable, int fallback) {
  const long count = std::strtol(environment(variable.c_str()).value_or("").c_str(), nullptr, 10);
  return count > 0 && count < 1024 ? static_cast<int>(count) : fallback;
}

bool is_amd(const Machine& machine) {
  return machine.gpu && machine.gpu->vendor == Vendor::Amd;
}

Arrangement with_rings(const Layout& layout, const Machine& machine, int rings) {
  return {layout, Variation::Setting, machine.rings_variable, rings};
}

/// Fewer rings if that brings the queues within the slots, or else more if streams share them.
std::optional<Arrangement> better_setting(const Layout& layout, const Machine& machine) {
  if (machine.rings == 0) return std::nullopt;
  const int most = is_amd(machine) ? layout.streams : std::min(layout.streams, kMostConnections);
  for (int rings = most; rings >= 1; --rings) {
    const Arrangement arrangement = with_rings(layout, machine, rings);
    if (is_amd(machine) && queues_of(arrangement, machine) > machine.gpu->slots) continue;
    return rings != std::min(machine.rings, layout.streams) ? std::optional(arrangement) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Variation variation) {
  constexpr std::array<std::string_view, 4> kNames{"plain", "priority", "partitions", "setting"};
  return kNames.at(static_cast<size_t>(variation));
}

std::string to_string(const Arrangement& arrangement) {
  const std::string layout = to_string(arrangement.layout);
  if (arrangement.variation == Variation::Plain) return layout;
  if (arrangement.variation != Variation::Setting)
    return fmt::format("{}, {}", layout, name_of(arrangement.variation));
  return fmt::format("{}, {}={}", layout, arrangement.variable, arrangement.value);
}

Machine machine_of(const Target& target) {
  Machine machine{.target = target, .device = device_name(target), .host_cores = usable_cores()};
  if (target.backend != Backend::Cuda && target.backend != Backend::Hip) return machine;
  const bool is_cuda = target.backend == Backend::Cuda;
  machine.rings_variable = is_cuda ? "CUDA_DEVICE_MAX_CONNECTIONS" : "GPU_MAX_HW_QUEUES";
  machine.rings =
      count_in_environment(machine.rings_variable, is_cuda ? kDefaultConnections : kDefaultMaxHwQueues);
  machine.gpu = try_gpu_model(machine.device);
  if (!machine.gpu) machine.gpu = try_gpu_model(target.gpu.name);
  // A CPX partition has the whole GPU's name, but only one XCC's compute units.
  const std::optional<GpuModel> slice =
      machine.gpu ? try_gpu_model(machine.gpu->name + "-cpx") : std::nullopt;
  if (slice && slice->compute_units == target.gpu.multiprocessors) machine.gpu = slice;
  return machine;
}

int queues_of(const Arrangement& arrangement, const Machine& machine) {
  const auto [processes, streams] = arrangement.layout;
  const int rings = arrangement.variation == Variation::Setting ? arrangement.value : machine.rings;
  if (arrangement.variation == Variation::Partitions)
    return processes * compute_queues({.streams = 0, .masked_streams = streams}, rings);
  const int each = compute_queues({.streams = streams}, rings);
  if (arrangement.variation != Variation::Priority) return processes * each;
  // The urgent stream has a pool of its own.
  return (processes - 1) * each + compute_queues({.streams = streams - 1}, rings) + 1;
}

std::vector<Reason> oversubscription_of(const Arrangement& arrangement, const Machine& machine) {
  if (!is_amd(machine)) return {};
  return oversubscription(*machine.gpu, arrangement.layout.processes, queues_of(arrangement, machine));
}

Sweep sweep_of(const std::vector<int>& processes, const std::vector<int>& streams) {
  constexpr int kUsualMost = 8;
  const bool is_usual = processes.empty() && streams.empty();
  const std::vector<int> unnamed = is_usual ? std::vector{1, 2, 4, kUsualMost} : std::vector{1};
  Sweep sweep;
  for (const int stream_count : streams.empty() ? unnamed : streams) {
    for (const int process_count : processes.empty() ? unnamed : processes) {
      const Layout layout{process_count, stream_count};
      if (is_usual && layout.clients() > kUsualMost) continue;
      append_unique(sweep.layouts, layout);
      if (layout.clients() > sweep.focus.clients()) sweep.focus = layout;
    }
  }
  if (is_usual) sweep.focus = {4, 1};
  return sweep;
}

std::vector<Arrangement> scaling_arrangements(const Sweep& sweep, const Machine& machine) {
  const Layout together{1, sweep.focus.clients()};
  std::vector<Layout> layouts{{1, 1}};
  for (const Layout& layout : concat(sweep.layouts, {together})) append_unique(layouts, layout);
  // Processes alone come first, then streams alone, then both.
  std::ranges::sort(layouts, {}, [](const Layout& layout) {
    return std::tuple(layout.streams > 1, layout.streams > 1 && layout.processes > 1, layout.clients(),
                      layout.streams);
  });
  std::vector<Arrangement> arrangements;
  for (const Layout& layout : layouts) arrangements.push_back({layout});
  if (together.clients() == 1) return arrangements;
  for (const Layout& layout : {sweep.focus, together}) {
    if (const std::optional<Arrangement> setting = better_setting(layout, machine))
      append_unique(arrangements, *setting);
    if (sweep.tries_priorities) append_unique(arrangements, {layout, Variation::Priority});
    if (sweep.tries_partitions) append_unique(arrangements, {layout, Variation::Partitions});
  }
  return arrangements;
}

std::vector<Arrangement> neighbour_arrangements(const Sweep& sweep) {
  std::vector<Arrangement> arrangements;
  if (!sweep.tries_priorities && !sweep.tries_partitions) return arrangements;
  for (const Layout& layout : {Layout{2, 1}, Layout{1, 2}}) {
    arrangements.push_back({layout});
    if (sweep.tries_priorities) arrangements.push_back({layout, Variation::Priority});
    if (sweep.tries_partitions) arrangements.push_back({layout, Variation::Partitions});
  }
  return arrangements;
}

std::vector<Placement> placements_of(const Arrangement& arrangement, const Machine& machine,
                                     bool neighbours) {
  constexpr int kSmallShare = 16;
  const int clients = arrangement.layout.clients();
  const int units = machine.target.is_gpu ? machine.target.gpu.multiprocessors : machine.host_cores;
  std::vector<Placement> placements(clients);
  for (int client = 0; client < clients; ++client) {
    if (arrangement.variation == Variation::Priority)
      placements[client].priority = client == 0 ? Priority::High : Priority::Low;
    if (arrangement.variation == Variation::Partitions) {
      placements[client].partition = {client, neighbours ? 1 : clients,
                                      std::max(1, units / (neighbours ? kSmallShare : clients))};
    }
  }
  return placements;
}

}  // namespace tw::queues::bench
