#include "queues/bench/client.h"

#include <sched.h>
#include <sys/resource.h>

#include <cmath>
#include <cstring>

#include "ir/simplify.h"
#include "measure/trial.h"
#include "queues/service.h"
#include "runtime/host.h"
#include "support/algorithm.h"
#include "tune/messages.h"

namespace tw::queues::bench {
namespace {

using tune::now;

constexpr size_t kRequestsInTimeline = 200;
/// No result is checked here, so the reference only has to find data that suit the kernel.
constexpr double kReferenceEffort = 1e4;

/// A CPU's partition is a set of cores. Only a lower priority needs no privilege, so the others stay as they
/// are. Threads that this one starts inherit both.
void place_this_thread(const Placement& placement) {
  constexpr int kNicest = 19;
  if (placement.priority == Priority::Low && ::setpriority(PRIO_PROCESS, ::gettid(), kNicest) != 0)
    throw Unsupported(fmt::format("a thread cannot lower its priority: {}", std::strerror(errno)));
  if (!placement.partition) return;
  const UnitRange range = units_of(*placement.partition, usable_cores());
  cpu_set_t cores;
  CPU_ZERO(&cores);
  ::sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0, rank = 0; core < CPU_SETSIZE; ++core) {
    if (!CPU_ISSET(core, &cores)) continue;
    if (rank < range.first || rank >= range.first + range.count) CPU_CLR(core, &cores);
    ++rank;
  }
  if (::sched_setaffinity(0, sizeof cores, &cores) != 0)
    throw Unsupported(fmt::format("a thread cannot choose its cores: {}", std::strerror(errno)));
}

}  // namespace

/// Bytes where the target's kernels can reach them, zero at first.
class Client::Memory {
 public:
  Memory(int64_t bytes, bool is_on_device, StreamHandle stream) : host_(bytes), stream_(stream) {
    if (is_on_device) device_.emplace(bytes);
    clear();
  }

  void* data() { return device_ ? device_->data() : host_.data(); }

  void clear() {
    std::ranges::fill(host_, 0);
    if (device_) fill_device(device_->data(), 0, host_.size(), stream_);
  }

  std::span<const uint8_t> fetch() {
    if (device_) copy_to_host(host_.data(), device_->data(), host_.size(), stream_);
    return host_;
  }

 private:
  std::vector<uint8_t> host_;
  std::optional<DeviceBuffer> device_;
  StreamHandle stream_;
};

struct Client::Loaded {
  std::unique_ptr<Executable> plain;
  std::unique_ptr<Executable> beating;
  /// One of these two holds the arrays.
  std::optional<Trial> trial;
  std::optional<Memory> data;

  Arguments arguments_for(const Work& work) {
    if (trial) return trial->arguments();
    return {.sizes = {work.steps}, .scalars = {0.5, 1.0}, .arrays = {data->data()}};
  }

  static Arguments with_beats(Arguments arguments, const BeatScale& scale, Memory& cells) {
    append(arguments.scalars, {scale.origin, scale.shift});
    arguments.arrays.push_back(cells.data());
    return arguments;
  }
};

Client::Client(Target target, const ClientSetup& setup, const std::map<KernelKind, KernelCode>& kernels)
    : target_(std::move(target)), placement_(setup.placement) {
  const DeviceScope device(target_);
  if (setup.has_own_context) context_.emplace();
  const std::shared_ptr<void> entered = enter_context();
  if (target_.is_gpu) {
    stream_ = place_stream(placement_);
  } else if (placement_.partition) {
    stream_.units = units_of(*placement_.partition, usable_cores()).count;
    target_.threads = std::min(target_.threads, stream_.units);
  }
  beats_ = std::make_unique<Memory>(kBeatCells, target_.is_gpu, stream_.handle());
  for (const KernelKind kind : setup.kernels) load(kind, kernels.at(kind));
}

Client::~Client() = default;

void Client::load(KernelKind kind, const KernelCode& code) {
  Loaded& loaded = *(kernels_[kind] = std::make_unique<Loaded>());
  loaded.plain = build_module(code.plain, target_);
  loaded.beating = build_module(code.beating, target_);
  if (code.program != nullptr) {
    loaded.trial.emplace(*code.program, *code.binding, target_.is_gpu, kReferenceEffort);
  } else {
    const ArrayArgument& array = code.plain.signature.arrays.front();
    loaded.data.emplace(evaluate(array.shape.front(), {}) * bytes_of(array.type), target_.is_gpu,
                        stream_.handle());
  }
  // A driver may leave a kernel's loading, and a stream's queue, to their first use.
  const Arguments arguments = loaded.arguments_for({kind});
  loaded.plain->run(arguments, stream_.handle());
  loaded.beating->run(Loaded::with_beats(arguments, {}, *beats_), stream_.handle());
  wait();
}

void Client::wait() const {
  if (target_.is_gpu) synchronize(stream_.handle());
}

std::shared_ptr<void> Client::enter_context() const {
  return context_ ? context_->enter() : nullptr;
}

double Client::time_launches(const Work& work, int launches) {
  const DeviceScope device(target_);
  const std::shared_ptr<void> entered = enter_context();
  Loaded& loaded = *kernels_.at(work.kernel);
  const Arguments arguments = loaded.arguments_for(work);
  const double start = now();
  for (int launch = 0; launch < launches; ++launch) loaded.plain->run(arguments, stream_.handle());
  wait();
  return (now() - start) / launches;
}

// The try that the host saw take the least time pins the reading best.
ClockReading Client::read_clock(int tries) {
  const DeviceScope device(target_);
  const std::shared_ptr<void> entered = enter_context();
  const std::unique_ptr<Executable> reader = build_module(clock_module(target_), target_);
  Memory ticks(sizeof(int64_t), target_.is_gpu, stream_.handle());
  const Arguments arguments{.arrays = {ticks.data()}};
  ClockReading best;
  for (double shortest = HUGE_VAL; tries > 0; --tries) {
    const double before = now();
    reader->run(arguments, stream_.handle());
    wait();
    const double seconds = now() - before;
    if (seconds >= shortest) continue;
    shortest = seconds;
    best.host_time = before + seconds / 2;
    std::memcpy(&best.ticks, ticks.fetch().data(), sizeof best.ticks);
  }
  return best;
}

ClientResult Client::run(const Work& work, const Pass& pass) {
  const DeviceScope device(target_);
  const std::shared_ptr<void> entered = enter_context();
  if (!target_.is_gpu) place_this_thread(placement_);
  Loaded& loaded = *kernels_.at(work.kernel);
  Arguments arguments = loaded.arguments_for(work);
  if (pass.beats) {
    beats_->clear();
    arguments = Loaded::with_beats(std::move(arguments), *pass.beats, *beats_);
  }
  Executable& executable = pass.beats ? *loaded.beating : *loaded.plain;

  ClientResult result;
  double sent = now();
  // A client that a busy host held up is still timed for as long as the others.
  const double start = pass.beats ? pass.start : std::max(pass.start, sent);
  Tally tally(start, pass.seconds);
  while (sent < start + pass.seconds) {
    executable.run(arguments, stream_.handle());
    wait();
    const double answered = now();
    tally.add(sent, answered);
    if (pass.beats && answered > pass.start && result.first_requests.size() < kRequestsInTimeline)
      result.first_requests.push_back({sent, answered});
    sent = answered;
  }
  result.requests_per_second = tally.requests_per_second();
  result.latencies = tally.latencies();
  if (pass.beats) result.runs = runs_in(beats_->fetch());
  return result;
}

}  // namespace tw::queues::bench
