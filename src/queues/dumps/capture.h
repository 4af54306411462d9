// What the dumps say, as plain data and before any of it is joined or judged. Each record keeps its place,
// so that a finding can cite it. A field that a file does not give, or lost to a cut, is empty.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "queues/gpus.h"

namespace tw::queues::dumps {

struct Place {
  std::string file;
  int64_t line = 0;  // 0 for the file as a whole
};

/// "file:line".
std::string to_string(const Place& place);

struct Warning {
  Place place;
  std::string message;
};

enum class QueueType { Compute, Sdma };

/// From the driver's enum kfd_queue_type; nothing for its own queues.
std::optional<QueueType> queue_type(uint64_t number);

struct Slot {
  int pipe = 0;
  int queue = 0;
  auto operator<=>(const Slot&) const = default;
};

/// A process, by whichever numbers a line gives.
struct Owner {
  std::optional<int> pid;
  std::optional<int> pasid;
  auto operator<=>(const Owner&) const = default;
};

/// The CP_HQD registers, from a hardware slot (HQD) or from a queue's saved image of them (MQD).
struct Registers {
  std::optional<bool> is_active;  // if not, the other fields of a slot are left over from its last queue
  std::optional<uint64_t> mqd;
  std::optional<int> vmid;
  std::optional<int> priority;
  std::optional<int> pipe_priority;
  std::optional<uint64_t> ring;  // virtual, so comparable only within a process
  std::optional<uint64_t> ring_bytes;
  std::optional<uint64_t> doorbell;  // in dwords, within the GPU's aperture
  std::optional<bool> is_aql;
  std::optional<uint64_t> pending_packets;
};

/// "Node 2, gpu_id f7bc:", which a cut may have taken away.
struct NodeHeading {
  std::optional<int> node;
  std::optional<uint32_t> gpu_id;
};

struct SlotBlock {
  Place place;
  std::optional<Slot> slot;
  int xcc = 0;
  std::optional<int> engine;  // umr's ME: 1 for compute, 2 for the driver's queues, 3 for MES
  Registers registers;

