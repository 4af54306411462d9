// A kernel log is history: it is replayed, to learn which queues lived at the same time.
#include <array>
#include <utility>

#include "queues/dumps/readers.h"

namespace tw::queues::dumps {
namespace {

constexpr size_t kMostStamps = 100'000;

/// "PASID 0x8001", or in newer drivers "process pid 4100".
std::optional<Owner> owner_in(std::string_view text) {
  Owner owner;
  if (const auto pasid = scan(text, "pasid %n")) owner.pasid = pasid->integer(0);
  if (const auto pid = scan(text, "pid %n")) owner.pid = pid->integer(0);
  return owner.pid || owner.pasid ? std::optional(owner) : std::nullopt;
}

std::optional<int> value_of(const Line& line, std::initializer_list<std::string_view> formats) {
  for (const std::string_view format : formats) {
    if (const auto match = scan(line.text, format)) return match->integer(0);
  }
  return std::nullopt;
}

Overflow overflow_in(const Line& line, std::string_view causes) {
  static constexpr std::array<std::pair<std::string_view, Reason>, 4> kWordings{
      {{"too many processes", Reason::Processes},
       {"too many queues", Reason::Queues},
       {"cooperative launch", Reason::Cooperative},
       {"xnack", Reason::Xnack}}};
  Overflow overflow;
  if (const auto pci = scan(line.text, "amdgpu %x:%x:%x.")) overflow.bus = (*pci)[0] * 256 + (*pci)[1];
  for (const auto& [wording, reason] : kWordings) {
    if (causes.find(wording) != std::string_view::npos) overflow.reasons.push_back(reason);
  }
  return overflow;
}

class KernelLogReader : public Reader {
 public:
  explicit KernelLogReader(Capture& capture) : capture_(capture), log_(capture.log) {}

  std::optional<std::string_view> read(const Line& line) override {
    const bool may_matter = line.has("queue") || line.has("runlist") || line.has("sched") ||
                            line.has("releasing pdd") || line.has("amdgpu.") || line.has("qid");
    // A pasted command that searches for a message is not that message.
    if (!may_matter || line.has("grep ")) return std::nullopt;
    if (!read_event(line) && !read_creation(line) && !read_end(line) && !read_trace(line) &&
        !read_command_line(line)) {
      return std::nullopt;
    }
    log_.was_read = true;
    return "kernel log";
  }

  std::optional<std::string_view> finish() override {
    end_creation("the log ends before this queue is made");
    if (!queues_.empty()) log_.queues.push_back(std::move(queues_));
    log_.stamps.merge(stamps_);
    return std::nullopt;
  }

 private:
  bool read_event(const Line& line) {
    if (const auto overflow = scan(line.text, "runlist is getting oversubscribed")) {
      count(log_.overflows[overflow_in(line, overflow->rest)], line);
      if (line.has("due to") && overflow->rest.find('.') == std::string_view::npos)
        capture_.warn(line.place(), "this line is cut short, so it may have lost a reason");
    } else if (scan(line.text, "no more sdma queue") || scan(line.text, "no more xgmi sdma queue")) {
      count(log_.sdma_exhausted, line);
    } else if (const auto failure = scan(line.text, "dqm create queue type %d failed. ret -%d")) {
      const QueueType type = queue_type((*failure)[0]).value_or(QueueType::Compute);
      count(log_.failed_creations[{owner_in(line.text).value_or(Owner{}), type, -failure->integer(1)}], line);
      creation_.reset();
    } else if (const auto rebuild =
                   scan(line.text, "building runlist ib process count: %d queues count %d")) {
      count(log_.rebuilds, line);
      log_.longest_runlist = std::max(log_.longest_runlist, {rebuild->integer(1), rebuild->integer(0)});
    } else if (scan(line.text, "evicting pasid %n queues") || scan(line.text, "evicting process pid %n")) {
      count(log_.evictions, line);
    } else if (scan(line.text, "sw scheduler is used")) {
      log_.no_hws = line.place();
    } else {
      return false;
    }
    return true;
  }

