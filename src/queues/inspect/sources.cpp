// Sorts the dumps by GPU. Those that name none (umr, traces, anything cut at its start) go where their MQD
// addresses lead, or to the only GPU, or else to a GPU with no name.
#include <fmt/core.h>

#include <algorithm>

#include "queues/inspect/stages.h"

namespace tw::queues::inspect {
namespace {

using dumps::LoggedQueue;
using dumps::Runlist;
using dumps::SavedQueue;
using dumps::SlotDump;
using GpuKey = std::optional<uint32_t>;
using Addresses = std::set<uint64_t>;

constexpr size_t kMostGpus = 1024;

Addresses addresses_in(const SlotDump& dump) {
  Addresses addresses;
  for (const dumps::SlotBlock& block : dump.blocks) {
    if (block.holds_user_queue() && block.registers.mqd) addresses.insert(*block.registers.mqd);
  }
  return addresses;
}

Addresses addresses_in(const Runlist& runlist) {
  Addresses addresses;
  for (const dumps::ListedProcess& process : runlist.processes) {
    for (const dumps::ListedQueue& queue : process.queues) addresses.insert(queue.mqd);
  }
  return addresses;
}

/// Greater is better: hqds before umr, then most queues, then whole before cut.
auto merit(const SlotDump& dump) {
  return std::tuple(-static_cast<int>(dump.format), addresses_in(dump).size(), dump.is_whole);
}

auto merit(const Runlist& runlist) {
  return std::tuple(addresses_in(runlist).size(), runlist.is_whole);
}

class Sorter {
 public:
  explicit Sorter(Report& report) : report_(report), capture_(*report.capture) {}

  std::vector<Sources> sort() {
    for (const auto& [folder, node] : capture_.nodes) {
      if (node.heading.gpu_id.value_or(0) != 0 && !node.properties.empty())
        sources_of(node.heading).topology = &node;
    }
    add_mqds();
    for (const auto& [folder, processes] : capture_.processes) add_sysfs(processes);
    for (const bool is_named : {true, false}) {
      add_dumps(capture_.runlists, &Sources::runlist, is_named);
      add_dumps(capture_.slot_dumps, &Sources::slots, is_named);
      for (const std::vector<LoggedQueue>& log : capture_.log.queues) add_log(log, is_named);
    }
    add_loose_topology();
    add_what_covers_every_gpu();

    std::vector<Sources> sorted;
    for (auto& [key, sources] : gpus_) sorted.push_back(std::move(sources));
    std::ranges::stable_sort(sorted, {}, [](const Sources& sources) {
      return std::tuple(!sources.heading.gpu_id, !sources.heading.node, sources.heading.node);
    });
    if (has_too_many_)
      warn({capture_.files.front().name}, fmt::format("only {} GPUs are reported", kMostGpus));
    return sorted;
  }

 private:
  Sources& sources_of(const dumps::NodeHeading& heading) {
    if (gpus_.size() >= kMostGpus && !gpus_.contains(heading.gpu_id)) {
      has_too_many_ = true;
      return discarded_ = {};
    }
    Sources& sources = gpus_[heading.gpu_id];
    sources.heading.gpu_id = heading.gpu_id;
    if (heading.node) sources.heading.node = heading.node;
    return sources;
  }

  [[nodiscard]] GpuKey only_gpu() const {
    return gpus_.size() - gpus_.count({}) == 1 ? gpus_.rbegin()->first : std::nullopt;
  }

  void add_mqds() {
    for (const dumps::MqdDump& dump : capture_.mqd_dumps) {
      std::map<uint32_t, std::vector<const SavedQueue*>> by_gpu;
      for (const SavedQueue& queue : dump.queues) by_gpu[queue.gpu_id].push_back(&queue);
      for (auto& [id, saved] : by_gpu) {
        Sources& sources = sources_of({.gpu_id = id});
        const bool is_better = saved.size() >= sources.saved.size();
        if (sources.mqds != nullptr) warn_of_choice(dump.place, sources.mqds->place, is_better);
        if (!is_better) continue;
        sources.mqds = &dump;
        sources.saved = std::move(saved);
        for (const SavedQueue* queue : sources.saved) {
          for (const uint64_t address : queue->images) holders_[address].insert(id);
        }
      }
    }
  }

  void add_sysfs(const std::map<int, dumps::SysfsProcess>& processes) {
    std::map<uint32_t, std::vector<SysfsEntry>> by_gpu;
    for (const auto& [pid, process] : processes) {
      for (const auto& [id, queue] : process.queues) {
        if (!queue.gpu_id || !queue.type) {
          warn(queue.place, "this queue lacks its `gpuid` or `type` file, and is left out");
          is_sysfs_whole_ = false;
        } else if (const std::optional<QueueType> type = dumps::queue_type(*queue.type)) {
          by_gpu[*queue.gpu_id].push_back({pid, id, *type, &queue, &process});
        }
      }
    }
    for (auto& [id, entries] : by_gpu) {
      std::vector<SysfsEntry>& kept = sources_of({.gpu_id = id}).sysfs;
      const bool is_better = entries.size() >= kept.size();
      if (!kept.empty()) warn_of_choice(entries.front().files->place, kept.front().files->place, is_better);
      if (is_better) kept = std::move(entries);
    }
  }

