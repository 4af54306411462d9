// GPUs as data: how many queues and processes each can hold at once, and how streams become queues.
//
// On AMD a process's streams share a small pool of queues, and firmware loads each queue into a hardware
// slot. Processes overlap while their queues fit the slots and they fit the VMIDs; past either, they take
// turns. On NVIDIA streams share their context's channels, and contexts always take turns, unless MPS runs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tw::queues {

enum class Vendor { Amd, Nvidia };

enum class Scheduler {
  Hws,        // AMD firmware that reads one runlist, which the driver calls CPSCH: every gfx9 and gfx10 part
  Mes,        // AMD firmware that is given queues singly: gfx11 and later
  NoHws,      // the driver assigns slots itself, under amdgpu.sched_policy=2
  TimeSlices  // NVIDIA
};

/// "hws", "mes", "no_hws" or "time_slices".
std::string_view name_of(Scheduler scheduler);

constexpr int kDefaultMaxHwQueues = 4;  // GPU_MAX_HW_QUEUES, for each priority of each process
constexpr int kUtilityQueues = 1;       // what ROCr adds to each process
constexpr int kDefaultConnections = 8;  // CUDA_DEVICE_MAX_CONNECTIONS
constexpr int kMostConnections = 32;
constexpr int kMostMpsClients = 48;

/// One unit of scheduling: a whole GPU, one die of an MI250, or one partition of an MI300.
struct GpuModel {
  std::string name;          // "mi308x", "mi300x-cpx", "gfx1030", "h100"
  std::string architecture;  // "gfx942", "sm_90"
  Vendor vendor = Vendor::Amd;
  Scheduler scheduler = Scheduler::Hws;
  int compute_units = 0;  // CUs or SMs; 0 if the name is only an architecture's

  // These are for AMD only.
  int xccs = 1;  // a queue takes its slot on every XCC, so they add no slots
  int pipes = 0;
  int queues_per_pipe = 0;
  int slots = 0;          // for users' compute queues; the kernel keeps the others
  int process_limit = 0;  // VMIDs
};

const std::vector<GpuModel>& gpu_models();

/// Takes a product ("MI300X", "mi300x-cpx", "NVIDIA H100 80GB HBM3") or an architecture ("gfx90a", "sm_90a").
std::optional<GpuModel> try_gpu_model(std::string_view name);
/// The same, but throws an Error that lists the names.
GpuModel gpu_model(std::string_view name);

/// From the driver's gfx_target_version, in which 90402 is gfx942; nothing before gfx9. A part that has
/// several XCCs is a CPX partition if `xccs` is 1.
std::optional<GpuModel> amd_model(int gfx_target_version, std::optional<int> xccs = std::nullopt);

/// What one HIP process asks of one GPU.
struct StreamUse {
  int streams = 1;         // that share the pools, dealt evenly over the priorities
  int priorities = 1;      // how many of the three it uses; each has a pool of its own
  int masked_streams = 0;  // further ones with a CU mask, each of which gets a queue
  bool is_cooperative = false;
};

/// The rings that `use.streams` share.
int pooled_queues(const StreamUse& use, int max_hw_queues = kDefaultMaxHwQueues);
/// All the process's compute queues, each of which needs a slot.
int compute_queues(const StreamUse& use, int max_hw_queues = kDefaultMaxHwQueues);

/// The driver's tests for oversubscription.
enum class Reason { Processes, Queues, Cooperative, Xnack };

/// "processes", "queues", "cooperative" or "xnack".
std::string_view name_of(Reason reason);

/// Empty if the load fits an AMD GPU. Equal to a limit is fine, and idle queues count.
std::vector<Reason> oversubscription(const GpuModel& gpu, int processes, int active_compute_queues,
                                     int cooperative_queues = 0);

}  // namespace tw::queues
