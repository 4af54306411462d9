// What a capture means. The dumps are sorted by GPU (sources), joined into queues and processes (join), set
// against the GPU's limits (limits, verdict), searched for collisions, and put into words (findings, gaps).
//
// The address of a queue's MQD is the key of the join: mqds ties it to a pid, the runlist to a PASID, and
// hqds or umr to a slot. The files are never one snapshot, so a collision needs both queues in one of them.
#pragma once

#include "queues/dumps/capture.h"

namespace tw::queues::inspect {

using dumps::Owner;
using dumps::Place;
using dumps::QueueType;
using dumps::Slot;

struct SysfsEntry {
  int pid = 0;
  int id = 0;
  QueueType type = QueueType::Compute;
  const dumps::SysfsQueue* files = nullptr;
  const dumps::SysfsProcess* process = nullptr;
};

/// One dump of each kind, or the part of it that is about one GPU.
struct Sources {
  dumps::NodeHeading heading;
  const dumps::TopologyNode* topology = nullptr;
  const dumps::SlotDump* slots = nullptr;
  const dumps::Runlist* runlist = nullptr;
  const dumps::MqdDump* mqds = nullptr;
  std::vector<const dumps::SavedQueue*> saved;
  bool has_sysfs = false;
  bool is_sysfs_whole = true;
  std::vector<SysfsEntry> sysfs;
  std::vector<const dumps::LoggedQueue*> logged;

  [[nodiscard]] std::optional<int> property(std::string_view name) const;
  /// By pid, for the processes that sysfs shows to have been evicted from this GPU.
  [[nodiscard]] std::map<int, dumps::Reading> eviction_times() const;
  [[nodiscard]] bool has_loaded_runlist() const { return runlist != nullptr && runlist->is_loaded; }
  [[nodiscard]] bool has_hqds() const { return slots != nullptr && slots->format == dumps::SlotFormat::Hqds; }
  [[nodiscard]] bool is_only_logged() const {
    return !slots && !runlist && !mqds && !has_sysfs && !logged.empty();
  }
};

struct Queue {
  Owner owner;
  std::optional<int> id;
  bool is_id_inferred = false;  // from the order of creation
  QueueType type = QueueType::Compute;
  dumps::Registers registers;
  std::optional<Slot> slot;
  std::optional<bool> is_active;  // false if it is evicted or suspended
  std::optional<bool> uses_gws;
  std::optional<int> streams;
  std::optional<Place> in_mqds;
  std::optional<Place> in_runlist;
  std::optional<Place> in_slots;
};

struct Process {
  Owner owner;
  std::optional<int> vmid;
  int compute_queues = 0;
  int sdma_queues = 0;
};

struct Count {
  int value = 0;
  bool is_exact = false;  // otherwise there are at least so many
};

struct Limit {
  int value = 0;
  std::string source;
};

struct Collision {
  std::string what;  // "doorbell 0x1002"
  std::vector<std::string> holders;
  bool is_at_one_time = true;  // otherwise the first holder may have gone unlogged
  bool is_on_one_gpu = true;   // otherwise the log does not say

  [[nodiscard]] bool is_proven() const { return is_at_one_time && is_on_one_gpu; }
};

enum class Basis { None, Runlist, Counts, Scheduler };

struct Gpu {
  Sources sources;
  std::optional<GpuModel> model;
  std::optional<Scheduler> scheduler;
  Count xccs;
  std::optional<Limit> slots;
  std::optional<Limit> process_limit;

  std::vector<Queue> queues;  // by process, oldest first
  /// By pid where sysfs or mqds tells, even if the queues cannot be tied to pids.
  std::vector<Process> owners;
  Count processes;
  Count compute_queues;
  Count active_compute_queues;
  Count sdma_queues;
  Count mapped_queues;
  int active_blocks = 0;
  int stale_blocks = 0;
  bool is_runlist_whole = false;

  std::optional<bool> is_chained;
  std::optional<bool> is_oversubscribed;
  std::vector<Reason> reasons;
  Basis basis = Basis::None;
  std::vector<const std::pair<const dumps::Overflow, dumps::Tally>*> overflows;

  std::vector<Collision> doorbell_clashes;
  std::optional<int> doorbell_collisions;  // those that are not in doubt
  std::vector<Collision> slot_clashes;
  std::set<Slot> reused_slots;
};

enum class Severity { Problem, Warning, Note };

struct Finding {
  Severity severity = Severity::Note;
  std::string kind;
  std::optional<uint32_t> gpu_id;
  std::string summary;
  std::vector<std::string> evidence;
  std::vector<std::string> remedies;
};

/// It points into its capture.
struct Report {
  const dumps::Capture* capture = nullptr;
  std::vector<Gpu> gpus;
  std::vector<Finding> findings;  // the gravest first
  std::vector<std::string> gaps;  // what the files cannot tell, and what would
  std::vector<dumps::Warning> warnings;
};

Report make_report(const dumps::Capture& capture);
Report make_report(dumps::Capture&& capture) = delete;

std::string to_text(const Report& report);

/// "pid 4100", "PASID 0x8001" or "an unknown process".
std::string name_of(const Owner& owner);
/// "GPU 0x9a41", or "the unnamed GPU".
std::string name_of(const Gpu& gpu);

}  // namespace tw::queues::inspect