  template <typename Dump>
  void add_dumps(const std::vector<Dump>& all, const Dump* Sources::*kept, bool is_named) {
    std::map<GpuKey, decltype(merit(all.front()))> merits;
    for (const Dump& dump : all) {
      if (dump.heading.gpu_id.has_value() != is_named) continue;
      const Addresses addresses = addresses_in(dump);
      const GpuKey key = is_named ? dump.heading.gpu_id : home_of(addresses, kept);
      Sources& sources = sources_of({dump.heading.node, key});
      if (sources.*kept != nullptr && !merits.contains(key)) merits[key] = merit(*(sources.*kept));
      const bool is_better = sources.*kept == nullptr || merit(dump) >= merits[key];
      if (sources.*kept != nullptr) warn_of_choice(dump.place, (sources.*kept)->place, is_better);
      if (!is_better) continue;
      sources.*kept = &dump;
      merits[key] = merit(dump);
      for (const uint64_t address : is_named ? addresses : Addresses{}) holders_[address].insert(*key);
    }
  }

  template <typename Dump>
  GpuKey home_of(const Addresses& addresses, const Dump* Sources::*kept) const {
    std::set<uint32_t> candidates;
    for (const uint64_t address : addresses) {
      const auto found = holders_.find(address);
      if (found != holders_.end() && candidates.size() < 2)
        candidates.insert(found->second.begin(), found->second.end());
    }
    if (candidates.size() == 1) return *candidates.begin();
    // With nothing in common, it is of the only GPU only if there was nothing to have in common.
    const GpuKey only = only_gpu();
    return only && gpus_.at(only).*kept == nullptr && (addresses.empty() || holders_.empty()) ? only
                                                                                              : std::nullopt;
  }

  void add_log(const std::vector<LoggedQueue>& log, bool is_named) {
    std::map<GpuKey, std::vector<const LoggedQueue*>> by_gpu;
    for (const LoggedQueue& queue : log) {
      if (queue.gpu_id.has_value() == is_named)
        by_gpu[is_named ? queue.gpu_id : only_gpu()].push_back(&queue);
    }
    for (auto& [key, logged] : by_gpu) {
      std::vector<const LoggedQueue*>& kept = sources_of({.gpu_id = key}).logged;
      if (!kept.empty() && kept.front()->place.file == logged.front()->place.file) {
        kept.insert(kept.end(), logged.begin(), logged.end());
        std::ranges::stable_sort(kept, {}, [](const LoggedQueue* queue) { return queue->place.line; });
        continue;
      }
      const bool is_better = logged.size() >= kept.size();
      if (!kept.empty()) warn_of_choice(logged.front()->place, kept.front()->place, is_better);
      if (is_better) kept = std::move(logged);
    }
  }

  /// A node's `properties` without its `gpu_id`.
  void add_loose_topology() {
    for (const auto& [folder, node] : capture_.nodes) {
      const Sources loose{.topology = &node};
      const bool is_gpu = loose.property("simd_count") > 0 || loose.property("num_cp_queues") > 0;
      if (node.heading.gpu_id || !is_gpu) continue;
      const auto numbered = std::ranges::find_if(gpus_, [&](const auto& entry) {
        return node.heading.node && entry.second.heading.node == node.heading.node;
      });
      const bool is_clear = numbered != gpus_.end() || only_gpu() || gpus_.size() == gpus_.count({});
      const GpuKey key = numbered != gpus_.end() ? numbered->first : only_gpu();
      if (is_clear && sources_of({.gpu_id = key}).topology == nullptr) {
        sources_of({.gpu_id = key}).topology = &node;
      } else {
        warn(node.place, "no `gpu_id` file says which GPU has these properties, so they are left out");
      }
    }
  }

  /// mqds and sysfs cover the whole machine, so a GPU that they do not mention has no queues.
  void add_what_covers_every_gpu() {
    for (auto& [key, sources] : gpus_) {
      if (!key) continue;
      sources.has_sysfs = capture_.lists_processes;
      sources.is_sysfs_whole = is_sysfs_whole_;
      if (sources.mqds == nullptr && !capture_.mqd_dumps.empty()) sources.mqds = &capture_.mqd_dumps.back();
    }
  }

  void warn_of_choice(const Place& later, const Place& earlier, bool is_later_better) {
    warn(is_later_better ? earlier : later,
         fmt::format("this dump is left out for another of the same GPU, at {}; give it alone to see it",
                     to_string(is_later_better ? later : earlier)));
  }

  void warn(const Place& place, std::string message) {
    constexpr int kMostWarnings = 40;
    if (warnings_++ < kMostWarnings) report_.warnings.push_back({place, std::move(message)});
  }

  Report& report_;
  const dumps::Capture& capture_;
  std::map<GpuKey, Sources> gpus_;
  std::map<uint64_t, std::set<uint32_t>> holders_;  // the GPUs that have an MQD at each address
  Sources discarded_;
  bool has_too_many_ = false;
  bool is_sysfs_whole_ = true;
  int warnings_ = 0;
};

}  // namespace

std::optional<int> Sources::property(std::string_view name) const {
  if (topology == nullptr) return std::nullopt;
  const auto found = topology->properties.find(name);
  return found == topology->properties.end() ? std::nullopt : std::optional(static_cast<int>(found->second));
}

std::map<int, dumps::Reading> Sources::eviction_times() const {
  std::map<int, dumps::Reading> times;
  for (const SysfsEntry& entry : sysfs) {
    const auto time = entry.process->evicted_ms.find(*heading.gpu_id);
    if (time != entry.process->evicted_ms.end() && time->second.value > 0)
      times.emplace(entry.pid, time->second);
  }
  return times;
}

std::vector<Sources> sort_by_gpu(Report& report) {
  return Sorter(report).sort();
}

}  // namespace tw::queues::inspect
