#include "queues/inspect/tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "queues/counted.h"
#include "support/columns.h"

namespace tw::queues::inspect {
namespace {

using Rows = std::vector<TableRow>;

constexpr size_t kMostRows = 200;
constexpr uint64_t kUtilityRingBytes = 4096;
constexpr int kMostPipes = 4;
constexpr int kMostQueuesPerPipe = 8;

template <typename Number>
std::string decimal(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "";
}

template <typename Number>
std::string hexadecimal(const std::optional<Number>& number) {
  return number ? fmt::format("{:#x}", *number) : "";
}

std::string size_text(std::optional<uint64_t> bytes) {
  if (!bytes) return "";
  if (*bytes % (1 << 20) == 0) return fmt::format("{} MiB", *bytes >> 20);
  return *bytes % (1 << 10) == 0 ? fmt::format("{} KiB", *bytes >> 10) : fmt::format("{} B", *bytes);
}

/// Leaves out the columns of which nothing is known.
std::string bounded_table(Rows rows) {
  if (rows.size() == 1) return "";
  const size_t more = rows.size() - 1 - std::min(rows.size() - 1, kMostRows);
  rows.resize(rows.size() - more);
  Rows shown(rows.size());
  for (size_t column = 0; column < rows.front().size(); ++column) {
    const auto is_unknown = [&](const TableRow& row) { return row[column].empty(); };
    if (std::all_of(rows.begin() + 1, rows.end(), is_unknown)) continue;
    for (size_t row = 0; row < rows.size(); ++row)
      shown[row].push_back(is_unknown(rows[row]) ? "-" : rows[row][column]);
  }
  return aligned_table(shown, shown.front().size()) +
         (more > 0 ? fmt::format("  and {} more, which --json lists\n", more) : "");
}

std::string slot_text(const Queue& queue, const Gpu& gpu) {
  if (queue.slot) return fmt::format("{},{}", queue.slot->pipe, queue.slot->queue);
  if (queue.is_active == false) return "inactive";
  return gpu.mapped_queues.is_exact && queue.type == QueueType::Compute ? "none" : "";
}

std::string occupant(const Queue& queue) {
  const std::string id = queue.id ? fmt::format("/{}", *queue.id) : "";
  if (queue.owner.pid) return decimal(queue.owner.pid) + id;
  if (queue.owner.pasid) return hexadecimal(queue.owner.pasid) + id;
  return queue.registers.vmid ? fmt::format("VMID {}", *queue.registers.vmid) : "in use";
}

/// What is known of each slot before the queues are put in.
std::map<Slot, std::string> empty_slots(const Gpu& gpu) {
  std::map<Slot, std::string> cells;
  if (gpu.sources.slots == nullptr) return cells;
  for (const dumps::SlotBlock& block : gpu.sources.slots->blocks) {
    if (!block.slot || block.engine.value_or(1) != 1 || !block.registers.is_active) continue;
    const bool is_active = *block.registers.is_active;
    cells.try_emplace(*block.slot, !is_active ? "." : block.holds_user_queue() ? "in use" : "kernel");
  }
  return cells;
}

}  // namespace

std::string_view hip_priority_name(int priority) {
  return priority == 0 ? "low" : priority == 1 ? "normal" : "high";
}

std::string process_table(const Gpu& gpu, const dumps::Capture& capture) {
  Rows rows{{"pid", "name", "PASID", "VMID", "compute queues", "SDMA queues"}};
  for (const Process& process : gpu.owners) {
    const auto name = capture.process_names.find(process.owner.pid.value_or(-1));
    rows.push_back({decimal(process.owner.pid), name == capture.process_names.end() ? "" : name->second,
                    hexadecimal(process.owner.pasid), decimal(process.vmid),
                    std::to_string(process.compute_queues),
                    gpu.sdma_queues.value > 0 ? std::to_string(process.sdma_queues) : ""});
  }
  return bounded_table(std::move(rows));
}

std::string queue_table(const Gpu& gpu) {
  // sysfs alone adds nothing to the table of processes.
  const auto has_detail = [](const Queue& queue) {
    return queue.registers.ring || queue.registers.doorbell || queue.slot;
  };
  if (std::ranges::none_of(gpu.queues, has_detail)) return "";
  Rows rows{{"pid", "PASID", "queue", "type", "slot", "doorbell", "ring", "size", "priority", "pending",
             "streams"}};
  for (const Queue& queue : gpu.queues) {
    const dumps::Registers& registers = queue.registers;
    rows.push_back({decimal(queue.owner.pid), hexadecimal(queue.owner.pasid), decimal(queue.id),
                    queue.type == QueueType::Sdma ? "SDMA"
                    : queue.uses_gws == true      ? "cooperative"
                                                  : "compute",
                    slot_text(queue, gpu), hexadecimal(registers.doorbell), hexadecimal(registers.ring),
                    size_text(registers.ring_bytes), decimal(registers.priority),
                    decimal(registers.pending_packets), decimal(queue.streams)});
  }
  std::string text = bounded_table(std::move(rows));
  if (std::ranges::any_of(gpu.queues,
                          [](const Queue& queue) { return queue.registers.ring_bytes == kUtilityRingBytes; }))
    text += "  A ring of 4 KiB is usually the runtime's utility queue.\n";
  if (std::ranges::any_of(gpu.queues, &Queue::is_id_inferred))
    text += "  Queue IDs are matched to sysfs by order of creation.\n";
  if (gpu.owners.size() > 1 &&
      std::ranges::any_of(gpu.queues, [](const Queue& queue) { return queue.id || queue.registers.ring; }))
    text += "  IDs and ring addresses are each process's own, so they may repeat.\n";
  return text;
}

std::string slot_map(const Gpu& gpu) {
  std::map<Slot, std::string> cells = empty_slots(gpu);
  std::set<Slot> taken;
  for (const Queue& queue : gpu.queues) {
    if (!queue.slot) continue;
    cells[*queue.slot] = taken.insert(*queue.slot).second ? occupant(queue) : "several";
  }
  std::erase_if(cells, [](const auto& cell) {
    return cell.first.pipe >= kMostPipes || cell.first.queue >= kMostQueuesPerPipe;
  });
  if (taken.empty() || cells.empty()) return "";
  Slot last;
  if (gpu.model) last = {gpu.model->pipes - 1, gpu.model->queues_per_pipe - 1};
  for (const auto& [slot, cell] : cells)
    last = {std::max(last.pipe, slot.pipe), std::max(last.queue, slot.queue)};
  // hqds leaves out the kernel's slots, and umr the free ones.
  const std::string unlisted = !gpu.mapped_queues.is_exact ? "?" : gpu.sources.has_hqds() ? "kernel" : ".";
  Rows rows{{""}};
  for (int queue = 0; queue <= last.queue; ++queue) rows.back().push_back(fmt::format("queue {}", queue));
  for (int pipe = 0; pipe <= last.pipe; ++pipe) {
    rows.push_back({fmt::format("pipe {}", pipe)});
    for (int queue = 0; queue <= last.queue; ++queue)
      rows.back().push_back(cells.try_emplace({pipe, queue}, unlisted).first->second);
  }
  const auto has_id = [](const Queue& queue) { return queue.slot && queue.id; };
  return fmt::format(
      "  Slot map: {} in each{}{}{}\n{}",
      std::ranges::any_of(gpu.queues, has_id) ? "the process/queue" : "the process",
      gpu.xccs.value > 1 ? ", the same on every XCC" : "", gpu.sources.slots != nullptr ? "; . is free" : "",
      gpu.mapped_queues.is_exact ? "" : "; ? is not in the files", aligned_table(rows, rows.front().size()));
}

std::string ring_table(const dumps::HipProcess& process) {
  const bool has_dispatches =
      std::ranges::any_of(process.rings, [](const dumps::HipRing& ring) { return ring.dispatches > 0; });
  Rows rows{{"ring", "size", "priority", "use", "most streams", "dispatches"}};
  for (const dumps::HipRing& ring : process.rings) {
    rows.push_back({fmt::format("{:#x}", ring.address), size_text(ring.bytes),
                    std::string(ring.priority ? hip_priority_name(*ring.priority) : ""),
                    ring.is_cooperative ? "cooperative" : "",
                    ring.peak_streams > 0 ? std::to_string(ring.peak_streams) : "",
                    has_dispatches ? std::to_string(ring.dispatches) : ""});
  }
  return bounded_table(std::move(rows));
}

}  // namespace tw::queues::inspect
