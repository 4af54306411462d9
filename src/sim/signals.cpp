#include "sim/signals.h"

#include <algorithm>

#include "sim/copies.h"

namespace tw::sim {
namespace {

using Fault = SimulationFault::Kind;

constexpr int64_t kSignalBytes = 8;
/// Of arrivals and of expected bytes (PTX ISA, "Contents of the mbarrier object").
constexpr int64_t kLargestCount = (1 << 20) - 1;

}  // namespace

void Signals::initialise(const Thread& thread, int site, int64_t arrivals) {
  const Span span = monitor_.locate_cell(thread, site, kSignalBytes, kSignalBytes);
  const std::string name = monitor_.region_of(site).element_at(span.begin);
  if (arrivals < 1 || arrivals > kLargestCount) {
    refuse(Fault::Illegal, thread, site, name, fmt::format("no signal can count {} arrivals", arrivals));
  }
  const Event write = monitor_.event(thread, site, thread.id);
  monitor_.write(thread, write, span);
  Signal& signal = signals_[span.begin];
  if (!signal.waiting.empty()) refuse(Fault::Race, thread, site, name, "a thread is waiting for it");
  signal = {
      .name = name, .initialisation = write, .agent = monitor_.clock().add_agent(), .arrivals = arrivals};
}

void Signals::fence(const Thread& thread) {
  for (auto& [address, signal] : signals_) {
    if (signal.initialisation.thread == thread.id) signal.is_fenced = true;
  }
}

void Signals::count_arrival(const Thread& thread, int site, Signal& signal) {
  Phase& phase = signal.phases[0];
  if (std::ssize(phase.arrivals) == signal.arrivals) {
    refuse(Fault::Illegal, thread, site, signal.name,
           fmt::format("phase {} has had all its {} arrivals, and lacks only {} bytes", signal.number,
                       signal.arrivals, signal.missing_bytes));
  }
  phase.arrivals.push_back(monitor_.event(thread, site, thread.id));
}

void Signals::arrive(const Thread& thread, int site, int rank, int64_t expected_bytes) {
  Signal& signal = find(thread, site, rank);
  count_arrival(thread, site, signal);
  signal.missing_bytes += expected_bytes;
  if (expected_bytes < 0 || signal.missing_bytes > kLargestCount) {
    refuse(Fault::Illegal, thread, site, signal.name,
           fmt::format("no phase can expect {} bytes", signal.missing_bytes));
  }
  if (rank != thread.rank) monitor_.require_before_exit(rank, signal.phases[0].arrivals.back());
  monitor_.clock().release(thread, signal.gathering);
  end_phase_if_complete(signal);
}

void Signals::hold(Thread& thread, int site) {
  Signal& signal = find(thread, site, thread.rank);
  signal.phases[0].has_copies = true;
  hand_over_copies(monitor_, thread, signal.gathering);
  count_arrival(thread, site, signal);
  end_phase_if_complete(signal);
}

void Signals::deliver(const Thread& thread, int site, int rank, int64_t bytes) {
  Signal& signal = find(thread, site, rank);
  signal.phases[0].has_copies = true;
  signal.missing_bytes -= bytes;
  end_phase_if_complete(signal);
}

bool Signals::wait(Thread& thread, int site, int64_t parity) {
  Signal& signal = find(thread, site, thread.rank);
  if (parity != 0 && parity != 1) {
    refuse(Fault::Illegal, thread, site, signal.name, fmt::format("{} is no parity", parity));
  }
  if (signal.number % 2 == parity) {
    signal.waiting.push_back(&thread);
    return false;
  }
  if (signal.number >= 2 && !has_seen_end(thread, signal, signal.phases[2])) {
    refuse(Fault::Race, thread, site, signal.name,
           fmt::format("it has not seen phase {} end, so it could pass then, without waiting for phase {}",
                       signal.number - 2, signal.number - 1));
  }
  if (signal.passed_on) monitor_.clock().acquire(thread, signal.passed_on);
  return true;
}

std::string Signals::describe_wait(const Thread& thread, int site) {
  const Signal& signal = find(thread, site, thread.rank);
  std::string text = fmt::format("waits for phase {} of {} (which has {} of {} arrivals", signal.number,
                                 signal.name, signal.phases[0].arrivals.size(), signal.arrivals);
  if (signal.missing_bytes > 0) text += fmt::format(" and lacks {} bytes", signal.missing_bytes);
  if (signal.missing_bytes < 0) text += fmt::format(" and {} bytes too many", -signal.missing_bytes);
  return text + ")";
}

Signals::Signal& Signals::find(const Thread& thread, int site, int rank) {
  const Region& region = monitor_.region_of(site);
  const Memory& memory = *region.memory;
  const int64_t address = monitor_.locate_cell(thread, site, kSignalBytes, kSignalBytes).begin +
                          (rank - thread.rank) * memory.block_stride;
  const auto found = signals_.find(address);
  if (found == signals_.end()) {
    refuse(Fault::Uninitialised, thread, site, region.element_at(address),
           fmt::format("it has not seen that signal initialised{}",
                       rank != thread.rank ? " in the other block" : ""));
  }
  Signal& signal = found->second;
  for (int64_t at = address; at < address + kSignalBytes; at += 1 << memory.cell_shift) {
    const Event& write = memory.writes[at >> memory.cell_shift];
    if (write.site != signal.initialisation.site) {
      refuse(Fault::Uninitialised, thread, site, signal.name,
             monitor_.region_of(write.site).element_at(at) + " has overwritten that signal");
    }
  }
  if (!monitor_.clock().precedes(signal.initialisation, thread, true)) {
    monitor_.report_race(thread, site, "uses", address, signal.initialisation, "initialises");
  }
  if (rank != thread.rank && !signal.is_fenced) {
    refuse(Fault::MissingFence, thread, site, signal.name,
           "that is another block's signal, and no signal fence follows its initialisation");
  }
  return signal;
}

void Signals::end_phase_if_complete(Signal& signal) {
  if (std::ssize(signal.phases[0].arrivals) < signal.arrivals || signal.missing_bytes != 0) return;
  Clock& clock = monitor_.clock();
  signal.phases[0].end = clock.now();
  signal.gathering.view.include(signal.agent, clock.tick());
  // A phase cannot end before the one before it.
  if (signal.passed_on) signal.gathering.view.include(*signal.passed_on);
  signal.passed_on = signal.gathering.close();
  signal.phases = {Phase{}, std::move(signal.phases[0]), std::move(signal.phases[1])};
  ++signal.number;
  ready_.insert(ready_.end(), signal.waiting.begin(), signal.waiting.end());
  signal.waiting.clear();
}

bool Signals::has_seen_end(const Thread& thread, const Signal& signal, const Phase& phase) const {
  const auto has_seen = [&](const Event& event) { return monitor_.clock().precedes(event, thread, true); };
  return has_seen({.time = phase.end, .agent = signal.agent}) ||
         (!phase.has_copies && std::ranges::all_of(phase.arrivals, has_seen));
}

void Signals::refuse(Fault kind, const Thread& thread, int site, const std::string& name,
                     const std::string& reason) const {
  monitor_.raise(kind, fmt::format("{}, but {}.", monitor_.describe(thread, site, "uses", name), reason));
}

}  // namespace tw::sim
