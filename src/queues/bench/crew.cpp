#include "queues/bench/crew.h"

#include <cmath>
#include <cstring>

#include "support/algorithm.h"
#include "tune/messages.h"

namespace tw::queues::bench {
namespace {

/// Seconds that a worker may take beyond what it was asked to spend. It may have to compile.
constexpr double kPatience = 300;

ChildProcess::Clock::time_point deadline_in(double seconds) {
  return ChildProcess::Clock::now() + std::chrono::milliseconds(std::llround(seconds * 1000));
}

[[noreturn]] void explain_silence(ChildProcess& process) {
  constexpr int kSignalled = 128;
  constexpr size_t kMostQuoted = 1000;
  const int status = process.finish();
  std::string errors = process.errors();
  errors.erase(0, errors.size() - std::min(errors.size(), kMostQuoted));
  errors.erase(errors.find_last_not_of('\n') + 1);
  fail("a worker {}{}{}",
       status > kSignalled ? fmt::format("died ({})", ::strsignal(status - kSignalled))
                           : fmt::format("ended with status {}", status),
       errors.empty() ? "" : ": ", errors);
}

}  // namespace

Crew::Crew(const std::vector<std::string>& command, const std::vector<Setup>& setups) {
  for (const Setup& setup : setups) tell(members_.emplace_back(command, setup.clients.size()), encode(setup));
  for (Member& member : members_) {
    const auto device = std::get<Device>(hear(member, kPatience));
    device_.has_mps = device.has_mps;
    append(device_.client_units, device.client_units);
  }
}

Crew::~Crew() {
  for (Member& member : members_) tell(member, dismissal_);
}

Workload Crew::calibrate(const Calibration& calibration) {
  tell(members_.front(), encode(calibration));
  return std::get<Workload>(hear(members_.front(), kPatience));
}

ClockReading Crew::read_clock() {
  tell(members_.front(), encode(ClockQuestion{}));
  return std::get<ClockReading>(hear(members_.front(), kPatience));
}

std::vector<ClientResult> Crew::run(const Pass& pass) {
  auto first = pass.work.begin();
  for (Member& member : members_) {
    Pass part = pass;
    part.work.assign(first, first + member.clients);
    first += member.clients;
    tell(member, encode(part));
  }
  std::vector<ClientResult> results;
  for (Member& member : members_)
    append(results,
           std::get<PassResult>(hear(member, pass.start + pass.seconds - tune::now() + kPatience)).clients);
  return results;
}

// A worker that has gone is found out by `hear`.
void Crew::tell(Member& member, std::string_view bytes) {
  const auto deadline = deadline_in(kPatience);
  while (!bytes.empty() && member.process.exchange(bytes, member.received, deadline)) continue;
}

Message Crew::hear(Member& member, double patience) {
  const auto deadline = deadline_in(patience);
  std::optional<Message> message;
  while (!(message = take_message(member.received))) {
    std::string_view nothing;
    if (member.process.exchange(nothing, member.received, deadline)) continue;
    if (ChildProcess::Clock::now() >= deadline) fail("a worker did not answer in {:.0f} s", patience);
    explain_silence(member.process);
  }
  if (const auto* failure = std::get_if<Failure>(&*message)) {
    if (failure->is_unsupported) throw Unsupported(failure->reason);
    throw Error(failure->reason);
  }
  return std::move(*message);
}

}  // namespace tw::queues::bench
