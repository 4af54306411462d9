// Clusters run one after another. In a cluster, each thread in turn runs until it has to wait for others.
#include "sim/simulator.h"

#include "sim/copies.h"
#include "sim/meetings.h"
#include "sim/simt.h"
#include "sim/simt_steps.h"
#include "sim/tma.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace sim {
namespace {

using Kind = Code::Kind;
using Fault = SimulationFault::Kind;

constexpr int kMostBlockThreads = 1024;
constexpr int kMostClusterBlocks = 16;
/// Few, so that the tile loops of small problems go round.
constexpr int64_t kPersistentClusters = 2;
/// A shared address has the block's rank from this bit on.
constexpr int kRankShift = 24;
constexpr int kRestartsBetweenPauses = 1 << 16;

/// The threads of one launch, which serve each of its clusters in turn. The host is a launch of its own.
class Processor {
 public:
  Processor(Monitor& monitor, const Routine& routine, const std::vector<Value>& storage,
            const SimtLaunch& caller)
      : monitor_(monitor),
        caller_(caller),
        routine_(routine),
        threads_(static_cast<size_t>(routine.threads()) * routine.cluster()),
        signals_(monitor, ready_),
        tma_(monitor, signals_, routine.kernel),
        meetings_(monitor, threads_, routine.threads(), ready_) {
    for (int id = 0; id < std::ssize(threads_); ++id) {
      Thread& thread = threads_[id];
      thread.id = static_cast<Agent>(id);
      thread.index = id % routine.threads();
      thread.rank = id / routine.threads();
      thread.storage = storage;
      thread.registers = thread.storage.data() + monitor.bytecode().constants.size();
      if (routine.kernel != nullptr) thread.registers[routine.thread_index] = {thread.index};
    }
  }

  Thread& first_thread() { return threads_.front(); }

  void run_cluster(int64_t first_block, int64_t block_count, const Thread& host) {
    caller_.poll();
    monitor_.start_cluster(threads_, host);
    signals_.clear();
    meetings_.reset();
    for (Thread& thread : threads_) {
      thread.next_code = 0;
      thread.stop = nullptr;
      thread.registers[routine_.block_index] = {first_block + thread.rank};
      if (routine_.kernel != nullptr) thread.registers[routine_.block_count] = {block_count};
      ready_.push_back(&thread);
    }
    while (!ready_.empty()) {
      Thread& thread = *ready_.front();
      ready_.pop_front();
      thread.stop = &resume(thread);
      if (thread.stop->kind != Kind::SignalWait) meetings_.attend(thread);
      if (ready_.empty()) meetings_.settle();
    }
    for (const Thread& thread : threads_) {
      if (thread.stop->kind != Kind::Exit) report_deadlock(first_block);
    }
    // A thread may exit with cp.async copies under way, even uncommitted ones.
    for (Thread& thread : threads_) wait_for_copies(monitor_, thread, -1);
    monitor_.end_cluster(threads_);
  }

  /// Runs the thread up to a code at which it has to wait for others, and returns that.
  const Code& resume(Thread& thread) {
    const Code* const start = routine_.code.data();
    Value* const registers = thread.registers;
    for (const Code* next = start + thread.next_code;;) {
      const Code& code = *next++;
      switch (code.kind) {
        case Kind::Apply:
          registers[code.result] = code.operation(registers[code.a], registers[code.b], registers[code.c]);
          break;
        case Kind::Move: registers[code.result] = registers[code.a]; break;
        case Kind::Jump: next = start + code.item; break;
        case Kind::JumpUnless:
          if (registers[code.a].integer == 0) next = start + code.item;
          break;
        case Kind::Enter:
          if (registers[code.a].integer >= registers[code.b].integer) next = start + code.item;
          break;
        case Kind::Repeat:
          registers[code.a].integer += registers[code.c].integer;
          if (registers[code.a].integer < registers[code.b].integer) next = start + code.item;
          break;
        case Kind::Restart:
          next = start + code.item;
          if (++restarts_ % kRestartsBetweenPauses != 0) break;
          caller_.poll();
          thread.next_code = code.item;
          return code;
        case Kind::Load: monitor_.load(thread, code.item); break;
        case Kind::Store: monitor_.store(thread, code.item); break;
        case Kind::Update: monitor_.update(thread, code.item); break;
        case Kind::Declare: monitor_.declare(thread, code.item); break;
        case Kind::SignalWait:
          if (signals_.wait(thread, code.item, registers[code.a].integer)) break;
          thread.next_code = static_cast<int>(&code - start);
          return code;
        default:
          if (run_alone(thread, code)) break;
          thread.next_code = static_cast<int>(next - start);
          return code;
      }
    }
  }

