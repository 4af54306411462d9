#include "sim/monitor.h"

#include <algorithm>
#include <bit>

namespace tw::sim {

namespace {

constexpr const char* kUpdates = "atomically updates";

const char* verb_of_store(const Site& site) {
  return site.update != nullptr ? kUpdates : "writes";
}

/// A bit for each byte of `span` in the piece that starts at `piece`.
uint32_t bytes_within(Span span, int64_t piece) {
  const int64_t first = span.begin > piece ? span.begin - piece : 0;
  const int64_t last = span.end < piece + kPieceBytes ? span.end - piece : kPieceBytes;
  return (1U << last) - (1U << first);
}

/// Keeps the list short for a piece that is read over and over: an agent's later read stands for its earlier.
void drop_repeats(std::vector<PieceRead>& reads) {
  std::set<std::pair<Agent, uint32_t>> later;
  std::vector<PieceRead> kept;
  for (auto read = reads.rbegin(); read != reads.rend(); ++read) {
    if (later.emplace(read->event.agent, read->bytes).second) kept.push_back(*read);
  }
  reads.assign(kept.rbegin(), kept.rend());
  reads.reserve(2 * reads.size());
}

}  // namespace

Monitor::Monitor(const Module& module, const Bytecode& bytecode, const Arguments& arguments)
    : bytecode_(bytecode),
      warp_size_(module.warp_size),
      memories_(module, arguments, bytecode),
      sites_(bytecode.sites.data()),
      regions_(memories_.regions().data()),
      routine_(&bytecode.host) {}

void Monitor::start_launch(const Routine& routine, int64_t first, int64_t step) {
  if (routine.kernel != nullptr) memories_.prepare(*routine.kernel);
  routine_ = &routine;
  first_block_ = first;
  block_step_ = step;
  clock_.synchronise();
}

void Monitor::start_cluster(Team threads, const Thread& host) {
  clock_.start_cluster(static_cast<int>(threads.size()));
  due_before_exit_.clear();
  Thread& first = threads.front();
  first.lives = host.lives;
  for (int buffer = 0; buffer < std::ssize(first.lives); ++buffer) {
    const Space space = memories_.regions()[buffer].buffer->space;
    if (space == Space::Worker || space == Space::Shared) declare(first, buffer);
  }
  for (Thread& thread : threads) {
    thread.lives = first.lives;
    clock_.reset(thread);
    Unfinished& unfinished = thread.unfinished;
    unfinished.held_copies_agent = kNobody;
    unfinished.tensor_stores = unfinished.products = {};
    unfinished.products_finished_before = clock_.cluster_start();
    unfinished.matrix_fence = 0;
  }
}

void Monitor::pass_block_barrier() const {
  if (suspect_ && suspect_->ends_at_barrier) throw suspect_->fault;
}

void Monitor::require_before_exit(int rank, const Event& access) {
  due_before_exit_[{rank, access.agent}] = access;
}

void Monitor::end_cluster(Team threads) {
  pass_block_barrier();
  for (const auto& due : due_before_exit_) {
    const int rank = due.first.first;
    const Team block = threads.subspan(rank * routine_->threads(), routine_->threads());
    const auto has_seen = [&](const Thread& thread) { return clock_.precedes(due.second, thread, true); };
    if (std::ranges::none_of(block, has_seen)) report_early_exit(rank, due.second);
  }
}

void Monitor::end_launch() {
  if (suspect_) throw suspect_->fault;
  routine_ = &bytecode_.host;
  clock_.synchronise();
}

// The high half of a Life tells clusters apart. The low half starts at the buffer's number and goes up by the
// number of buffers, so that no two buffers ever have the same.
void Monitor::declare_all(Thread& host) {
  for (int buffer = 0; buffer < std::ssize(memories_.regions()); ++buffer) {
    host.lives.push_back(Life{clock_.cluster_start()} << 32 | buffer);
  }
}

void Monitor::declare(Thread& thread, int buffer) {
  Life& life = thread.lives[buffer];
  life = Life{clock_.cluster_start()} << 32 | static_cast<uint32_t>(life + thread.lives.size());
}

Span Monitor::load(Thread& thread, int site) {
  const Span span = locate(thread, site, "reads");
  read(thread, event(thread, site, thread.id), span);
  const Region& region = region_of(site);
  int64_t address = span.begin;
  for (const Register lane : bytecode_.sites[site].lanes) {
    thread.registers[lane] =
        address < span.end ? load_element(region.buffer->type, region.memory->data + address) : Value{};
    address += region.element_bytes;
  }
  return span;
}

Span Monitor::store(Thread& thread, int site, int rank) {
  const Region& region = region_of(site);
  const Span own = locate(thread, site, "writes");
  const int64_t distance = (rank - thread.rank) * region.memory->block_stride;
  const Span span{own.begin + distance, own.end + distance};
  write(thread, event(thread, site, thread.id), span);
  const Register* lane = bytecode_.sites[site].lanes.data();
  for (int64_t address = span.begin; address < span.end; address += region.element_bytes) {
    store_element(region.buffer->type, region.memory->data + address, 0, thread.registers[*lane++]);
  }
  return span;
}

Value Monitor::update(Thread& thread, int site, Value expected) {
  const Span span = locate(thread, site, kUpdates);
  if (span.begin == span.end) return {};
  const Region& region = region_of(site);
  Memory& memory = *region.memory;
  thread.horizon = std::max(thread.horizon, memory.released);
  if (memory.is_watched) {
    check_last_writes(thread, site, span, false);
    check_reads(thread, site, span);
    memory.watch_updates();
    for (int64_t cell = span.begin >> memory.cell_shift; cell < span.end >> memory.cell_shift; ++cell) {
      std::array<Event, 2>& updates = memory.updates[cell];
      updates[clock_.precedes(updates[0], thread, memory.is_per_block) ? 0 : 1] =
          event(thread, site, thread.id);
    }
  } else if (memory.is_callers) {
    bug("a store to the read-only argument " + memory.name);
  }
  if (!memory.is_callers) check_initialised(thread, site, span);
  const Type type = region.buffer->type;
  std::byte* const cell = memory.data + span.begin;
  const Value operand = thread.registers[sites_[site].lanes.front()];
  const Value old = load_element(type, cell);
  store_element(type, cell, 0, sites_[site].update(old, operand, expected));
  if (thread.has_memory_fence) memory.released = clock_.tick();
  return old;
}

Span Monitor::locate(const Thread& thread, int site, const char* verb) const {
  const Site& access = sites_[site];
  const Region& region = region_of(site);
  const int64_t lanes = std::ssize(access.lanes);
  const int64_t active = access.lane_count ? std::min(thread.integer(*access.lane_count), lanes) : lanes;
  if (active <= 0) return {};

  const int64_t offset = offset_of(thread, site, active, verb);
  // Partial vectors and a thread's registers go lane by lane, and a CPU has unaligned loads.
  const bool is_gpu_vector =
      routine_->kernel != nullptr && lanes > 1 && active == lanes && region.buffer->space != Space::Private;
  // A GPU gathers a longer vector from the pairs in its registers.
  const bool is_kept_vector = region.buffer->lanes > 1 && routine_->kernel == nullptr;
  if (is_gpu_vector || is_kept_vector) check_alignment(thread, site, region.offset + offset, verb);
  return place(thread, site, offset, active * region.element_bytes, verb);
}

Span Monitor::locate_cell(const Thread& thread, int site, int64_t bytes, int64_t alignment) const {
  const Region& region = region_of(site);
  const int64_t offset = offset_of(thread, site, 1, "uses");
  const int64_t address = region.offset + offset;
  if (address % alignment != 0) report_misaligned(thread, site, "uses", address, bytes, alignment);
  if (offset + bytes > region.bytes) {
    const std::string elements = fmt::format("{} bytes from {}", bytes, region.element_at(address));
    raise(SimulationFault::Kind::OutOfBounds,
          fmt::format("{}, but the shape is {}.", describe(thread, site, "uses", elements),
                      region.element(region.shape)));
  }
  return place(thread, site, offset, bytes, "uses");
}

int64_t Monitor::offset_of(const Thread& thread, int site, int64_t lanes, const char* verb) const {
  const Region& region = region_of(site);
  int64_t offset = 0;
  int64_t room = 1;  // from the first lane to the end of its row
  const int64_t* length = region.shape.data();
  const int64_t* stride = region.strides.data();
  for (const Register source : sites_[site].subscripts) {
    const int64_t subscript = thread.registers[source].integer;
    if (subscript < 0 || subscript >= *length) report_out_of_bounds(thread, site, verb);
    room = *length++ - subscript;
    offset += subscript * *stride++;
  }
  if (lanes > room) report_out_of_bounds(thread, site, verb);
  return offset;
}

Span Monitor::place(const Thread& thread, int site, int64_t offset, int64_t bytes, const char* verb) const {
  const Region& region = region_of(site);
  const int64_t address = region.offset + offset;
  if (address + bytes > region.memory->size) report_overflow(thread, site, verb, {address, address + bytes});
  const int64_t begin =
      address + thread.id * region.thread_stride + thread.rank * region.memory->block_stride;
  return {begin, begin + bytes};
}

void Monitor::check_alignment(const Thread& thread, int site, int64_t address, const char* verb) const {
  const Region& region = region_of(site);
  const int64_t bytes = std::ssize(sites_[site].lanes) * region.element_bytes;
  // An array of vectors is aligned by its type.
  const bool starts_aligned = region.buffer->lanes > 1 || region.memory->alignment >= bytes;
  if (address % bytes != 0 || !starts_aligned) report_misaligned(thread, site, verb, address, bytes, bytes);
}

const std::byte* Monitor::read(const Thread& thread, const Event& access, Span span) {
  const Memory& memory = *region_of(access.site).memory;
  if (span.begin == span.end) return nullptr;
  if (memory.is_watched) {
    check_last_writes(thread, access.site, span, true);
    if (!memory.updates.empty()) check_updates(thread, access.site, span, "reads");
    remember_read(thread, access, span);
  }
  if (memory.is_lent) touch_loans(thread, access.site, span, "reads");
  if (!memory.is_callers) check_initialised(thread, access.site, span);
  return memory.data + span.begin;
}

std::byte* Monitor::write(const Thread& thread, const Event& access, Span span) {
  Memory& memory = *region_of(access.site).memory;
  if (span.begin == span.end) return nullptr;
  if (memory.is_watched) {
    check_last_writes(thread, access.site, span, false);
    check_reads(thread, access.site, span);
    if (!memory.updates.empty()) check_updates(thread, access.site, span, "writes");
    Event* const writes = memory.writes.data();
    for (int64_t cell = span.begin >> memory.cell_shift; cell < span.end >> memory.cell_shift; ++cell) {
      writes[cell] = access;
    }
  } else if (memory.is_callers) {
    bug("a store to the read-only argument " + memory.name);
  }
  if (memory.is_lent) touch_loans(thread, access.site, span, "writes");
  if (!memory.is_callers) stamp_life(thread, access.site, span);
  return memory.data + span.begin;
}

std::byte* Monitor::lend(const Thread& thread, int site, Span span, bool is_sum, bool is_read) {
  const Region& region = region_of(site);
  Memory& memory = *region.memory;
  const int shift = memory.cell_shift;
  const Time now = clock_.now();
  Loan* const loans = memory.loans.data();
  for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
    Loan& loan = loans[cell];
    if (loan.lent >= thread.unfinished.products_finished_before && loan.is_sum != is_sum) {
      report_lent(thread, site, "multiplies with", cell << shift, loan);
    }
    if (loan.touched >= thread.unfinished.matrix_fence) {
      raise(SimulationFault::Kind::MissingFence,
            describe(thread, site, "gives a wgmma", region.element_at(cell << shift)) +
                ", but has made no matrix fence since it began or last used that register.");
    }
    loan = {loan.touched, now, site, is_sum};
  }
  if (is_read) check_initialised(thread, site, span);
  if (is_sum) stamp_life(thread, site, span);
  return memory.data + span.begin;
}