  /// The lines of one creation do not name their process, so they are taken to follow its first.
  bool read_creation(const Line& line) {
    if (const auto start = scan(line.text, "creating queue for")) {
      const std::optional<Owner> owner = owner_in(start->rest);
      if (!owner) return false;
      end_creation("another queue's lines begin before this one is made, so it is left out");
      creation_ = {.place = line.place(), .owner = *owner};
      if (const auto gpu = scan(start->rest, "on gpu %x")) creation_->gpu_id = (*gpu)[0];
    } else if (const auto slot = scan(line.text, "hqd slot - pipe %d , queue %d")) {
      if (!log_.no_hws) log_.no_hws = line.place();
      if (creation_) creation_->slot = {slot->integer(0), slot->integer(1)};
    } else if (const auto made = scan(line.text, "queue id %d was created successfully")) {
      if (!creation_) capture_.warn(line.place(), "no `Creating queue` line says whose queue this is");
      if (creation_) creation_->id = made->integer(0);
      end_creation("");
    } else {
      return creation_ && read_property(line, *creation_);
    }
    return true;
  }

  static bool read_property(const Line& line, LoggedQueue& queue) {
    if (const auto type = scan(line.text, "queue type: %d")) {
      queue.type = queue_type((*type)[0]).value_or(QueueType::Compute);
    } else if (const auto id = scan(line.text, "queue id: %d")) {
      queue.id = id->integer(0);
    } else if (const auto size = scan(line.text, "queue size: %d"); size && size->rest.empty()) {
      queue.registers.ring_bytes = (*size)[0];
    } else if (const auto ring = scan(line.text, "queue address: %x")) {
      queue.registers.ring = (*ring)[0];
    } else if (const auto doorbell = scan(line.text, "queue doorbell offset: %d")) {
      if (!line.is_unfinished) queue.registers.doorbell = (*doorbell)[0];
    } else {
      return false;
    }
    return true;
  }

  bool read_end(const Line& line) {
    const auto queue = scan(line.text, "destroying queue id %d for");
    const auto process = scan(line.text, "releasing pdd");
    const std::optional<Owner> owner = queue || process ? owner_in(line.text) : std::nullopt;
    if (!owner) return false;
    if (queue) end_queue(*owner, queue->integer(0), line.number);
    if (process) end_process(*owner, line.number);
    return true;
  }

  /// "[KFD-TRACE] ANY_NAME: pid=1 queue_id=2 pipe=0 queue=0 doorbell=0x1000 pasid=3", in any order. The
  /// doorbell_offset that user space is given is within the process's own page, so it is not read.
  bool read_trace(const Line& line) {
    const std::optional<int> id = value_of(line, {"queue_id = %n", "qid = %n"});
    if (!id || !(line.has("kfd") || line.has("amdgpu") || line.has("pasid") || line.has("doorbell")))
      return false;
    LoggedQueue queue{.place = line.place(),
                      .owner = {value_of(line, {"pid = %n"}), value_of(line, {"pasid = %n"})},
                      .id = id,
                      .gpu_id = value_of(line, {"gpu_id = %n", "gpu = %n"}),
                      .registers = {.doorbell = value_of(line, {"doorbell = %n", "doorbell_off = %n"})},
                      .is_traced = true,
                      .is_listed = line.has("map_queues"),
                      .has_decimal_pasid = !scan(line.text, "pasid = 0x")};
    if (queue.owner == Owner{}) {
      capture_.warn(line.place(),
                    "this trace line has no pid or pasid, so it is left out: every process counts its queue "
                    "IDs and doorbell offsets for itself");
      return true;
    }
    if (scan(line.text, "type = sdma") ||
        queue_type(value_of(line, {"type = %d"}).value_or(0)) == QueueType::Sdma)
      queue.type = QueueType::Sdma;
    const std::optional<int> pipe = value_of(line, {"pipe = %d"});
    const std::optional<int> place_in_pipe = value_of(line, {"queue = %d"});
    if (pipe && place_in_pipe && queue.type == QueueType::Compute) {
      // Only the driver's own scheduler ever sets these two.
      const bool is_set = *pipe != 0 || *place_in_pipe != 0;
      if (!log_.no_hws && (line.has("nocpsch") || (is_set && !line.has("cpsch")))) log_.no_hws = line.place();
      if (log_.no_hws) queue.slot = {*pipe, *place_in_pipe};
      if (!log_.no_hws) count(log_.unassigned_slots, line);
    }
    if (line.is_unfinished)
      capture_.warn(line.place(), "this last line has no end, so its last number may be cut");
    if (line.has("destroy")) {
      end_queue(queue.owner, *id, line.number);
    } else {
      note_sighting(std::move(queue));
    }
    return true;
  }