 private:
  /// Carries out a GPU's instruction, unless it needs other threads.
  bool run_alone(Thread& thread, const Code& code) {
    switch (code.kind) {
      case Kind::Copy: start_copy(monitor_, thread, code.item); break;
      case Kind::Commit: commit(thread, static_cast<Engine>(code.item)); break;
      case Kind::Wait: wait(thread, static_cast<Engine>(code.item), thread.integer(code.a)); break;
      case Kind::Address: thread.registers[code.result] = {shared_address(thread, code.item)}; break;
      case Kind::Fence: fence(thread, static_cast<Fence::Kind>(code.item)); break;
      case Kind::SignalInit: signals_.initialise(thread, code.item, thread.integer(code.a)); break;
      case Kind::SignalArrive: signals_.arrive(thread, code.item, thread.rank, thread.integer(code.a)); break;
      case Kind::RemoteArrive: signals_.arrive(thread, code.item, remote_rank(thread, code), 0); break;
      case Kind::RemoteStore: store_remotely(thread, code); break;
      case Kind::SignalHold: signals_.hold(thread, code.item); break;
      case Kind::TensorLoad: tma_.load(thread, monitor_.bytecode().tensor_copies[code.item]); break;
      case Kind::TensorStore: tma_.store(thread, monitor_.bytecode().tensor_copies[code.item]); break;
      case Kind::Atomic:
        thread.registers[code.result] = monitor_.update(thread, code.item, thread.registers[code.a]);
        break;
      case Kind::MemoryFence: thread.has_memory_fence = true; break;
      case Kind::Message: caller_.print(deliver(monitor_, thread, code)); break;
      default: return false;
    }
    return true;
  }

  void store_remotely(Thread& thread, const Code& code) {
    if (!meetings_.has_cluster_met()) {
      monitor_.raise(Fault::Illegal, monitor_.describe(thread, code.item, "writes another block's",
                                                       monitor_.region_of(code.item).name) +
                                         ", but no cluster barrier has shown that the block has started.");
    }
    monitor_.store(thread, code.item, remote_rank(thread, code));
  }

  void commit(Thread& thread, Engine engine) {
    if (engine == Engine::Copy) {
      ++thread.unfinished.open_group;
    } else {
      thread.unfinished.tensor_stores.commits.push_back(monitor_.clock().tick());
    }
  }

  void wait(Thread& thread, Engine engine, int64_t pending_groups) {
    if (engine == Engine::Copy) {
      wait_for_copies(monitor_, thread, pending_groups);
    } else {
      wait_for_queue(monitor_.clock(), thread.unfinished.tensor_stores, pending_groups, {&thread, 1});
    }
  }

  void fence(Thread& thread, Fence::Kind kind) {
    switch (kind) {
      case Fence::Kind::Proxy: monitor_.clock().fence_proxy(thread); break;
      case Fence::Kind::Kernels: break;  // launches do not overlap here
      case Fence::Kind::Signals: signals_.fence(thread); break;
      case Fence::Kind::Matrix: thread.unfinished.matrix_fence = monitor_.clock().tick(); break;
    }
  }

  [[nodiscard]] int64_t shared_address(const Thread& thread, int site) const {
    const int64_t offset =
        monitor_.locate_cell(thread, site, 1, 1).begin % monitor_.region_of(site).memory->block_stride;
    return kSharedBase + offset + (int64_t{thread.rank} << kRankShift);
  }

  [[nodiscard]] int remote_rank(const Thread& thread, const Code& code) const {
    const int64_t rank = thread.integer(code.a);
    if (rank < 0 || rank >= routine_.cluster()) {
      monitor_.raise(Fault::Illegal, fmt::format("{}, but a cluster of {} has no block of rank {}.",
                                                 monitor_.describe(thread, code.item, "uses",
                                                                   monitor_.region_of(code.item).name),
                                                 routine_.cluster(), rank));
    }
    return static_cast<int>(rank);
  }

  /// Names the first thread of each block that is in each state.
  [[noreturn]] void report_deadlock(int64_t first_block) {
    if (monitor_.bytecode().geometry) report_divergence(monitor_, threads_, routine_.threads());
    std::vector<std::string> blocks;
    for (int rank = 0; rank < routine_.cluster(); ++rank) {
      std::set<std::pair<const Code*, std::string>> states;
      std::vector<std::string> parts;
      for (const Thread& thread : Team(threads_).subspan(rank * routine_.threads(), routine_.threads())) {
        const std::string state = thread.stop->kind == Kind::SignalWait
                                      ? signals_.describe_wait(thread, thread.stop->item)
                                      : meetings_.describe_wait(thread);
        if (states.emplace(thread.stop, state).second)
          parts.push_back(fmt::format("thread {} {}", thread.index, state));
      }
      if (parts.size() > 1) parts.back().insert(0, "but ");
      blocks.push_back(fmt::format("in block {}, {}", first_block + rank, join(parts, ", ")));
    }
    monitor_.raise(Fault::Deadlock, join(blocks, "; ") + ".");
  }