void Monitor::check_last_writes(const Thread& thread, int site, Span span, bool is_read) const {
  const Memory& memory = *region_of(site).memory;
  const Path path = sites_[site].path;
  const bool needs_fence = is_read && memory.is_per_block && path != Path::Thread;
  const int shift = memory.cell_shift;
  const Event* const writes = memory.writes.data();
  const Event* checked = nullptr;
  for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
    const Event& write = writes[cell];
    if (checked != nullptr && write.time == checked->time && write.agent == checked->agent) continue;
    checked = &write;
    if (!clock_.precedes(write, thread, memory.is_per_block)) {
      report_race(thread, site, is_read ? "reads" : verb_of_store(sites_[site]), cell << shift, write,
                  "writes");
    }
    if (needs_fence && write.time >= clock_.cluster_start() && sites_[write.site].path != Path::TensorLoad &&
        !Clock::is_fenced(write, thread)) {
      report_unfenced(thread, site, cell << shift, write);
    }
  }
}

void Monitor::remember_read(const Thread& thread, const Event& access, Span span) {
  constexpr size_t kLongList = 512;
  Memory& memory = *region_of(access.site).memory;
  if (memory.is_per_block) {
    for (int64_t piece = span.begin & -kPieceBytes; piece < span.end; piece += kPieceBytes) {
      std::vector<PieceRead>& reads = memory.piece_reads[piece / kPieceBytes];
      if (reads.size() >= kLongList && reads.size() == reads.capacity()) drop_repeats(reads);
      const PieceRead read{access, bytes_within(span, piece)};
      reads.push_back(read);
    }
    return;
  }
  for (int64_t cell = span.begin >> memory.cell_shift; cell < span.end >> memory.cell_shift; ++cell) {
    std::array<Event, 2>& reads = memory.reads[cell];
    reads[clock_.precedes(reads[0], thread, false) ? 0 : 1] = access;
  }
}

