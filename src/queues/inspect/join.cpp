// Makes one list of a GPU's queues from every source, the most telling first.
#include <algorithm>
#include <ranges>

#include "queues/inspect/stages.h"

namespace tw::queues::inspect {
namespace {

template <typename Value>
void fill(std::optional<Value>& unknown, const std::optional<Value>& known) {
  if (!unknown) unknown = known;
}

template <typename Key, typename Value>
std::optional<Value> look_up(const std::map<Key, Value>& map, const std::optional<Key>& key) {
  const auto found = key ? map.find(*key) : map.end();
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

class Joiner {
 public:
  Joiner(Gpu& gpu, const dumps::Capture& capture)
      : gpu_(gpu), sources_(gpu.sources), capture_(capture), queues_(gpu.queues) {}

  void join() {
    for (const dumps::SavedQueue* saved : sources_.saved | std::views::reverse) add_saved(*saved);
    if (sources_.runlist != nullptr) {
      for (const dumps::ListedProcess& process : sources_.runlist->processes | std::views::reverse) {
        for (const dumps::ListedQueue& listed : process.queues | std::views::reverse)
          add_listed(process, listed);
      }
    }
    if (sources_.slots != nullptr) add_slots(*sources_.slots);
    if (sources_.is_only_logged()) add_logged();
    spread_names();
    add_sysfs();
    if (!sources_.is_only_logged()) fill_from_log();
    add_streams();
    std::ranges::stable_sort(queues_, {}, [](const Queue& queue) {
      return std::tuple(!queue.owner.pid, queue.owner,
                        queue.owner == Owner{} ? queue.registers.vmid : std::nullopt);
    });
  }

 private:
  void add_saved(const dumps::SavedQueue& saved) {
    // An image that lost its address and doorbell cannot be recognised in another file, and would count
    // twice.
    const bool has_key = !saved.images.empty() || saved.registers.doorbell;
    if (!has_key && !sources_.mqds->is_whole && (sources_.has_loaded_runlist() || sources_.slots != nullptr))
      return;
    Queue queue{
        .owner = saved.owner, .type = saved.type, .registers = saved.registers, .in_mqds = saved.place};
    // An image's copy of these lags behind the slot's.
    queue.registers.is_active = std::nullopt;
    queue.registers.vmid = std::nullopt;
    queue.registers.pending_packets = std::nullopt;
    if (saved.type == QueueType::Sdma && gpu_.scheduler == Scheduler::Mes) queue.registers.doorbell.reset();
    for (const uint64_t address : saved.images) by_address_.emplace(address, queues_.size());
    if (queue.registers.doorbell && !queue.registers.mqd)
      unaddressed_.emplace(*queue.registers.doorbell, queues_.size());
    queues_.push_back(std::move(queue));
  }

  void add_listed(const dumps::ListedProcess& process, const dumps::ListedQueue& listed) {
    std::optional<size_t> index = look_up(by_address_, {listed.mqd});
    if (!index) index = claim_unaddressed(listed.doorbell);
    Queue& queue = queue_at(index, listed.mqd);
    queue.type = listed.type;
    fill(queue.owner.pasid, process.pasid);
    fill(queue.registers.doorbell, {listed.doorbell});
    queue.uses_gws = listed.uses_gws;
    queue.in_runlist = listed.place;
  }

  /// A queue takes a slot on every XCC, so one XCC's blocks stand for all.
  void add_slots(const dumps::SlotDump& dump) {
    std::map<int, int> blocks_by_xcc;
    for (const dumps::SlotBlock& block : dump.blocks) {
      ++blocks_by_xcc[block.xcc];
      gpu_.active_blocks += block.holds_user_queue() ? 1 : 0;
      gpu_.stale_blocks += block.registers.is_active == false && block.registers.mqd ? 1 : 0;
    }
    const auto fullest =
        std::ranges::max_element(blocks_by_xcc, {}, [](const auto& entry) { return entry.second; });
    std::map<uint64_t, size_t> listed;
    for (size_t index = 0; index < queues_.size(); ++index) {
      if (queues_[index].registers.doorbell) listed.emplace(*queues_[index].registers.doorbell, index);
    }
    for (const dumps::SlotBlock& block : dump.blocks) {
      if (!block.holds_user_queue() || block.xcc != fullest->first) continue;
      const dumps::Registers& loaded = block.registers;
      std::optional<size_t> index = look_up(by_address_, loaded.mqd);
      // The runlist has only the first XCC's address, and a listing of registers may have none.
      if (!index && (block.xcc != 0 || !loaded.mqd)) index = look_up(listed, loaded.doorbell);
      if (!index && loaded.doorbell) index = claim_unaddressed(*loaded.doorbell);
      Queue& queue = queue_at(index, loaded.mqd);
      dumps::Registers merged = loaded;
      merged.mqd = queue.registers.mqd;
      for (const auto field :
           {&dumps::Registers::ring, &dumps::Registers::ring_bytes, &dumps::Registers::doorbell}) {
        if (queue.registers.*field) merged.*field = queue.registers.*field;
      }
      fill(merged.priority, queue.registers.priority);
      queue.registers = merged;
      queue.slot = block.slot;
      queue.in_slots = block.place;
    }
  }

  void add_logged() {
    for (const dumps::LoggedQueue* logged : sources_.logged) {
      if (logged->is_destroyed) continue;
      queues_.push_back({.owner = logged->owner,
                         .id = logged->id,
                         .type = logged->type,
                         .registers = logged->registers,
                         .slot = logged->slot});
    }
  }

  std::optional<size_t> claim_unaddressed(uint64_t doorbell) {
    const auto entry = unaddressed_.extract(doorbell);
    return entry.empty() ? std::nullopt : std::optional(entry.mapped());
  }

  Queue& queue_at(std::optional<size_t> index, std::optional<uint64_t> address) {
    if (!index) {
      index = queues_.size();
      queues_.emplace_back();
    }
    if (address) by_address_.emplace(*address, *index);
    fill(queues_[*index].registers.mqd, address);
    return queues_[*index];
  }

  /// One queue that is known by two of pid, PASID and VMID ties them for its process's other queues.
  void spread_names() {
    std::map<int, int> pids;
    std::map<int, Owner> by_vmid;
    for (const SysfsEntry& entry : sources_.sysfs) {
      if (entry.process->pasid) pids[*entry.process->pasid] = entry.pid;
    }
    for (const Queue& queue : queues_) {
      if (queue.owner.pid && queue.owner.pasid) pids[*queue.owner.pasid] = *queue.owner.pid;
      if (queue.registers.vmid && queue.owner != Owner{}) by_vmid[*queue.registers.vmid] = queue.owner;
    }
    for (const auto& [pasid, pid] : pids) pasids_[pid] = pasid;
    for (Queue& queue : queues_) {
      if (queue.owner == Owner{}) queue.owner = look_up(by_vmid, queue.registers.vmid).value_or(Owner{});
      fill(queue.owner.pid, look_up(pids, queue.owner.pasid));
      fill(queue.owner.pasid, look_up(pasids_, queue.owner.pid));
    }
  }

  /// sysfs has IDs and no addresses. It adds the queues that a process lacks, unless some have no pid yet.
  void add_sysfs() {
    std::map<int, std::vector<SysfsEntry>> entries;
    for (const SysfsEntry& entry : sources_.sysfs) entries[entry.pid].push_back(entry);
    std::map<std::optional<int>, std::vector<size_t>> known;
    for (size_t index = 0; index < queues_.size(); ++index) known[queues_[index].owner.pid].push_back(index);
    const bool may_add = !known.contains(std::nullopt);
    for (const auto& [pid, own] : entries) {
      const std::vector<size_t>& indices = known[pid];
      if (name_in_order(own, indices) || !may_add) continue;
      std::map<QueueType, int> joined;
      for (const size_t index : indices) ++joined[queues_[index].type];
      for (const SysfsEntry& entry : own) {
        if (joined[entry.type]-- > 0) continue;
        Queue& queue =
            queues_.emplace_back(Queue{.owner = {pid, look_up(pasids_, {pid})}, .type = entry.type});
        if (!indices.empty()) continue;
        queue.id = entry.id;
        queue.registers.ring_bytes = entry.files->ring_bytes;
      }
    }
  }

  /// IDs rise with age unless one was freed and used again, which a mismatch of types or sizes may betray.
  bool name_in_order(const std::vector<SysfsEntry>& entries, const std::vector<size_t>& indices) {
    const auto agrees = [&](const SysfsEntry& entry, size_t index) {
      const Queue& queue = queues_[index];
      const std::optional<uint64_t> bytes = queue.registers.ring_bytes;
      return (queue.in_mqds || queue.in_runlist) && entry.type == queue.type &&
             (!bytes || bytes == entry.files->ring_bytes);
    };
    if (!std::ranges::equal(entries, indices, agrees)) return false;
    for (size_t at = 0; at < indices.size(); ++at) {
      Queue& queue = queues_[indices[at]];
      queue.id = entries[at].id;
      queue.is_id_inferred = true;
      fill(queue.registers.ring_bytes, entries[at].files->ring_bytes);
    }
    return true;
  }

  /// A log may hold queues that are long gone, so it adds none to a snapshot, but it can tie IDs to
  /// doorbells.
  void fill_from_log() {
    std::map<std::pair<Owner, uint64_t>, const dumps::LoggedQueue*> by_doorbell;
    std::map<std::pair<Owner, int>, const dumps::LoggedQueue*> by_id;
    const auto key_of = [](const Owner& owner) { return owner.pid ? Owner{owner.pid} : owner; };
    for (const dumps::LoggedQueue* logged : sources_.logged) {
      if (logged->is_destroyed) continue;
      by_id[{key_of(logged->owner), *logged->id}] = logged;
      if (logged->registers.doorbell)
        by_doorbell[{key_of(logged->owner), *logged->registers.doorbell}] = logged;
    }
    for (Queue& queue : queues_) {
      for (const Owner& key : {key_of(queue.owner), Owner{.pasid = queue.owner.pasid}}) {
        const std::optional<uint64_t> doorbell = queue.registers.doorbell;
        const auto logged = doorbell ? look_up(by_doorbell, {std::pair(key, *doorbell)})
                                     : look_up(by_id, {std::pair(key, queue.id.value_or(-1))});
        if (!logged) continue;
        queue.id = (*logged)->id;
        queue.is_id_inferred = false;
        fill(queue.slot, (*logged)->slot);
        fill(queue.registers.doorbell, (*logged)->registers.doorbell);
        fill(queue.registers.ring, (*logged)->registers.ring);
      }
    }
  }

  /// Rings' addresses repeat between processes, so a log with no pid is tied only to a GPU's only process.
  void add_streams() {
    if (queues_.empty()) return;
    const Owner first = queues_.front().owner;
    const bool is_alone =
        std::ranges::all_of(queues_, [&](const Queue& queue) { return queue.owner == first; });
    std::map<std::pair<std::optional<int>, uint64_t>, Queue*> by_ring;
    for (Queue& queue : queues_) {
      if (queue.registers.ring) by_ring[{queue.owner.pid, *queue.registers.ring}] = &queue;
    }
    for (const dumps::HipProcess& process : capture_.hip_processes) {
      if (by_ring.empty() || (!process.pid && !is_alone)) continue;
      for (const dumps::HipRing& ring : process.rings) {
        const auto found = by_ring.find({process.pid ? process.pid : first.pid, ring.address});
        if (found != by_ring.end()) found->second->streams = ring.peak_streams;
      }
    }
  }

  Gpu& gpu_;
  const Sources& sources_;
  const dumps::Capture& capture_;
  std::vector<Queue>& queues_;
  std::map<uint64_t, size_t> by_address_;
  std::multimap<uint64_t, size_t> unaddressed_;  // by doorbell, since an SDMA image lacks its own address
  std::map<int, int> pasids_;                    // by pid
};

}  // namespace

void join_queues(Gpu& gpu, const dumps::Capture& capture) {
  Joiner(gpu, capture).join();
}

}  // namespace tw::queues::inspect
