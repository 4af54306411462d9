// Carries out the threads' memory accesses, and checks each one.
//
// Races. Each cell remembers its last write and its recent reads, and the Clock says whether they precede the
// present access. An asynchronous write is pending, and so precedes nothing, from its issue to its wait.
//
// Uninitialised reads. Each thread counts the lives of each buffer for itself, and a write stamps its cells
// with the writer's count. A Declare therefore erases nothing: neither what a faster thread has stored in the
// new life, nor the accesses of the old one, with which the new may race.
//
// A read that finds nothing may only be ahead of a racing write. It is held back as a suspect until no such
// write can follow, so that the fault is called a race whichever thread runs first.
#pragma once

#include "sim/bytecode.h"
#include "sim/memory.h"
#include "sim/simulator.h"

namespace tw::sim {

/// The bytes of its memory that an access covers.
struct Span {
  int64_t begin = 0;
  int64_t end = 0;
};

struct PendingCopy {
  int64_t group = 0;
  int source_site = 0;  // the destination's is the next
  Span source;
  Span destination;
  std::vector<Event> source_writes;  // the last write to each cell, at the issue
};

struct Thread {
  int index = 0;
  int next_code = 0;
  std::vector<Value> storage;
  Value* registers = nullptr;  // into `storage`, past the constants
  std::vector<Life> lives;     // of each buffer
  std::deque<PendingCopy> copies;
  int64_t open_group = 0;
};

class Monitor {
 public:
  Monitor(const Module& module, const Bytecode& bytecode, const Arguments& arguments);

  /// Blocks are numbered `first`, `first + step` and so on.
  void start_launch(const Routine& routine, int64_t first, int64_t step);
  void start_block(std::vector<Thread>& threads, const Thread& host);
  void pass_barrier();
  void end_block(std::vector<Thread>& threads);
  void end_launch();

  /// Starts the first life of every buffer.
  void declare_all(Thread& host);
  void declare(Thread& thread, int buffer);
  Span load(Thread& thread, int site);
  Span store(Thread& thread, int site);
  void start_copy(Thread& thread, int source_site);
  void wait_for_copies(Thread& thread, int64_t pending_groups);

  /// Throws the fault, or the suspect that may have caused it. `message` follows the kernel's name.
  [[noreturn]] void raise(SimulationFault::Kind kind, const std::string& message) const;

 private:
  struct Suspect {
    SimulationFault fault;
    bool ends_at_barrier = false;
  };

  [[nodiscard]] const Region& region_of(int site) const;
  [[nodiscard]] Event event(const Thread& thread, int site) const;
  /// Checks bounds and alignment. Empty if no lane is active.
  [[nodiscard]] Span locate(const Thread& thread, int site, const char* verb) const;
  void check_alignment(const Thread& thread, int site, int64_t address, const char* verb) const;
  void record_read(const Thread& thread, int site, Span span);
  void record_write(const Thread& thread, int site, Span span);
  void finish(const Thread& thread, const PendingCopy& copy);

  // In reports.cpp.
  [[nodiscard]] SimulationFault fault(SimulationFault::Kind kind, const std::string& message) const;
  [[nodiscard]] std::string describe_actor(Event event) const;
  [[nodiscard]] std::string describe(const Thread& thread, int site, const char* verb,
                                     const std::string& element) const;
  [[noreturn]] void report_out_of_bounds(const Thread& thread, int site, const char* verb) const;
  [[noreturn]] void report_overflow(const Thread& thread, int site, const char* verb, Span span) const;
  [[noreturn]] void report_lane_count(const Thread& thread, int site, int64_t count) const;
  [[noreturn]] void report_misaligned(const Thread& thread, int site, const char* verb,
                                      int64_t address) const;
  [[noreturn]] void report_race(const Thread& thread, int site, const char* verb, int64_t address,
                                Event other, const char* other_verb) const;
  [[noreturn]] void report_changed_source(const Thread& thread, int site, int64_t address, Event write) const;
  void suspect_uninitialised(const Thread& thread, int site, int64_t address);

  const Bytecode& bytecode_;
  Memories memories_;
  Clock clock_;
  const Routine* routine_;
  int64_t first_block_ = 0;
  int64_t block_step_ = 1;
  std::optional<Suspect> suspect_;
};

}  // namespace tw::sim
