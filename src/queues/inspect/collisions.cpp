// A collision is two live queues of one GPU with one doorbell or one slot, at one time. Much that looks like
// one is not: a queue's copy on each XCC, what an inactive slot has left, a queue that moved while the dump
// was being read, and IDs and ring addresses, which each process has for itself.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "queues/inspect/stages.h"

namespace tw::queues::inspect {
namespace {

using dumps::LoggedQueue;

std::string describe_holder(const LoggedQueue& queue) {
  return fmt::format("{}, queue {} ({})", name_of(queue.owner), queue.id.value_or(0), to_string(queue.place));
}

/// The queues of one dump, by doorbell and then by their MQD's address or, failing that, their line.
using Holders = std::map<uint64_t, std::map<uint64_t, std::string>>;

std::vector<Holders> holders_in_snapshots(const Sources& sources) {
  std::vector<Holders> snapshots;
  const auto add = [&](const Owner& owner, std::optional<uint64_t> doorbell, std::optional<uint64_t> mqd,
                       const Place& place) {
    if (!doorbell) return;
    snapshots.back()[*doorbell][mqd.value_or(place.line)] = fmt::format(
        "{}{} ({})", name_of(owner), mqd ? fmt::format(", MQD {:#x}", *mqd) : "", to_string(place));
  };
  snapshots.emplace_back();
  for (const dumps::SavedQueue* queue : sources.saved) {
    // The layout of SDMA images varies, so the runlist is left to speak for those.
    if (queue->type == QueueType::Compute)
      add(queue->owner, queue->registers.doorbell, queue->registers.mqd, queue->place);
  }
  if (sources.runlist != nullptr) {
    snapshots.emplace_back();
    for (const dumps::ListedProcess& process : sources.runlist->processes) {
      for (const dumps::ListedQueue& queue : process.queues)
        add({.pasid = process.pasid}, queue.doorbell, queue.mqd, queue.place);
    }
  }
  if (sources.slots == nullptr) return snapshots;
  std::optional<int> xcc;
  for (const dumps::SlotBlock& block : sources.slots->blocks) {
    if (std::exchange(xcc, block.xcc) != block.xcc) snapshots.emplace_back();
    if (block.holds_user_queue() && block.registers.mqd)
      add({}, block.registers.doorbell, block.registers.mqd, block.place);
  }
  return snapshots;
}

/// Replays a log. Returns the keys that were given out again after a release.
template <typename Key, typename KeyOf>
std::set<Key> find_in_log(const Gpu& gpu, const KeyOf& key_of, std::map<Key, Collision>& clashes) {
  std::set<Key> reused;
  std::map<Key, const LoggedQueue*> holders;
  const bool is_one_runlist = std::ranges::all_of(gpu.sources.logged, [](const LoggedQueue* queue) {
    return queue->is_listed && queue->last_line == queue->place.line;
  });
  for (const LoggedQueue* queue : gpu.sources.logged) {
    const std::optional<Key> key = key_of(*queue);
    if (!key) continue;
    const LoggedQueue*& holder = holders[*key];
    const bool outlives = holder != nullptr && holder->last_line > queue->place.line;
    if (holder != nullptr && holder->is_destroyed && !outlives) {
      reused.insert(*key);
    } else if (holder != nullptr && !(clashes.contains(*key) && clashes[*key].is_at_one_time)) {
      const bool is_named = gpu.sources.heading.gpu_id.has_value();
      clashes[*key] = {
          .holders = {describe_holder(*holder), describe_holder(*queue)},
          .is_at_one_time = is_one_runlist || (holder->owner == queue->owner ? is_named : outlives),
          .is_on_one_gpu = is_named || is_one_runlist};
    }
    if (holder == nullptr || holder->last_line < queue->last_line) holder = queue;
  }
  return reused;
}

}  // namespace

void find_collisions(Gpu& gpu) {
  const Sources& sources = gpu.sources;
  std::map<uint64_t, Collision> doorbells;
  for (const Holders& snapshot : holders_in_snapshots(sources)) {
    for (const auto& [doorbell, holders] : snapshot) {
      if (holders.size() < 2 || doorbells.contains(doorbell)) continue;
      for (const auto& [key, holder] : holders) doorbells[doorbell].holders.push_back(holder);
    }
  }
  if (sources.is_only_logged())
    find_in_log(
        gpu, [](const LoggedQueue& queue) { return queue.registers.doorbell; }, doorbells);
  for (auto& [doorbell, clash] : doorbells) {
    clash.what = fmt::format("doorbell {:#x}", doorbell);
    gpu.doorbell_clashes.push_back(std::move(clash));
  }
  // Dynamic debug logs releases, so their absence means something. A trace need not.
  const bool logs_releases = std::ranges::none_of(sources.logged, &LoggedQueue::is_traced);
  const auto certain = std::ranges::count_if(
      gpu.doorbell_clashes, [&](const Collision& clash) { return clash.is_at_one_time || logs_releases; });
  const bool has_doorbells = sources.runlist != nullptr || sources.mqds != nullptr || sources.has_hqds() ||
                             std::ranges::any_of(gpu.queues, [](const Queue& queue) {
                               return queue.registers.doorbell.has_value();
                             });
  if (certain > 0 || (gpu.doorbell_clashes.empty() && has_doorbells))
    gpu.doorbell_collisions = static_cast<int>(certain);

  std::map<Slot, Collision> slots;
  gpu.reused_slots = find_in_log(
      gpu, [](const LoggedQueue& queue) { return queue.slot; }, slots);
  for (auto& [slot, clash] : slots) {
    clash.what = fmt::format("slot (pipe {}, queue {})", slot.pipe, slot.queue);
    gpu.slot_clashes.push_back(std::move(clash));
  }
}

}  // namespace tw::queues::inspect
