// The wording of the Monitor's faults.
#include <array>

#include "sim/monitor.h"
#include "support/text.h"

namespace tw::sim {
namespace {

using Fault = SimulationFault::Kind;

// In the order of the enumeration.
constexpr std::array<std::string_view, 10> kTitles{
    "Race",          "Out-of-bounds access", "Uninitialised read", "Misaligned access", "Deadlock",
    "Missing fence", "Early exit",           "Illegal operand",    "Divergent barrier", "Exception"};

/// A number for a line of threads or blocks, and otherwise "(x, y, z)".
std::string coordinates_of(int64_t number, const simt::Extents& extents) {
  if (extents[1] == 1 && extents[2] == 1) return std::to_string(number);
  return fmt::format("({}, {}, {})", number % extents[0], number / extents[0] % extents[1],
                     number / extents[0] / extents[1]);
}

}  // namespace

SimulationFault Monitor::fault(Fault kind, const std::string& message) const {
  std::string place;
  if (routine_ != &bytecode_.host) {
    place = (routine_->kernel != nullptr ? " in kernel " : " in parallel loop ") + routine_->name;
  }
  return {kind, fmt::format("{}{}: {}", kTitles.at(static_cast<size_t>(kind)), place, message)};
}

void Monitor::raise(Fault kind, const std::string& message) const {
  throw suspect_ && kind != Fault::Race ? suspect_->fault : fault(kind, message);
}

std::string Monitor::describe_actor(const Event& event) const {
  if (routine_ == &bytecode_.host) return "the host";
  const int threads = routine_->threads();
  const int64_t earlier_blocks = clock_.clusters_before(event) * routine_->cluster() + event.thread / threads;
  const int64_t block = first_block_ + earlier_blocks * block_step_;
  if (routine_->kernel == nullptr) return fmt::format("iteration {}={}", routine_->name, block);
  const simt::Geometry geometry = bytecode_.geometry.value_or(simt::Geometry{});
  return fmt::format("thread {} of block {}", coordinates_of(event.thread % threads, geometry.threads),
                     coordinates_of(block, geometry.blocks));
}

const std::string& Monitor::place_of(const Code& code) const {
  const auto next = routine_->places.upper_bound(static_cast<int>(&code - routine_->code.data()));
  ensure(next != routine_->places.begin(), "an Origin comes before each instruction that may fail");
  return std::prev(next)->second;
}

std::string Monitor::describe_actor(const Thread& thread) const {
  return describe_actor(event(thread, 0, thread.id));
}

std::string Monitor::describe(const Thread& thread, int site, const char* verb,
                              const std::string& element) const {
  const Site& access = bytecode_.sites[site];
  std::vector<std::string> iteration;
  for (const auto& [name, counter] : access.loops) {
    iteration.push_back(fmt::format("{}={}", name, thread.registers[counter].integer));
  }
  return fmt::format("{} {} {} in {}{}{}", describe_actor(thread), verb, element, access.owner,
                     iteration.empty() ? "" : " at ", join(iteration, ", "));
}

void Monitor::report_out_of_bounds(const Thread& thread, int site, const char* verb) const {
  const Site& access = bytecode_.sites[site];
  const Region& region = region_of(site);
  std::vector<int64_t> subscripts;
  for (const Register source : access.subscripts) subscripts.push_back(thread.registers[source].integer);
  int64_t lanes = std::ssize(access.lanes);
  if (access.lane_count) lanes = std::min(lanes, thread.registers[*access.lane_count].integer);
  const std::string elements =
      (lanes > 1 ? fmt::format("{} elements from ", lanes) : "") + region.element(subscripts);
  raise(Fault::OutOfBounds, fmt::format("{}, but the shape is {}.", describe(thread, site, verb, elements),
                                        region.element(region.shape)));
}

void Monitor::report_overflow(const Thread& thread, int site, const char* verb, Span span) const {
  const Region& region = region_of(site);
  raise(Fault::OutOfBounds, fmt::format("{}. That is bytes {} to {} of {}, which has only {}.",
                                        describe(thread, site, verb, region.element_at(span.begin)),
                                        span.begin, span.end - 1, region.memory->name, region.memory->size));
}

void Monitor::report_misaligned(const Thread& thread, int site, const char* verb, int64_t address,
                                int64_t bytes, int64_t alignment) const {
  const Region& region = region_of(site);
  const std::string vector = fmt::format("{} bytes from {}", bytes, region.element_at(address));
  const std::string reason =
      address % alignment != 0
          ? fmt::format("they start at byte {} of {}, which is no multiple of {}", address,
                        region.memory->name, alignment)
          : fmt::format("{} is only known to be aligned to {} bytes", region.name, region.memory->alignment);
  raise(Fault::Misaligned, fmt::format("{}, but {}.", describe(thread, site, verb, vector), reason));
}

const char* Monitor::why_unordered(const Thread& thread, const Event& other) const {
  if (other.time < clock_.cluster_start()) {
    return routine_->kernel != nullptr ? "Nothing orders the blocks of a launch."
                                       : "Nothing orders the iterations of a parallel loop.";
  }
  switch (sites_[other.site].path) {
    case Path::Thread: break;
    case Path::Copy:
      if (other.agent == other.thread) break;
      return "That copy is asynchronous, and no wait has covered it yet.";
    case Path::TensorLoad: return "That is a TMA load, and no wait for its signal lies between them.";
    case Path::TensorStore:
      return other.agent == kNobody ? "That is a TMA store, whose writes only a later launch can count on."
                                    : "That is a TMA store, and no wait for it lies between them.";
    case Path::Product: return "That is a wgmma, and no wait for it lies between them.";
  }
  if (other.thread / routine_->threads() == thread.rank) return "No barrier separates them.";
  return bytecode_.geometry ? "No barrier of the grid separates them."
                            : "No cluster barrier or signal separates them.";
}

void Monitor::report_race(const Thread& thread, int site, const char* verb, int64_t address,
                          const Event& other, const char* other_verb) const {
  raise(Fault::Race, fmt::format("{}, and {} {} {} in {}. {}",
                                 describe(thread, site, verb, region_of(site).element_at(address)),
                                 describe_actor(other), other_verb, region_of(other.site).element_at(address),
                                 sites_[other.site].owner, why_unordered(thread, other)));
}

void Monitor::report_unfenced(const Thread& thread, int site, int64_t address, const Event& write) const {
  raise(Fault::MissingFence,
        fmt::format("{} by the async proxy, but no proxy fence follows the write by {} in {}.",
                    describe(thread, site, "reads", region_of(write.site).element_at(address)),
                    describe_actor(write), sites_[write.site].owner));
}

void Monitor::report_lent(const Thread& thread, int site, const char* verb, int64_t address,
                          const Loan& loan) const {
  raise(Fault::Race, fmt::format("{}, but that is {} of the wgmma in {}, which no wait has covered yet.",
                                 describe(thread, site, verb, region_of(site).element_at(address)),
                                 loan.is_sum ? "the accumulator" : "an operand", sites_[loan.site].owner));
}

void Monitor::report_early_exit(int rank, const Event& access) const {
  // In the order of the enumeration.
  constexpr std::array<std::string_view, 5> kWork{"the remote arrival", "the copy", "the TMA load",
                                                  "the TMA store", "the wgmma"};
  const Site& site = sites_[access.site];
  const int64_t block = clock_.clusters_before(access) * routine_->cluster() + rank;
  raise(Fault::EarlyExit,
        fmt::format(
            "block {} may exit before {} by {} in {} is done with {}. None of its threads waits for that.",
            block, kWork.at(static_cast<size_t>(site.path)), describe_actor(access), site.owner,
            region_of(access.site).name));
}

void Monitor::suspect_uninitialised(const Thread& thread, int site, int64_t address) {
  const Region& region = region_of(site);
  const Memory& memory = *region.memory;
  if (!suspect_) {
    std::string message = describe(thread, site, "reads", region.element_at(address)) +
                          ", but nothing has been stored there" +
                          (bytecode_.geometry ? "." : " in this life of the buffer.");
    const Event write = memory.writes.empty() ? Event{} : memory.writes[address >> memory.cell_shift];
    if (write.time > (memory.is_per_block ? clock_.cluster_start() - 1 : 0) &&
        &region_of(write.site) != &region) {
      message += fmt::format(" Those bytes last held {}.", region_of(write.site).element_at(address));
    }
    suspect_ = Suspect{fault(Fault::Uninitialised, message), memory.is_per_block};
  }
  if (memory.writes.empty() || routine_ == &bytecode_.host) throw suspect_->fault;
}

}  // namespace tw::sim
