#include "sim/monitor.h"

namespace tw::sim {

Monitor::Monitor(const Module& module, const Bytecode& bytecode, const Arguments& arguments)
    : bytecode_(bytecode), memories_(module, arguments, bytecode.contended), routine_(&bytecode.host) {
  if (bytecode.sites.size() > size_t{1} << Event::kSiteBits) {
    fail("The simulator cannot run code with more than {} accesses in its text.", 1 << Event::kSiteBits);
  }
}

void Monitor::start_launch(const Routine& routine, int64_t first, int64_t step) {
  ensure(routine.threads() >= 1 && routine.threads() <= 1 << Event::kThreadBits,
         "no block has so many threads");
  if (routine.kernel != nullptr) memories_.prepare(*routine.kernel);
  routine_ = &routine;
  first_block_ = first;
  block_step_ = step;
  clock_.synchronise();
}

void Monitor::start_block(std::vector<Thread>& threads, const Thread& host) {
  clock_.start_block();
  Thread& first = threads.front();
  first.lives = host.lives;
  for (int buffer = 0; buffer < std::ssize(first.lives); ++buffer) {
    const Space space = memories_.regions()[buffer].buffer->space;
    if (space == Space::Worker || space == Space::Shared) declare(first, buffer);
  }
  for (Thread& thread : threads) thread.lives = first.lives;
}

void Monitor::pass_barrier() {
  if (suspect_ && suspect_->ends_at_barrier) throw suspect_->fault;
  clock_.pass_barrier();
}

void Monitor::end_block(std::vector<Thread>& threads) {
  // A thread may exit with copies under way, even uncommitted ones.
  for (Thread& thread : threads) wait_for_copies(thread, -1);
  pass_barrier();
}

void Monitor::end_launch() {
  if (suspect_) throw suspect_->fault;
  routine_ = &bytecode_.host;
  clock_.synchronise();
}

// The high half of a Life tells blocks apart. The low half starts at the buffer's number and goes up by the
// number of buffers, so that no two buffers ever have the same.
void Monitor::declare_all(Thread& host) {
  for (int buffer = 0; buffer < std::ssize(memories_.regions()); ++buffer) {
    host.lives.push_back(Life{clock_.block_start()} << 32 | buffer);
  }
}

void Monitor::declare(Thread& thread, int buffer) {
  Life& life = thread.lives[buffer];
  life = Life{clock_.block_start()} << 32 | static_cast<uint32_t>(life + thread.lives.size());
}

Span Monitor::load(Thread& thread, int site) {
  const Span span = locate(thread, site, "reads");
  record_read(thread, site, span);
  const Region& region = region_of(site);
  int64_t address = span.begin;
  for (const Register lane : bytecode_.sites[site].lanes) {
    thread.registers[lane] =
        address < span.end ? load_element(region.buffer->type, region.memory->data + address) : Value{};
    address += region.element_bytes;
  }
  return span;
}

Span Monitor::store(Thread& thread, int site) {
  const Span span = locate(thread, site, "writes");
  record_write(thread, site, span);
  const Region& region = region_of(site);
  const Register* lane = bytecode_.sites[site].lanes.data();
  for (int64_t address = span.begin; address < span.end; address += region.element_bytes) {
    store_element(region.buffer->type, region.memory->data + address, 0, thread.registers[*lane++]);
  }
  return span;
}

// The data moves at once. That cannot be seen, since any access before the wait is a fault.
void Monitor::start_copy(Thread& thread, int source_site) {
  const Site& source = bytecode_.sites[source_site];
  const int64_t count = source.lane_count ? thread.registers[*source.lane_count].integer : 0;
  if (count < 0 || count > std::ssize(source.lanes)) report_lane_count(thread, source_site, count);

  PendingCopy copy{.group = thread.open_group, .source_site = source_site};
  copy.source = load(thread, source_site);
  if (copy.source.begin < copy.source.end) check_alignment(thread, source_site, copy.source.begin, "reads");
  copy.destination = store(thread, source_site + 1);

  const Memory& from = *region_of(source_site).memory;
  for (int64_t at = copy.source.begin; at < copy.source.end && !from.history.empty();
       at += 1 << from.cell_shift) {
    copy.source_writes.push_back(from.history[at >> from.cell_shift].write);
  }
  Memory& to = *region_of(source_site + 1).memory;
  ensure(to.is_per_block, "an asynchronous copy must go to shared memory");
  for (int64_t at = copy.destination.begin; at < copy.destination.end; at += 1 << to.cell_shift) {
    to.history[at >> to.cell_shift].write.time = Event::kPending;
  }
  thread.copies.push_back(std::move(copy));
}

void Monitor::wait_for_copies(Thread& thread, int64_t pending_groups) {
  while (!thread.copies.empty() && thread.copies.front().group < thread.open_group - pending_groups) {
    finish(thread, thread.copies.front());
    thread.copies.pop_front();
  }
}

// The copy may have read and written at any moment until now.
void Monitor::finish(const Thread& thread, const PendingCopy& copy) {
  const Memory& from = *region_of(copy.source_site).memory;
  int64_t address = copy.source.begin;
  for (const Event before : copy.source_writes) {
    const Event write = from.history[address >> from.cell_shift].write;
    if (write != before) report_changed_source(thread, copy.source_site, address, write);
    address += 1 << from.cell_shift;
  }
  record_read(thread, copy.source_site, copy.source);

  Memory& to = *region_of(copy.source_site + 1).memory;
  for (int64_t at = copy.destination.begin; at < copy.destination.end; at += 1 << to.cell_shift) {
    to.history[at >> to.cell_shift].write.time = clock_.now();
  }
}

const Region& Monitor::region_of(int site) const {
  return memories_.regions()[bytecode_.sites[site].buffer];
}

Event Monitor::event(const Thread& thread, int site) const {
  return {clock_.now(), static_cast<uint32_t>(thread.index), static_cast<uint32_t>(site)};
}

Span Monitor::locate(const Thread& thread, int site, const char* verb) const {
  const Site& access = bytecode_.sites[site];
  const Region& region = region_of(site);
  const int64_t lanes = std::ssize(access.lanes);
  const int64_t active =
      access.lane_count ? std::min(thread.registers[*access.lane_count].integer, lanes) : lanes;
  if (active <= 0) return {};

  int64_t index = 0;
  int64_t room = 1;  // from the first lane to the end of its row
  const int64_t* length = region.shape.data();
  for (const Register source : access.subscripts) {
    const int64_t subscript = thread.registers[source].integer;
    if (subscript < 0 || subscript >= *length) report_out_of_bounds(thread, site, verb);
    room = *length - subscript;
    index = index * *length++ + subscript;
  }
  if (active > room) report_out_of_bounds(thread, site, verb);

  const int64_t address = region.offset + index * region.element_bytes;
  // Partial vectors and a thread's registers go lane by lane, and a CPU has unaligned loads.
  const bool is_gpu_vector =
      routine_->kernel != nullptr && lanes > 1 && active == lanes && region.buffer->space != Space::Private;
  if (is_gpu_vector || region.buffer->lanes > 1) check_alignment(thread, site, address, verb);

  const int64_t begin = address + thread.index * region.thread_stride;
  const Span span{begin, begin + active * region.element_bytes};
  if (span.end > region.memory->size) report_overflow(thread, site, verb, span);
  return span;
}

void Monitor::check_alignment(const Thread& thread, int site, int64_t address, const char* verb) const {
  const Region& region = region_of(site);
  const int64_t bytes = std::ssize(bytecode_.sites[site].lanes) * region.element_bytes;
  // An array of vectors is aligned by its type.
  const bool starts_aligned = region.buffer->lanes > 1 || region.memory->alignment >= bytes;
  if (address % bytes != 0 || !starts_aligned) report_misaligned(thread, site, verb, address);
}

void Monitor::record_read(const Thread& thread, int site, Span span) {
  Memory& memory = *region_of(site).memory;
  const int shift = memory.cell_shift;
  if (!memory.history.empty()) {
    for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
      History& history = memory.history[cell];
      if (!clock_.precedes(history.write, thread.index, memory.is_per_block)) {
        report_race(thread, site, "reads", cell << shift, history.write, "writes");
      }
      const bool replaces_first = clock_.precedes(history.reads[0], thread.index, memory.is_per_block);
      history.reads[replaces_first ? 0 : 1] = event(thread, site);
    }
  }
  if (!memory.written_in.empty()) {
    const Life life = thread.lives[bytecode_.sites[site].buffer];
    for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
      if (memory.written_in[cell] != life) suspect_uninitialised(thread, site, cell << shift);
    }
  }
}

void Monitor::record_write(const Thread& thread, int site, Span span) {
  Memory& memory = *region_of(site).memory;
  const int shift = memory.cell_shift;
  if (!memory.history.empty()) {
    for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
      History& history = memory.history[cell];
      if (!clock_.precedes(history.write, thread.index, memory.is_per_block)) {
        report_race(thread, site, "writes", cell << shift, history.write, "writes");
      }
      for (const Event read : history.reads) {
        if (!clock_.precedes(read, thread.index, memory.is_per_block)) {
          report_race(thread, site, "writes", cell << shift, read, "reads");
        }
      }
      history.write = event(thread, site);
    }
  }
  if (!memory.written_in.empty()) {
    const Life life = thread.lives[bytecode_.sites[site].buffer];
    for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) memory.written_in[cell] = life;
  } else if (memory.history.empty() && span.begin < span.end) {
    bug("a store to the read-only argument " + memory.name);
  }
}

}  // namespace tw::sim
