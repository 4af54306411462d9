#include "sim/simt_steps.h"

#include <algorithm>
#include <bit>

#include "sim/simt.h"
#include "support/text.h"

namespace tw::sim {
namespace {

using CollectiveKind = simt::Collective::Kind;

bool has_lane(uint32_t lanes, int64_t lane) {
  return lane >= 0 && lane < kWarpThreads && (lanes >> lane & 1) != 0;
}

template <typename Test>
uint32_t lanes_where(Team warp, const Test& test) {
  uint32_t lanes = 0;
  for (size_t lane = 0; lane < warp.size(); ++lane) lanes |= test(warp[lane]) ? 1U << lane : 0;
  return lanes;
}

/// PTX ISA, "shfl.sync": only the low five bits of the operand count.
int64_t source_lane(CollectiveKind kind, int64_t own, int64_t operand) {
  operand &= kWarpThreads - 1;
  if (kind == CollectiveKind::ShuffleFrom) return operand;
  if (kind == CollectiveKind::ShuffleXor) return own ^ operand;
  const int64_t source = kind == CollectiveKind::ShuffleUp ? own - operand : own + operand;
  return source >= 0 && source < kWarpThreads ? source : own;
}

int64_t value_offered(const Thread& thread) {
  return thread.integer(thread.stop->a);
}

int64_t result_for(Team warp, uint32_t members, int lane) {
  const Thread& thread = warp[lane];
  const auto kind = static_cast<CollectiveKind>(thread.stop->item);
  const auto members_where = [&](const auto& test) {
    return lanes_where(warp, [&](const Thread& other) {
      return has_lane(members, &other - warp.data()) && test(value_offered(other));
    });
  };
  switch (kind) {
    case CollectiveKind::Active:
    case CollectiveKind::SyncWarp: return members;
    case CollectiveKind::Ballot: return members_where([](int64_t value) { return value != 0; });
    case CollectiveKind::Match:
      return members_where([&](int64_t value) { return value == value_offered(thread); });
    default: {
      const int64_t source = source_lane(kind, lane, thread.integer(thread.stop->b));
      return has_lane(members, source) ? value_offered(warp[source]) : 0;
    }
  }
}

void order_accesses(Clock& clock, Team warp, uint32_t members) {
  Gathering gathering;
  for (uint32_t rest = members; rest != 0; rest &= rest - 1)
    clock.release(warp[std::countr_zero(rest)], gathering);
  const SharedView view = gathering.close();
  for (uint32_t rest = members; rest != 0; rest &= rest - 1) warp[std::countr_zero(rest)].adopt(view);
}

/// Those with whom the thread in `lane` goes on; none if some are still to come.
uint32_t members_with(const Monitor& monitor, Team warp, int lane) {
  const Thread& thread = warp[lane];
  const Code& code = *thread.stop;
  if (code.item == static_cast<int>(CollectiveKind::Active)) {
    const bool waits =
        lanes_where(warp, [](const Thread& other) { return other.stop->kind == Code::Kind::Restart; }) != 0;
    return waits ? 0 : lanes_where(warp, [&](const Thread& other) { return other.stop == &code; });
  }
  const auto mask = static_cast<uint32_t>(thread.integer(code.c));
  if (!has_lane(mask, lane)) {
    monitor.raise(
        SimulationFault::Kind::Illegal,
        fmt::format("{} is lane {} of its warp, but gives the mask {:#010x}, which lacks it, in {}.",
                    monitor.describe_actor(thread), lane, mask, monitor.place_of(code)));
  }
  const uint32_t wanted =
      mask & lanes_where(warp, [](const Thread& other) { return other.stop->kind != Code::Kind::Exit; });
  const uint32_t present = lanes_where(warp, [&](const Thread& other) {
    return other.stop->kind == Code::Kind::Masked && other.stop->item == code.item &&
           other.integer(other.stop->c) == mask;
  });
  return (wanted & ~present) == 0 ? wanted : 0;
}

std::string text_of(Value value, Type type) {
  if (type == Type::Bool) return value.integer != 0 ? "True" : "False";
  if (is_float(type)) return fmt::format("{:f}", value.real());
  return type == Type::U64 ? std::to_string(static_cast<uint64_t>(value.integer))
                           : std::to_string(value.integer);
}

std::string state_of(const Monitor& monitor, const Thread& thread) {
  const Code& code = *thread.stop;
  if (code.kind == Code::Kind::Exit) return "has finished";
  const std::string reason = code.kind == Code::Kind::ClusterBarrier ? "at the grid's barrier"
                             : code.kind == Code::Kind::Masked
                                 ? fmt::format("for the lanes {:#010x} of its warp", thread.integer(code.c))
                                 : "at the barrier";
  return fmt::format("waits {} in {}", reason, monitor.place_of(code));
}

}  // namespace

Operation operation_of(const simt::Atomic& atomic) {
  using enum simt::Atomic::Kind;
  const auto plain = [&](Op op) { return tw::operation_of(binary(op, atomic.value, atomic.value)); };
  const bool of_floats = is_float(atomic.cell->type);
  switch (atomic.kind) {
    case Add: return plain(Op::Add);
    case Min:
      if (of_floats)
        return [](Value old, Value value, Value) { return value.real() < old.real() ? value : old; };
      return plain(Op::Min);
    case Max:
      if (of_floats)
        return [](Value old, Value value, Value) { return value.real() > old.real() ? value : old; };
      return plain(Op::Max);
    case NanMin: return plain(Op::Min);
    case NanMax: return plain(Op::Max);
    case And: return plain(Op::BitAnd);
    case Or: return plain(Op::BitOr);
    case Xor: return plain(Op::BitXor);
    case Increment:
      return [](Value old, Value value, Value) {
        const auto before = static_cast<uint64_t>(old.integer);
        return Value{before >= static_cast<uint64_t>(value.integer) ? 0 : static_cast<int64_t>(before + 1)};
      };
    case Decrement:
      return [](Value old, Value value, Value) {
        const uint64_t lower = static_cast<uint64_t>(old.integer) - 1;
        return lower >= static_cast<uint64_t>(value.integer) ? value : Value{static_cast<int64_t>(lower)};
      };
    case Exchange: return [](Value, Value value, Value) { return value; };
    case CompareExchange:
      return [](Value old, Value value, Value expected) {
        return old.integer == expected.integer ? value : old;
      };
  }
  bug("an atomic has an unknown kind");
}

void settle_warp(Monitor& monitor, Team warp, std::deque<Thread*>& ready) {
  uint32_t released = 0;
  for (int lane = 0; lane < std::ssize(warp); ++lane) {
    if (has_lane(released, lane) || warp[lane].stop->kind != Code::Kind::Masked) continue;
    const uint32_t members = members_with(monitor, warp, lane);
    for (uint32_t rest = members; rest != 0; rest &= rest - 1) {
      Thread& member = warp[std::countr_zero(rest)];
      member.registers[member.stop->result] = {result_for(warp, members, std::countr_zero(rest))};
    }
    if (members != 0 && warp[lane].stop->item == static_cast<int>(CollectiveKind::SyncWarp))
      order_accesses(monitor.clock(), warp, members);
    released |= members;
  }
  for (; released != 0; released &= released - 1) {
    Thread& thread = warp[std::countr_zero(released)];
    thread.stop = nullptr;
    ready.push_back(&thread);
  }
}

std::string deliver(const Monitor& monitor, const Thread& thread, const Code& code) {
  const auto& [message, registers] = monitor.bytecode().messages[code.item];
  std::string text = message->pieces.front();
  for (size_t i = 0; i < registers.size(); ++i)
    text += text_of(thread.registers[registers[i]], message->values[i]->type) + message->pieces.at(i + 1);
  if (message->kind == simt::Message::Kind::Print) return text + "\n";
  const std::string actor = monitor.describe_actor(thread);
  if (message->kind == simt::Message::Kind::OutOfBounds)
    monitor.raise(SimulationFault::Kind::OutOfBounds,
                  fmt::format("{} {} in {}.", actor, text, monitor.place_of(code)));
  throw KernelException(
      fmt::format("{}{}raised by {} in {}", text, text.empty() ? "" : ": ", actor, monitor.place_of(code)),
      message->exception);
}

void report_divergence(const Monitor& monitor, Team threads, int block_threads) {
  const auto culprit = std::ranges::find_if(threads, [](const Thread& thread) {
    return thread.stop->kind != Code::Kind::Exit && thread.stop->kind != Code::Kind::ClusterBarrier;
  });
  std::set<const Code*> stops;
  std::vector<std::string> parts;
  const auto add = [&](const Thread& thread) {
    if (stops.insert(thread.stop).second)
      parts.push_back(monitor.describe_actor(thread) + " " + state_of(monitor, thread));
  };
  add(*culprit);
  std::ranges::for_each(threads.subspan(culprit->rank * block_threads, block_threads), add);
  parts.back().insert(0, parts.size() > 1 ? "but " : "");
  const std::string_view rule = culprit->stop->kind == Code::Kind::Masked
                                    ? "Every lane in a mask has to make the same kind of call with that mask."
                                    : "Every thread of a block has to reach the same barrier.";
  monitor.raise(SimulationFault::Kind::Divergence, fmt::format("{}. {}", join(parts, ", "), rule));
}

}  // namespace tw::sim
