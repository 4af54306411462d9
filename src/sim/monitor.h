// Carries out the threads' memory accesses, and checks each one.
//
// Races. Each cell remembers its last write and its recent reads, and the Clock says whether they precede the
// present access. Asynchronous instructions move their data at once, but stamp it with an agent that threads
// come to see only by waiting, so that any access which could tell is a race.
//
// Atomic stores race with plain reads and writes, and not with one another. They order nothing, unless
// one follows a memory fence: then whoever later updates that memory counts as having seen all before it.
//
// Uninitialised reads. Each thread counts the lives of each buffer for itself, and a write stamps its cells
// with the writer's count. A Declare therefore erases nothing: neither what a faster thread has stored in the
// new life, nor the accesses of the old one, with which the new may race.
//
// A read that finds nothing may only be ahead of a racing write. It is held back as a suspect until no such
// write can follow, so that the fault is called a race whichever thread runs first.
#pragma once

#include "sim/simulator.h"
#include "sim/thread.h"

namespace tw::sim {

class Monitor {
 public:
  Monitor(const Module& module, const Bytecode& bytecode, const Arguments& arguments);

  /// Blocks are numbered `first`, `first + step` and so on.
  void start_launch(const Routine& routine, int64_t first, int64_t step);
  void start_cluster(Team threads, const Thread& host);
  void pass_block_barrier() const;
  void end_cluster(Team threads);
  void end_launch();

  /// Starts the first life of every buffer.
  void declare_all(Thread& host);
  void declare(Thread& thread, int buffer);
  Span load(Thread& thread, int site);
  Span store(Thread& thread, int site) { return store(thread, site, thread.rank); }
  /// Shared memory is that of the block of this rank.
  Span store(Thread& thread, int site, int rank);
  /// Returns the cell's old value.
  Value update(Thread& thread, int site, Value expected = {});

  // For instructions that work out their own addresses.

  /// The `bytes` from the cell at `site`, which must lie in its buffer and start at a multiple of
  /// `alignment`.
  [[nodiscard]] Span locate_cell(const Thread& thread, int site, int64_t bytes, int64_t alignment) const;
  /// An access that `agent` makes now, on behalf of `thread`.
  [[nodiscard]] Event event(const Thread& thread, int site, Agent agent) const {
    return {clock_.now(), site, thread.id, agent};
  }
  /// These check and remember an access, and return the memory at the start of the span.
  const std::byte* read(const Thread& thread, const Event& access, Span span);
  std::byte* write(const Thread& thread, const Event& access, Span span);
  /// The same for registers that a wgmma keeps until a wait covers it. It always writes sums.
  std::byte* lend(const Thread& thread, int site, Span span, bool is_sum, bool is_read);
  /// Some thread of the block of this rank has to see `access` before it exits.
  void require_before_exit(int rank, const Event& access);

  [[nodiscard]] int warp_size() const { return warp_size_; }
  [[nodiscard]] Clock& clock() { return clock_; }
  [[nodiscard]] const Memories& memories() const { return memories_; }
  [[nodiscard]] const Bytecode& bytecode() const { return bytecode_; }
  [[nodiscard]] const Region& region_of(int site) const { return regions_[sites_[site].buffer]; }
  void check_alignment(const Thread& thread, int site, int64_t address, const char* verb) const;

  // In reports.cpp.

  /// Throws the fault, or the suspect that may have caused it. `message` follows the kernel's name.
  [[noreturn]] void raise(SimulationFault::Kind kind, const std::string& message) const;
  /// "thread 2 of block 0".
  [[nodiscard]] std::string describe_actor(const Event& event) const;
  [[nodiscard]] std::string describe_actor(const Thread& thread) const;
  /// Where a code of the running simt kernel comes from.
  [[nodiscard]] const std::string& place_of(const Code& code) const;
  /// "thread 2 of block 0 reads s[0] in statement use at k=1".
  [[nodiscard]] std::string describe(const Thread& thread, int site, const char* verb,
                                     const std::string& element) const;
  [[noreturn]] void report_race(const Thread& thread, int site, const char* verb, int64_t address,
                                const Event& other, const char* other_verb) const;

 private:
  struct Suspect {
    SimulationFault fault;
    bool ends_at_barrier = false;
  };

  /// Checks bounds and alignment. Empty if no lane is active.
  [[nodiscard]] Span locate(const Thread& thread, int site, const char* verb) const;
  /// The offset of the site's first element in its buffer. The last axis must have room for `lanes`.
  [[nodiscard]] int64_t offset_of(const Thread& thread, int site, int64_t lanes, const char* verb) const;
  [[nodiscard]] Span place(const Thread& thread, int site, int64_t offset, int64_t bytes,
                           const char* verb) const;
  void check_last_writes(const Thread& thread, int site, Span span, bool is_read) const;
  void remember_read(const Thread& thread, const Event& access, Span span);
  void check_reads(const Thread& thread, int site, Span span);
  void check_updates(const Thread& thread, int site, Span span, const char* verb) const;
  void check_initialised(const Thread& thread, int site, Span span);
  void stamp_life(const Thread& thread, int site, Span span);
  void touch_loans(const Thread& thread, int site, Span span, const char* verb);

  // In reports.cpp.
  [[nodiscard]] SimulationFault fault(SimulationFault::Kind kind, const std::string& message) const;
  [[nodiscard]] const char* why_unordered(const Thread& thread, const Event& other) const;
  [[noreturn]] void report_out_of_bounds(const Thread& thread, int site, const char* verb) const;
  [[noreturn]] void report_overflow(const Thread& thread, int site, const char* verb, Span span) const;
  [[noreturn]] void report_misaligned(const Thread& thread, int site, const char* verb, int64_t address,
                                      int64_t bytes, int64_t alignment) const;
  [[noreturn]] void report_unfenced(const Thread& thread, int site, int64_t address,
                                    const Event& write) const;
  [[noreturn]] void report_lent(const Thread& thread, int site, const char* verb, int64_t address,
                                const Loan& loan) const;
  [[noreturn]] void report_early_exit(int rank, const Event& access) const;
  void suspect_uninitialised(const Thread& thread, int site, int64_t address);

  const Bytecode& bytecode_;
  int warp_size_;
  Memories memories_;
  const Site* sites_;  // these two are plain pointers because every access uses them several times
  const Region* regions_;
  Clock clock_;
  const Routine* routine_;
  int64_t first_block_ = 0;
  int64_t block_step_ = 1;
  std::optional<Suspect> suspect_;
  std::map<std::pair<int, Agent>, Event> due_before_exit_;  // the last one for each rank and agent
};

}  // namespace tw::sim
