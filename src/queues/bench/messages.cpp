// Messages travel as CBOR, which unlike JSON text carries any bytes and any float.
#include "queues/bench/messages.h"

#include <cstring>

#include "support/json_choices.h"
#include "tune/messages.h"

namespace tw {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Partition, index, parts, units)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, priority, partition)
}  // namespace tw

namespace tw::queues::bench {

// The tuner knows how to send a problem.
void to_json(nlohmann::json& out, const UsersKernel& kernel) {
  out = nlohmann::json::array({tune::encode(tune::Greeting{kernel.problem}), kernel.schedule});
}

void from_json(const nlohmann::json& in, UsersKernel& kernel) {
  kernel = {std::get<tune::Greeting>(tune::decode(in.at(0).get<std::string>()).value()).problem,
            in.at(1).get<std::string>()};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Work, kernel, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClientSetup, placement, kernels, has_own_context)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, target, threads, users_kernel, clients, environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Device, has_mps, client_units)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, kernel, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Workload, work, kernel_seconds, device_share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClockQuestion, tries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClockReading, host_time, ticks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BeatScale, origin, shift)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pass, work, start, seconds, beats)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, sent, answered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Run, begin, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClientResult, requests_per_second, latencies, first_requests, runs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassResult, clients)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, reason, is_unsupported)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dismissal, status)

std::string encode(const Message& message) {
  std::string bytes;
  nlohmann::json::to_cbor(nlohmann::json(message), bytes);
  const size_t length = bytes.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + bytes;
}

std::optional<Message> take_message(std::string& bytes) {
  size_t length = 0;
  if (bytes.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, bytes.data(), sizeof length);
  if (bytes.size() - sizeof length < length) return std::nullopt;
  auto message =
      nlohmann::json::from_cbor(std::string_view(bytes).substr(sizeof length, length)).get<Message>();
  bytes.erase(0, sizeof length + length);
  return message;
}

}  // namespace tw::queues::bench
