// The HIP runtime counts the streams on each of its HSA queues. What it calls HWq is that queue's ring.
#include <algorithm>

#include "queues/dumps/readers.h"

namespace tw::queues::dumps {
namespace {

constexpr uint64_t kAqlPacketBytes = 64;

/// "[pid:459769 tid: 0x7f..]", or in older versions "us: 17154: [tid:0x7f..]". Some print none.
std::optional<int> pid_in(const Line& line) {
  auto match = scan(line.text, "[pid: %d");
  if (!match) match = scan(line.text, "us: %d : [tid");
  return match ? std::optional(match->integer(0)) : std::nullopt;
}

class HipLogReader : public Reader {
 public:
  explicit HipLogReader(Capture& capture) : capture_(capture) {}

  std::optional<std::string_view> read(const Line& line) override {
    const bool is_known = line.has("hwq=") || line.has("queue") ? read_queue(line) : read_stream(line);
    return is_known ? std::optional("HIP log") : std::nullopt;
  }

  std::optional<std::string_view> finish() override {
    for (auto& [pid, replay] : replays_) {
      // The null stream, and libraries' streams in a filtered log, take rings without a line of their own.
      replay.process.streams = std::max(replay.process.streams, replay.peak_streams);
      capture_.hip_processes.push_back(std::move(replay.process));
    }
    return std::nullopt;
  }

 private:
  struct LiveRing {
    size_t index = 0;
    int streams = 0;
  };

  struct Replay {
    HipProcess process;
    std::map<uint64_t, LiveRing> live;
    int64_t streams = 0;
    int64_t peak_streams = 0;
    bool names_handles = false;  // older versions, in whose lines about queues the address is not the ring's
  };

  bool read_stream(const Line& line) {
    const bool is_creation = line.has("hipstreamcreate") || line.has("hipextstreamcreate");
    if (!is_creation || !line.has("returned hipsuccess")) return false;
    ++replay_of(line).process.streams;
    return true;
  }

  bool read_queue(const Line& line) {
    if (const auto packet = scan(line.text, "hwq=%x ,")) {
      Replay& replay = replay_of(line);
      if (line.has("dispatch header") && (!replay.names_handles || replay.live.contains((*packet)[0])))
        ++replay.process.rings[ring_of(replay, (*packet)[0], line).index].dispatches;
    } else if (const auto ring = scan(line.text, "to map on hwq=%x with size %d with priority %d")) {
      create(*ring, line);
    } else if (const auto handle =
                   scan(line.text, "created hardware queue %x with size %d with priority %d")) {
      replay_of(line).names_handles = true;
      create(*handle, line);
    } else if (const auto count = scan(line.text, "refcount: %x (%d)")) {
      Replay& replay = replay_of(line);
      if (line.has("releasequeue") && count->integer(1) < kMostStreams)
        set_streams(replay, (*count)[0], count->integer(1) + 1, line);
      set_streams(replay, (*count)[0], count->integer(1), line);
    } else if (const auto chosen = scan(line.text, "selected queue (mode=%d): %x refcount: %d ,")) {
      set_streams(replay_of(line), (*chosen)[1], chosen->integer(2), line);
    } else if (const auto limit = scan(line.text, "maximum per priority is: %d")) {
      replay_of(line).process.max_hw_queues = limit->integer(0);
    } else if (const auto deleted = scan(line.text, "hardware queue %x"); deleted && line.has("deleting")) {
      forget(replay_of(line), (*deleted)[0]);
    } else if (line.has("created swq=") || (line.has("queue refcount:") && !line.has("grep "))) {
      capture_.warn(line.place(), "this line about a queue is cut short, and is left out");
    } else {
      return false;
    }
    return true;
  }

  void create(const Match& match, const Line& line) {
    Replay& replay = replay_of(line);
    if (forget(replay, match[0]) && !replay.process.pid)
      capture_.warn(line.place(),
                    "this ring is made twice: the log mixes processes, and has no pids to part them");
    HipRing& ring = replay.process.rings[ring_of(replay, match[0], line).index];
    ring.bytes = match[1] * kAqlPacketBytes;
    if (match[2] <= 2) ring.priority = match.integer(2);
    ring.is_cooperative = scan(match.rest, "cooperative: 1").has_value();
    set_streams(replay, match[0], 1, line);
  }

  void set_streams(Replay& replay, uint64_t address, int streams, const Line& line) {
    LiveRing& live = ring_of(replay, address, line);
    replay.streams += streams - live.streams;
    replay.peak_streams = std::max(replay.peak_streams, replay.streams);
    live.streams = streams;
    HipRing& ring = replay.process.rings[live.index];
    if (streams <= ring.peak_streams) return;
    ring.peak_streams = streams;
    ring.place = line.place();
  }

  static bool forget(Replay& replay, uint64_t address) {
    const auto entry = replay.live.extract(address);
    if (!entry.empty()) replay.streams -= entry.mapped().streams;
    return !entry.empty();
  }

  LiveRing& ring_of(Replay& replay, uint64_t address, const Line& line) {
    HipProcess& process = replay.process;
    const auto [entry, is_new] = replay.live.try_emplace(address, LiveRing{process.rings.size()});
    if (is_new) {
      process.rings.push_back({.place = line.place(), .address = address});
      process.peak_rings = std::max(process.peak_rings, static_cast<int>(replay.live.size()));
      ++capture_.records;
    }
    return entry->second;
  }

  Replay& replay_of(const Line& line) {
    const std::optional<int> pid = pid_in(line);
    const auto [entry, is_new] = replays_.try_emplace(pid);
    if (is_new) {
      entry->second.process = {.place = line.place(), .pid = pid};
      ++capture_.records;
    }
    return entry->second;
  }

  static constexpr int kMostStreams = 1 << 30;

  Capture& capture_;
  std::map<std::optional<int>, Replay> replays_;
};

}  // namespace

std::unique_ptr<Reader> hip_log_reader(Capture& capture) {
  return std::make_unique<HipLogReader>(capture);
}

}  // namespace tw::queues::dumps