void Monitor::check_reads(const Thread& thread, int site, Span span) {
  Memory& memory = *region_of(site).memory;
  if (!memory.is_per_block) {
    const int shift = memory.cell_shift;
    for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
      for (const Event& read : memory.reads[cell]) {
        if (!clock_.precedes(read, thread, false))
          report_race(thread, site, verb_of_store(sites_[site]), cell << shift, read, "reads");
      }
    }
    return;
  }
  // Whoever sees this write has seen the reads before it, so they can be forgotten. One atomic store need not
  // see another.
  const bool forgets = sites_[site].update == nullptr;
  for (int64_t piece = span.begin & -kPieceBytes; piece < span.end; piece += kPieceBytes) {
    std::vector<PieceRead>& reads = memory.piece_reads[piece / kPieceBytes];
    const uint32_t bytes = bytes_within(span, piece);
    PieceRead* kept = reads.data();
    for (PieceRead *read = kept, *end = read + reads.size(); read != end; ++read) {
      if ((read->bytes & bytes) != 0 && !clock_.precedes(read->event, thread, true)) {
        report_race(thread, site, verb_of_store(sites_[site]), piece + std::countr_zero(read->bytes & bytes),
                    read->event, "reads");
      }
      if (forgets) read->bytes &= ~bytes;
      if (read->bytes != 0) *kept++ = *read;
    }
    reads.resize(kept - reads.data());
  }
}

