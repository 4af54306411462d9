#include "queues/dumps/registers.h"

namespace tw::queues::dumps {
namespace {

// Offsets from CP_MQD_BASE_ADDR, which agree in the driver's gc_*_offset.h from gfx9.0 to gfx12.0.
enum Register : uint32_t {
  kMqdBase = 0,
  kMqdBaseHigh = 1,
  kActive = 2,
  kVmid = 3,
  kPipePriority = 5,
  kQueuePriority = 6,
  kRingBase = 8,
  kRingBaseHigh = 9,
  kReadPointer = 10,
  kDoorbellControl = 15,
  kRingControl = 17,
  kAqlControl = 53,
  kWritePointer = 54
};

// From struct v9_sdma_mqd.
constexpr uint32_t kSdmaRingBase = 1;
constexpr uint32_t kSdmaStatus = 19;
constexpr uint32_t kSdmaDoorbell = 22;

// From kfd_pm4_headers_ai.h and kfd_pm4_headers_aldebaran.h.
constexpr uint32_t kMapProcess = 0xa1;
constexpr uint32_t kMapQueues = 0xa2;
constexpr uint32_t kRunList = 0xa5;
constexpr uint32_t kMapProcessWords = 16;
constexpr uint32_t kLongMapProcessWords = 21;

constexpr uint32_t kAqlPacketWords = 16;

constexpr uint32_t bits(uint32_t word, int high, int low) {
  return (word >> low) & ((2U << (high - low)) - 1);
}

std::optional<uint32_t> field(const Words& words, uint32_t index, int high = 31, int low = 0) {
  const auto found = words.find(index);
  return found == words.end() ? std::nullopt : std::optional(bits(found->second, high, low));
}

std::optional<bool> flag(const Words& words, uint32_t index) {
  const std::optional<uint32_t> bit = field(words, index, 0, 0);
  return bit ? std::optional(*bit != 0) : std::nullopt;
}

/// Nothing for 0, which stands for a register that was never set.
std::optional<uint64_t> address(const Words& words, uint32_t index, int shift = 0) {
  const std::optional<uint64_t> low = field(words, index);
  const std::optional<uint64_t> high = field(words, index + 1);
  if (!low || !high || (*low == 0 && *high == 0)) return std::nullopt;
  return (*high << 32 | *low) << shift;
}

std::optional<uint64_t> doorbell(const Words& words, uint32_t index) {
  const std::optional<uint32_t> offset = field(words, index, 27, 2);
  return offset == 0U ? std::nullopt : offset;
}

/// In words, if `header` starts a packet that runlists hold.
std::optional<uint32_t> packet_length(uint32_t header) {
  const uint32_t opcode = bits(header, 15, 8);
  const uint32_t length = bits(header, 29, 16) + 2;
  const bool is_known = (opcode == kMapProcess && length >= kMapProcessWords && length <= 32) ||
                        (opcode == kMapQueues && length == 7) || (opcode == kRunList && length == 4);
  return bits(header, 31, 30) == 3 && is_known ? std::optional(length) : std::nullopt;
}

void add_packet(const std::vector<uint32_t>& packet, const Place& place, Runlist& runlist) {
  const uint32_t opcode = bits(packet[0], 15, 8);
  if (opcode == kMapProcess) {
    runlist.is_mi200_or_later = packet.size() >= kLongMapProcessWords;
    // Word 5 is SH_MEM_CONFIG, whose RETRY_DISABLE is clear under XNACK.
    runlist.processes.push_back({.pasid = bits(packet[1], 15, 0),
                                 .owned_queues = static_cast<int>(bits(packet[13], 31, 22)),
                                 .retries_faults = bits(packet[5], 12, 12) == 0});
  } else if (opcode == kMapQueues) {
    const bool is_compute = bits(packet[1], 28, 26) == 0 && bits(packet[1], 3, 2) == 0;
    runlist.processes.back().queues.push_back({.place = place,
                                               .type = is_compute ? QueueType::Compute : QueueType::Sdma,
                                               .doorbell = bits(packet[2], 27, 2),
                                               .mqd = uint64_t{packet[4]} << 32 | packet[3],
                                               .uses_gws = bits(packet[1], 12, 12) != 0});
  } else if (bits(packet[3], 20, 20) != 0) {
    runlist.chain = place;
    runlist.concurrent_processes = static_cast<int>(bits(packet[3], 27, 24));
  }
}

}  // namespace

Registers decode_registers(const Words& words, uint32_t first) {
  Registers registers{.is_active = flag(words, first + kActive),
                      .mqd = address(words, first + kMqdBase),
                      .vmid = field(words, first + kVmid, 3, 0),
                      .priority = field(words, first + kQueuePriority, 3, 0),
                      .pipe_priority = field(words, first + kPipePriority, 1, 0),
                      .ring = address(words, first + kRingBase, 8),
                      .doorbell = doorbell(words, first + kDoorbellControl),
                      .is_aql = flag(words, first + kAqlControl)};
  const std::optional<uint32_t> size = field(words, first + kRingControl, 5, 0);
  if (!size || *size >= 32) return registers;
  registers.ring_bytes = uint64_t{8} << *size;
  const std::optional<uint64_t> read = field(words, first + kReadPointer);
  const std::optional<uint64_t> written = field(words, first + kWritePointer);
  // The read pointer wraps at the ring's end, and the write pointer does not.
  if (read && written && registers.is_aql == true)
    registers.pending_packets = (*written - *read) % (*registers.ring_bytes / 4) / kAqlPacketWords;
  return registers;
}

std::optional<uint32_t> register_index(std::string_view name) {
  static const std::map<std::string_view, uint32_t> indices{{"cp_mqd_base_addr", kMqdBase},
                                                            {"cp_mqd_base_addr_hi", kMqdBaseHigh},
                                                            {"cp_hqd_active", kActive},
                                                            {"cp_hqd_vmid", kVmid},
                                                            {"cp_hqd_pipe_priority", kPipePriority},
                                                            {"cp_hqd_queue_priority", kQueuePriority},
                                                            {"cp_hqd_pq_base", kRingBase},
                                                            {"cp_hqd_pq_base_hi", kRingBaseHigh},
                                                            {"cp_hqd_pq_rptr", kReadPointer},
                                                            {"cp_hqd_pq_doorbell_control", kDoorbellControl},
                                                            {"cp_hqd_pq_control", kRingControl},
                                                            {"cp_hqd_aql_control", kAqlControl},
                                                            {"cp_hqd_pq_wptr_lo", kWritePointer}};
  const auto found = indices.find(name);
  return found == indices.end() ? std::nullopt : std::optional(found->second);
}

Registers decode_sdma_image(const Words& words) {
  // gfx11 moved the words after the ring's address, which shows as a status that cannot be one.
  const bool is_moved = field(words, kSdmaStatus, 31, 12) > 0U;
  return {.ring = address(words, kSdmaRingBase, 8),
          .doorbell = is_moved ? std::nullopt : doorbell(words, kSdmaDoorbell)};
}

std::optional<int64_t> decode_runlist(const Words& words, const std::map<uint32_t, int64_t>& lines,
                                      Runlist& runlist) {
  const auto line_of = [&](uint32_t index) { return std::prev(lines.upper_bound(index))->second; };
  std::optional<int64_t> damage;
  bool is_owner_lost = true;
  uint32_t next = 0;
  for (auto word = words.begin(); word != words.end(); word = words.lower_bound(next)) {
    const auto [index, header] = *word;
    const Place place{runlist.place.file, line_of(index)};
    std::vector<uint32_t> packet;
    const uint32_t length = packet_length(header).value_or(0);
    while (packet.size() < length && word != words.end() && word->first == index + packet.size())
      packet.push_back(word++->second);
    const bool is_whole = length > 0 && packet.size() == length;
    if (!is_whole || index != next) {
      damage = damage.value_or(index != next ? place.line : line_of(index + packet.size()));
      is_owner_lost = true;
    }
    next = index + (is_whole ? length : 1);
    if (!is_whole) continue;
    if (is_owner_lost && bits(header, 15, 8) == kMapQueues) {
      damage = damage.value_or(place.line);
      runlist.processes.emplace_back();
    }
    is_owner_lost = bits(header, 15, 8) == kRunList;
    add_packet(packet, place, runlist);
  }
  return damage;
}

}  // namespace tw::queues::dumps