  /// VMID 0 is the kernel's.
  [[nodiscard]] bool holds_user_queue() const {
    return registers.is_active == true && registers.vmid != 0 && engine.value_or(1) == 1;
  }
};

enum class SlotFormat {
  Hqds,         // every user slot, loaded or not
  UmrCpc,       // loaded slots only, the kernel's too
  UmrRegisters  // one slot
};

/// One GPU's slots at one time.
struct SlotDump {
  Place place;
  SlotFormat format = SlotFormat::Hqds;
  NodeHeading heading;
  std::vector<SlotBlock> blocks;
  bool is_whole = true;
  bool is_gfx9 = false;
  bool is_stopped = false;
};

struct SavedQueue {
  Place place;
  Owner owner;
  uint32_t gpu_id = 0;
  QueueType type = QueueType::Compute;
  Registers registers;           // of the first image
  std::vector<uint64_t> images;  // the address of each XCC's
  bool is_mi300 = false;
};

/// Every queue of every GPU at one time, each process's newest first.
struct MqdDump {
  Place place;
  std::vector<SavedQueue> queues;
  bool is_whole = true;
};

struct ListedQueue {
  Place place;
  QueueType type = QueueType::Compute;
  uint64_t doorbell = 0;
  uint64_t mqd = 0;
  bool uses_gws = false;
};

struct ListedProcess {
  std::optional<int> pasid;
  int owned_queues = 0;  // inactive ones too
  bool retries_faults = false;
  std::vector<ListedQueue> queues;  // the active ones, newest first
};

struct Runlist {
  Place place;
  int64_t last_line = 0;
  NodeHeading heading;
  bool is_loaded = true;  // false for "No active runlist"
  bool is_whole = true;
  bool may_go_on = false;  // it ends where a cut between two lines would leave it
  bool is_mi200_or_later = false;
  std::vector<ListedProcess> processes;
  std::optional<Place> chain;  // the packet that leads back to the start
  int concurrent_processes = 0;
};

struct TopologyNode {
  Place place;
  NodeHeading heading;
  std::map<std::string, uint64_t, std::less<>> properties;
};

struct SysfsQueue {
  Place place;
  std::optional<uint64_t> type;
  std::optional<uint64_t> ring_bytes;
  std::optional<uint32_t> gpu_id;
};

struct Reading {
  Place place;
  int64_t value = 0;
};

struct SysfsProcess {
  std::optional<int> pasid;
  std::map<int, SysfsQueue> queues;
  std::map<uint32_t, Reading> evicted_ms;  // by gpu_id
};

/// A queue's life in a kernel log.
struct LoggedQueue {
  Place place;
  Owner owner;
  std::optional<int> id;
  std::optional<uint32_t> gpu_id;
  QueueType type = QueueType::Compute;
  std::optional<Slot> slot;
  Registers registers;
  int64_t last_line = 0;  // that shows it alive, or ends it
  bool is_destroyed = false;
  bool is_traced = false;  // by a patched driver, which need not log its end
  bool is_listed = false;  // the trace is of a runlist being mapped, which names every live queue
  bool has_decimal_pasid = false;
};

/// The lines that say one thing.
struct Tally {
  int64_t count = 0;
  Place last;
};

struct Overflow {
  std::optional<uint64_t> bus;  // PCI domain * 256 + bus
  std::vector<Reason> reasons;  // none in older drivers
  auto operator<=>(const Overflow&) const = default;
};

struct FailedCreation {
  Owner owner;
  QueueType type = QueueType::Compute;
  int error = 0;
  auto operator<=>(const FailedCreation&) const = default;
};

struct KernelEvents {
  bool was_read = false;
  std::vector<std::vector<LoggedQueue>> queues;  // a list for each file
  std::map<Overflow, Tally> overflows;
  std::map<FailedCreation, Tally> failed_creations;
  Tally sdma_exhausted;
  Tally rebuilds;
  std::pair<int, int> longest_runlist;  // its queues, SDMA included, and its processes
  Tally evictions;
  Tally unassigned_slots;        // traces of pipe and queue under firmware scheduling
  std::optional<Place> no_hws;   // shows that the driver assigns slots itself
  std::set<std::string> stamps;  // of lines counted, since dmesg and the journal repeat each other
};

struct HipRing {
  Place place;  // where most streams were on it
  uint64_t address = 0;
  std::optional<uint64_t> bytes;
  std::optional<int> priority;  // 0 low, 1 normal, 2 high
  bool is_cooperative = false;
  int peak_streams = 0;
  int64_t dispatches = 0;
};

struct HipProcess {
  Place place;
  std::optional<int> pid;
  int64_t streams = 0;
  std::optional<int> max_hw_queues;
  int peak_rings = 0;
  std::vector<HipRing> rings;
};

/// A row of a table of the user's own measurements.
struct Measurement {
  Place place;
  std::string mode;  // "spx", "cpx" or ""
  int processes = 0;
  std::optional<int> compute_queues;
  std::string quantity;  // the column's heading
  double value = 0;
};

struct NvidiaGpu {
  std::string name;
  std::string bus;
  std::optional<std::vector<int>> pids;  // one for each context
  bool uses_mig = false;
  bool uses_mps = false;
};

struct FileRead {
  std::string name;
  std::set<std::string> formats;  // none if nothing in it was recognised
};

struct Capture {
  std::vector<SlotDump> slot_dumps;
  std::vector<MqdDump> mqd_dumps;
  std::vector<Runlist> runlists;
  std::map<std::string, TopologyNode> nodes;                     // by folder
  std::map<std::string, std::map<int, SysfsProcess>> processes;  // by copy of sysfs, then by pid
  bool lists_processes = false;                            // sysfs's folder of them was there, even if empty
  std::map<std::string, Reading, std::less<>> parameters;  // of the amdgpu module
  KernelEvents log;
  std::vector<HipProcess> hip_processes;
  std::vector<Measurement> measurements;

  // From a live machine only.
  bool is_live = false;
  std::vector<NvidiaGpu> nvidia_gpus;
  std::map<int, std::string> process_names;
  std::vector<std::string> out_of_reach;  // what could not be read, and why

  std::vector<FileRead> files;
  std::vector<Warning> warnings;
  int64_t records = 0;  // so that the reading of an endless file can be stopped

  /// Keeps the first few for each file.
  void warn(const Place& place, std::string message);

 private:
  std::map<std::string, int> warnings_by_file_;
};

}  // namespace tw::queues::dumps