  Monitor& monitor_;
  const SimtLaunch& caller_;
  const Routine& routine_;
  std::vector<Thread> threads_;
  std::deque<Thread*> ready_;
  Signals signals_;
  Tma tma_;
  Meetings meetings_;
  uint32_t restarts_ = 0;
};

void launch(Monitor& monitor, const Routine& routine, const Thread& host, const Code& spawn,
            const SimtLaunch& caller) {
  const int64_t begin = host.integer(spawn.a);
  const int64_t step = host.integer(spawn.c);
  int64_t end = host.integer(spawn.b);
  if (begin >= end) return;
  const int cluster = routine.cluster();
  ensure(routine.threads() >= 1 && routine.threads() <= kMostBlockThreads, "no block has so many threads");
  ensure(cluster >= 1 && (cluster <= kMostClusterBlocks || monitor.bytecode().geometry),
         "no cluster has so many blocks");
  monitor.start_launch(routine, begin, step);
  if (end % cluster != 0) {
    monitor.raise(Fault::Illegal,
                  fmt::format("a grid of {} blocks is not made of clusters of {}.", end, cluster));
  }
  if (routine.kernel != nullptr && routine.kernel->persistent)
    end = std::min(end, kPersistentClusters * cluster);
  Processor processor(monitor, routine, host.storage, caller);
  for (int64_t block = begin; block < end; block += step * cluster) processor.run_cluster(block, end, host);
  monitor.end_launch();
}

/// The constants, and then the host's registers.
std::vector<Value> first_storage(const Bytecode& bytecode, const Signature& signature,
                                 const Arguments& arguments) {
  std::vector<Value> storage(bytecode.constants.rbegin(), bytecode.constants.rend());
  for (const int64_t size : arguments.sizes) storage.push_back({size});
  for (size_t i = 0; i < arguments.scalars.size(); ++i) {
    storage.push_back(value_of(arguments.scalars[i], signature.scalars[i].type));
  }
  storage.resize(bytecode.constants.size() + bytecode.register_count);
  return storage;
}

void run(const Module& module, const Arguments& arguments, const SimtLaunch& caller) {
  const Signature& signature = module.signature;
  ensure(arguments.sizes.size() == signature.sizes.size() &&
             arguments.scalars.size() == signature.scalars.size() &&
             arguments.arrays.size() == signature.arrays.size(),
         "the arguments do not match the signature");
  const Bytecode bytecode = assemble(module, module.is_simt ? std::optional(caller.geometry) : std::nullopt);
  Monitor monitor(module, bytecode, arguments);
  Processor processor(monitor, bytecode.host, first_storage(bytecode, signature, arguments), caller);
  Thread& host = processor.first_thread();
  monitor.declare_all(host);
  for (;;) {
    const Code& stop = processor.resume(host);
    if (stop.kind == Kind::Exit) return;
    ensure(stop.kind == Kind::Spawn, "only a kernel has barriers");
    launch(monitor, bytecode.routines[stop.item], host, stop, caller);
  }
}

}  // namespace
}  // namespace sim

void simulate(const Module& module, const Arguments& arguments) {
  ensure(!module.is_simt, "a simt kernel needs a geometry");
  sim::run(module, arguments, {});
}

// A grid whose blocks wait for one another runs as one cluster.
void simulate(Module module, const Arguments& arguments, const SimtLaunch& launch) {
  static_assert(kMostCooperativeThreads < sim::kNobody);
  const int64_t blocks = volume_of(launch.geometry.blocks);
  Kernel& kernel = module.kernels.at(0);
  kernel.threads = static_cast<int>(volume_of(launch.geometry.threads));
  kernel.shared_bytes += launch.geometry.dynamic_shared_bytes;
  if (synchronises_grid(kernel)) {
    if (blocks > kMostCooperativeThreads / kernel.threads) {
      fail(
          "{} has a barrier for the whole grid, with which the simulator runs at most {} threads. This "
          "launch has {} blocks of {}",
          kernel.name, kMostCooperativeThreads, blocks, kernel.threads);
    }
    kernel.cluster = static_cast<int>(blocks);
  }
  module.host = {Launch{kernel.name, integer(blocks)}};
  sim::run(module, arguments, launch);
}

}  // namespace tw