  bool read_command_line(const Line& line) {
    bool has_any = false;
    for (const std::string name : {"sched_policy", "hws_max_conc_proc", "enforce_isolation"}) {
      const auto match = line.has("command line") ? scan(line.text, "amdgpu." + name + "=%d") : std::nullopt;
      if (match) capture_.parameters.try_emplace(name, Reading{line.place(), match->integer(0)});
      has_any |= match.has_value();
    }
    return has_any;
  }

  /// A traced queue is printed again at every rebuild of the runlist.
  void note_sighting(LoggedQueue queue) {
    const auto found = live_.find({key_of(queue.owner), *queue.id});
    if (found != live_.end()) {
      LoggedQueue& known = queues_[found->second];
      std::optional<uint64_t>& doorbell = known.registers.doorbell;
      if (!doorbell || !queue.registers.doorbell || doorbell == queue.registers.doorbell) {
        if (!doorbell) doorbell = queue.registers.doorbell;
        if (!known.slot) known.slot = queue.slot;
        if (!known.owner.pid) known.owner.pid = queue.owner.pid;
        known.last_line = queue.place.line;
        return;
      }
      known.is_destroyed = true;
    }
    add(std::move(queue));
  }

  void end_creation(const char* why_unfinished) {
    if (!creation_) return;
    LoggedQueue queue = *std::exchange(creation_, std::nullopt);
    if (!queue.id) return capture_.warn(queue.place, why_unfinished);
    // An ID that is still in use shows that its process has gone, and that another has its number.
    const auto found = live_.find({key_of(queue.owner), *queue.id});
    if (found != live_.end() && queues_[found->second].is_traced) {
      queues_[found->second] = queue;
      queues_[found->second].last_line = queue.place.line;
      return;
    }
    if (found != live_.end()) end_process(queue.owner, queue.place.line - 1);
    add(std::move(queue));
  }

  void add(LoggedQueue queue) {
    queue.last_line = queue.place.line;
    live_[{key_of(queue.owner), *queue.id}] = queues_.size();
    queues_.push_back(std::move(queue));
    ++capture_.records;
  }

  void end_queue(const Owner& owner, int id, int64_t line) {
    const auto entry = live_.extract({key_of(owner), id});
    if (entry.empty()) return;
    queues_[entry.mapped()].is_destroyed = true;
    queues_[entry.mapped()].last_line = line;
  }

  void end_process(const Owner& owner, int64_t line) {
    const Owner key = key_of(owner);
    for (auto next = live_.lower_bound({key, 0}); next != live_.end() && next->first.first == key;)
      end_queue(key, next++->first.second, line);
  }

  /// Lines name one process by its pid, its PASID or both.
  Owner key_of(const Owner& owner) {
    if (!owner.pasid) return owner;
    if (owner.pid) pids_[*owner.pasid] = *owner.pid;
    const auto found = pids_.find(*owner.pasid);
    const Owner by_pasid{.pasid = owner.pasid};
    const auto earlier = live_.lower_bound({by_pasid, 0});
    const bool is_known_by_pasid = earlier != live_.end() && earlier->first.first == by_pasid;
    return found == pids_.end() || is_known_by_pasid ? by_pasid : Owner{.pid = found->second};
  }

  void count(Tally& tally, const Line& line) {
    if (const auto time = scan(line.text, "[ %d.%d]")) {
      std::string stamp(time->rest);
      stamp += " " + std::to_string((*time)[0]) + "." + std::to_string((*time)[1]);
      if (log_.stamps.contains(stamp)) return;
      if (stamps_.size() < kMostStamps) stamps_.insert(std::move(stamp));
    }
    if (tally.count++ == 0) ++capture_.records;
    tally.last = line.place();
  }

  Capture& capture_;
  KernelEvents& log_;
  std::set<std::string> stamps_;
  std::vector<LoggedQueue> queues_;
  std::map<std::pair<Owner, int>, size_t> live_;  // by process and queue ID
  std::map<int, int> pids_;                       // by PASID
  std::optional<LoggedQueue> creation_;
};

}  // namespace

std::unique_ptr<Reader> kernel_log_reader(Capture& capture) {
  return std::make_unique<KernelLogReader>(capture);
}

}  // namespace tw::queues::dumps
