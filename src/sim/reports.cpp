// The wording of the Monitor's faults.
#include <array>

#include "sim/monitor.h"
#include "support/text.h"

namespace tw::sim {
namespace {

using Kind = SimulationFault::Kind;

// In the order of the enumeration.
constexpr std::array<std::string_view, 5> kTitles{"Race", "Out-of-bounds access", "Uninitialised read",
                                                  "Misaligned access", "Deadlock"};

}  // namespace

SimulationFault Monitor::fault(Kind kind, const std::string& message) const {
  std::string place;
  if (routine_ != &bytecode_.host) {
    place = (routine_->kernel != nullptr ? " in kernel " : " in parallel loop ") + routine_->name;
  }
  return {kind, fmt::format("{}{}: {}", kTitles.at(static_cast<size_t>(kind)), place, message)};
}

void Monitor::raise(Kind kind, const std::string& message) const {
  throw suspect_ && kind != Kind::Race ? suspect_->fault : fault(kind, message);
}

std::string Monitor::describe_actor(Event event) const {
  if (routine_ == &bytecode_.host) return "the host";
  const int64_t block = first_block_ + clock_.blocks_before(event) * block_step_;
  if (routine_->kernel == nullptr) return fmt::format("iteration {}={}", routine_->name, block);
  return fmt::format("thread {} of block {}", uint32_t{event.thread}, block);
}

std::string Monitor::describe(const Thread& thread, int site, const char* verb,
                              const std::string& element) const {
  const Site& access = bytecode_.sites[site];
  std::vector<std::string> iteration;
  for (const auto& [name, counter] : access.loops) {
    iteration.push_back(fmt::format("{}={}", name, thread.registers[counter].integer));
  }
  return fmt::format("{} {} {} in {}{}{}", describe_actor(event(thread, site)), verb, element, access.owner,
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
  raise(Kind::OutOfBounds, fmt::format("{}, but the shape is {}.", describe(thread, site, verb, elements),
                                       region.element(region.shape)));
}

void Monitor::report_overflow(const Thread& thread, int site, const char* verb, Span span) const {
  const Region& region = region_of(site);
  raise(Kind::OutOfBounds, fmt::format("{}. That is bytes {} to {} of {}, which has only {}.",
                                       describe(thread, site, verb, region.element_at(span.begin)),
                                       span.begin, span.end - 1, region.memory->name, region.memory->size));
}

void Monitor::report_lane_count(const Thread& thread, int site, int64_t count) const {
  const std::string elements = fmt::format("{} elements of {}", count, region_of(site).name);
  raise(Kind::OutOfBounds,
        fmt::format("{}, but this copy moves from 0 to {}.", describe(thread, site, "copies", elements),
                    bytecode_.sites[site].lanes.size()));
}

void Monitor::report_misaligned(const Thread& thread, int site, const char* verb, int64_t address) const {
  const Region& region = region_of(site);
  const int64_t bytes = std::ssize(bytecode_.sites[site].lanes) * region.element_bytes;
  const std::string vector = fmt::format("{} bytes from {}", bytes, region.element_at(address));
  const std::string reason =
      address % bytes != 0
          ? fmt::format("they start at byte {} of {}", address, region.memory->name)
          : fmt::format("{} is only known to be aligned to {} bytes", region.name, region.memory->alignment);
  raise(Kind::Misaligned, fmt::format("{}, but {}.", describe(thread, site, verb, vector), reason));
}

void Monitor::report_race(const Thread& thread, int site, const char* verb, int64_t address, Event other,
                          const char* other_verb) const {
  const char* reason = "No barrier separates them.";
  if (other.time == Event::kPending) {
    reason = "That copy is asynchronous, and no wait has covered it yet.";
  } else if (other.time < clock_.block_start()) {
    reason = routine_->kernel != nullptr ? "Nothing orders the blocks of a launch."
                                         : "Nothing orders the iterations of a parallel loop.";
  }
  raise(Kind::Race, fmt::format("{}, and {} {} {} in {}. {}",
                                describe(thread, site, verb, region_of(site).element_at(address)),
                                describe_actor(other), other_verb, region_of(other.site).element_at(address),
                                bytecode_.sites[other.site].owner, reason));
}

void Monitor::report_changed_source(const Thread& thread, int site, int64_t address, Event write) const {
  raise(Kind::Race,
        fmt::format("{} writes {} in {} while {} is copying it asynchronously in {}.", describe_actor(write),
                    region_of(write.site).element_at(address), bytecode_.sites[write.site].owner,
                    describe_actor(event(thread, site)), bytecode_.sites[site].owner));
}

void Monitor::suspect_uninitialised(const Thread& thread, int site, int64_t address) {
  const Region& region = region_of(site);
  const Memory& memory = *region.memory;
  if (!suspect_) {
    std::string message = describe(thread, site, "reads", region.element_at(address)) +
                          ", but nothing has been stored there in this life of the buffer.";
    const Event write = memory.history.empty() ? Event{} : memory.history[address >> memory.cell_shift].write;
    if (write.time > (memory.is_per_block ? clock_.block_start() - 1 : Event::kNever) &&
        &region_of(write.site) != &region) {
      message += fmt::format(" Those bytes last held {}.", region_of(write.site).element_at(address));
    }
    suspect_ = Suspect{fault(Kind::Uninitialised, message), memory.is_per_block};
  }
  if (memory.history.empty() || routine_ == &bytecode_.host) throw suspect_->fault;
}

}  // namespace tw::sim
