#include "sim/meetings.h"

#include <algorithm>

#include "sim/copies.h"
#include "sim/matrices.h"
#include "sim/simt_steps.h"

namespace tw::sim {
namespace {

using Kind = Code::Kind;

// PTX ISA, "setmaxnreg" and "bar".
constexpr int kRegisterFile = 65536;
constexpr int kRegisterStep = 8;
constexpr int kFewestRegisters = 24;
constexpr int kMostRegisters = 256;
constexpr int kBarriers = 16;

/// What each thread starts with, if the kernel is compiled to have a multiprocessor to itself.
int first_registers(int block_threads) {
  return std::min(kRegisterFile / block_threads / kRegisterStep * kRegisterStep, kMostRegisters);
}

void vote(Team warp, const Code& code) {
  const bool any =
      std::ranges::any_of(warp, [&](const Thread& thread) { return thread.integer(code.a) != 0; });
  for (Thread& thread : warp) thread.registers[code.result] = {any};
}

void count_votes(Team block, const Code& code) {
  const int64_t votes =
      std::ranges::count_if(block, [&](const Thread& thread) { return thread.integer(code.a) != 0; });
  for (Thread& thread : block) thread.registers[code.result] = {votes};
}

void wait_for_products(Clock& clock, Team warp, int64_t pending_groups) {
  const Time finished = wait_for_queue(clock, warp[0].unfinished.products, pending_groups, warp);
  if (finished == 0) return;
  for (Thread& thread : warp) thread.unfinished.products_finished_before = finished;
}

const char* name_of_collective(Kind kind) {
  switch (kind) {
    case Kind::WarpBarrier: return "a warp barrier";
    case Kind::NamedBarrier: return "a named barrier";
    case Kind::Elect: return "an election";
    case Kind::Vote: return "a vote";
    case Kind::Shuffle: return "a shuffle";
    case Kind::MatrixLoad: return "an ldmatrix";
    case Kind::WarpProduct: return "an mma.sync";
    case Kind::GroupProduct: return "a wgmma";
    case Kind::ProductCommit: return "a wgmma commit";
    case Kind::ProductWait: return "a wgmma wait";
    case Kind::SetRegisters: return "a change of registers";
    default: bug("this code is no collective");
  }
}

}  // namespace

Meetings::Meetings(Monitor& monitor, Team threads, int block_threads, std::deque<Thread*>& ready)
    : monitor_(monitor),
      threads_(threads),
      block_threads_(block_threads),
      warp_threads_(monitor.warp_size()),
      ready_(ready),
      blocks_(threads.size() / block_threads),
      in_warp_(threads.size()),
      in_group_(threads.size()),
      in_block_(threads.size()) {}

void Meetings::reset() {
  has_cluster_met_ = false;
  exited_ = 0;
  for (BlockState& block : blocks_) {
    block.named.clear();
    block.registers.assign(block_threads_ / kWarpGroupThreads, first_registers(block_threads_));
    block.free_registers = 0;
  }
}

void Meetings::attend(Thread& thread) {
  const Code& code = *thread.stop;
  switch (code.kind) {
    case Kind::Exit:
    case Kind::ClusterBarrier:
      ++(code.kind == Kind::Exit ? exited_ : at_cluster_barrier_);
      if (at_cluster_barrier_ > 0 && at_cluster_barrier_ + exited_ == std::ssize(threads_))
        pass_cluster_barrier();
      break;
    case Kind::Restart: paused_.push_back(&thread); break;
    case Kind::Masked: unsettled_warps_.insert(thread.id - thread.index % warp_threads_); break;
    case Kind::Barrier:
    case Kind::CountingBarrier:
      if (const Team block = gather(thread, block_threads_, in_block_); !block.empty()) {
        monitor_.pass_block_barrier();
        if (code.kind == Kind::CountingBarrier) count_votes(block, code);
        synchronise(block);
        wake(block);
      }
      break;
    case Kind::GroupProduct:
    case Kind::SetRegisters:
      if (const Team group = gather(thread, kWarpGroupThreads, in_group_); !group.empty())
        run_group(group, code);
      break;
    default:
      if (const Team warp = gather(thread, warp_threads_, in_warp_); !warp.empty()) run_warp(warp, code);
  }
}

void Meetings::settle() {
  std::erase_if(unsettled_warps_, [&](int first) {
    const Team warp =
        threads_.subspan(first, std::min(warp_threads_, block_threads_ - threads_[first].index));
    settle_warp(monitor_, warp, ready_);
    return std::ranges::none_of(warp, [](const Thread& thread) {
      return thread.stop != nullptr && thread.stop->kind == Kind::Masked;
    });
  });
  for (Thread* thread : paused_) wake({thread, 1});
  paused_.clear();
}

Team Meetings::gather(const Thread& thread, int size, std::vector<int>& counts) {
  const int place = thread.index % size;
  const int first = thread.id - place;
  const int members = std::min(size, block_threads_ - (thread.index - place));
  if (++counts[first] < members) return {};
  counts[first] = 0;
  const Team team = threads_.subspan(first, members);
  for (const Thread& other : team) {
    if (other.stop != thread.stop) return {};
  }
  return team;
}

void Meetings::run_warp(Team warp, const Code& code) {
  if (std::ssize(warp) < warp_threads_ && code.kind != Kind::WarpBarrier) {
    refuse(warp[0], fmt::format("reaches {} in a warp of only {} threads", name_of_collective(code.kind),
                                warp.size()));
  }
  switch (code.kind) {
    case Kind::WarpBarrier: synchronise(warp); break;
    case Kind::NamedBarrier: return arrive_at_named_barrier(warp, code);
    case Kind::Elect:
      for (Thread& thread : warp) thread.registers[code.result] = {&thread == warp.data()};
      break;
    case Kind::Vote: vote(warp, code); break;
    case Kind::Shuffle:
      for (Thread& thread : warp) {
        const int64_t partner = (thread.index ^ thread.integer(code.b)) & (warp_threads_ - 1);
        thread.registers[code.result] = warp[partner].registers[code.a];
      }
      break;
    case Kind::MatrixLoad:
      load_fragments(monitor_, warp, monitor_.bytecode().fragment_loads[code.item]);
      break;
    case Kind::WarpProduct: multiply(monitor_, warp, monitor_.bytecode().products[code.item]); break;
    case Kind::ProductCommit: warp[0].unfinished.products.commits.push_back(monitor_.clock().tick()); break;
    case Kind::ProductWait: wait_for_products(monitor_.clock(), warp, warp[0].integer(code.a)); break;
    default: bug("this code is not for a warp");
  }
  wake(warp);
}

void Meetings::run_group(Team group, const Code& code) {
  if (group.size() < kWarpGroupThreads) {
    refuse(group[0], fmt::format("reaches {} in a warp group of only {} threads",
                                 name_of_collective(code.kind), group.size()));
  }
  if (code.kind == Kind::SetRegisters) return set_registers(group, code);
  multiply(monitor_, group, monitor_.bytecode().products[code.item]);
  wake(group);
}

void Meetings::synchronise(Team team) {
  Gathering gathering;
  for (const Thread& thread : team) monitor_.clock().release(thread, gathering);
  const SharedView view = gathering.close();
  for (Thread& thread : team) thread.adopt(view);
}

// Threads that have exited do not count, and pass nothing on.
void Meetings::pass_cluster_barrier() {
  has_cluster_met_ = true;
  at_cluster_barrier_ = 0;
  Gathering gathering;
  for (const Thread& thread : threads_) {
    if (thread.stop->kind != Kind::Exit) monitor_.clock().release(thread, gathering);
  }
  const SharedView view = gathering.close();
  for (Thread& thread : threads_) {
    if (thread.stop->kind == Kind::Exit) continue;
    thread.adopt(view);
    wake({&thread, 1});
  }
}

void Meetings::arrive_at_named_barrier(Team warp, const Code& code) {
  const int64_t number = warp[0].integer(code.a);
  if (number < 1 || number >= kBarriers || code.item <= 0 || code.item % warp_threads_ != 0) {
    refuse(
        warp[0],
        fmt::format(
            "uses named barrier {} for {} threads, but numbers go from 1 to {} and counts are of whole warps",
            number, code.item, kBarriers - 1));
  }
  NamedBarrier& barrier = blocks_[warp[0].rank].named[number];
  if (barrier.arrived > 0 && barrier.expected != code.item) {
    refuse(warp[0], fmt::format("uses named barrier {} for {} threads, while others use it for {}", number,
                                code.item, barrier.expected));
  }
  for (const Thread& thread : warp) {
    if (thread.integer(code.a) != number) refuse(thread, "names another barrier than the rest of its warp");
    monitor_.clock().release(thread, barrier.gathering);
  }
  barrier.expected = code.item;
  barrier.arrived += warp_threads_;
  warp[0].integer(code.b) != 0 ? barrier.waiting.push_back(warp) : wake(warp);
  if (barrier.arrived < barrier.expected) return;
  const SharedView view = barrier.gathering.close();
  for (const Team waiting : barrier.waiting) {
    for (Thread& thread : waiting) thread.adopt(view);
    wake(waiting);
  }
  barrier = {};
}

void Meetings::set_registers(Team group, const Code& code) {
  BlockState& block = blocks_[group[0].rank];
  const auto held_by = [&](Team team) -> int& { return block.registers[team[0].index / kWarpGroupThreads]; };
  if (code.item < kFewestRegisters || code.item > kMostRegisters || code.item % kRegisterStep != 0) {
    refuse(group[0], fmt::format("asks for {} registers, which is no multiple of {} from {} to {}", code.item,
                                 kRegisterStep, kFewestRegisters, kMostRegisters));
  }
  const bool grows = group[0].integer(code.a) != 0;
  if (grows ? code.item < held_by(group) : code.item > held_by(group)) {
    refuse(group[0], fmt::format("{} its registers from {} to {}", grows ? "raises" : "lowers",
                                 held_by(group), code.item));
  }
  block.short_of_registers.insert(block.short_of_registers.begin(), group);
  std::erase_if(block.short_of_registers, [&](Team team) {
    const int more = team[0].stop->item - held_by(team);
    if (more > block.free_registers) return false;
    block.free_registers -= more;
    held_by(team) += more;
    wake(team);
    return true;
  });
}

void Meetings::wake(Team team) {
  for (Thread *thread = team.data(), *end = thread + team.size(); thread != end; ++thread) {
    thread->stop = nullptr;
    ready_.push_back(thread);
  }
}

std::string Meetings::describe_wait(const Thread& thread) const {
  const Code& code = *thread.stop;
  const BlockState& block = blocks_[thread.rank];
  const auto has_thread = [&](Team team) {
    return &thread >= team.data() && &thread < team.data() + team.size();
  };
  if (code.kind == Kind::Exit) return "has finished";
  if (code.kind == Kind::Barrier) return fmt::format("waits at barrier {}", code.item);
  if (code.kind == Kind::ClusterBarrier) return "waits at a cluster barrier";
  for (const auto& [number, barrier] : block.named) {
    if (std::ranges::none_of(barrier.waiting, has_thread)) continue;
    return fmt::format("waits at named barrier {} (which {} of {} threads have reached)", number,
                       barrier.arrived, barrier.expected);
  }
  if (std::ranges::any_of(block.short_of_registers, has_thread)) {
    return fmt::format("waits for {} registers (it has {}, and the block has {} to spare)", code.item,
                       block.registers[thread.index / kWarpGroupThreads], block.free_registers);
  }
  const bool by_group = code.kind == Kind::GroupProduct || code.kind == Kind::SetRegisters;
  return fmt::format("waits for the rest of its {} at {}", by_group ? "warp group" : "warp",
                     name_of_collective(code.kind));
}

void Meetings::refuse(const Thread& thread, const std::string& deed) const {
  monitor_.raise(SimulationFault::Kind::Illegal,
                 fmt::format("{} {}.", monitor_.describe_actor(thread), deed));
}

}  // namespace tw::sim