void Monitor::check_updates(const Thread& thread, int site, Span span, const char* verb) const {
  const Memory& memory = *region_of(site).memory;
  for (int64_t cell = span.begin >> memory.cell_shift; cell < span.end >> memory.cell_shift; ++cell) {
    for (const Event& update : memory.updates[cell]) {
      if (!clock_.precedes(update, thread, memory.is_per_block))
        report_race(thread, site, verb, cell << memory.cell_shift, update, kUpdates);
    }
  }
}

void Monitor::check_initialised(const Thread& thread, int site, Span span) {
  const Memory& memory = *region_of(site).memory;
  const int shift = memory.cell_shift;
  const Life* const written_in = memory.written_in.data();
  Life life = thread.lives[sites_[site].buffer];
  for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
    if (written_in[cell] == life) continue;
    // A descriptor names no buffer, so the present life of any will do.
    const bool names_buffer = sites_[site].buffer + 1 != std::ssize(thread.lives);
    if (!names_buffer) life = thread.lives[static_cast<uint32_t>(written_in[cell]) % thread.lives.size()];
    if (written_in[cell] != life) suspect_uninitialised(thread, site, cell << shift);
  }
}

void Monitor::stamp_life(const Thread& thread, int site, Span span) {
  Memory& memory = *region_of(site).memory;
  const Life life = thread.lives[sites_[site].buffer];
  Life* const written_in = memory.written_in.data();
  for (int64_t cell = span.begin >> memory.cell_shift; cell < span.end >> memory.cell_shift; ++cell) {
    written_in[cell] = life;
  }
}

void Monitor::touch_loans(const Thread& thread, int site, Span span, const char* verb) {
  Memory& memory = *region_of(site).memory;
  const int shift = memory.cell_shift;
  for (int64_t cell = span.begin >> shift; cell < span.end >> shift; ++cell) {
    Loan& loan = memory.loans[cell];
    if (loan.lent >= thread.unfinished.products_finished_before)
      report_lent(thread, site, verb, cell << shift, loan);
    loan.touched = clock_.now();
  }
}

}  // namespace tw::sim
